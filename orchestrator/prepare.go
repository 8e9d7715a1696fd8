package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
)

// open gets the worktrees, saves what a dead run left in them, and installs the dependencies.
func (r *Run) open(ctx context.Context) error {
	if err := r.Open(ctx); err != nil {
		return err
	}
	_, cancel := r.WithDeadline(ctx) // Waits for a usage limit need to know it.
	cancel()
	store, branch := r.Plan.Store, r.Plan.Branch
	tip, tipErr := store.Commit(branch.Tip)
	base, baseErr := store.Commit(branch.Base)
	if err := errors.Join(tipErr, baseErr); err != nil {
		return err
	}
	r.base, r.queue.tip = base, tip
	// A filter that cannot store the task file is found now, and not once an agent has been paid for.
	if _, err := r.withTaskFile(ctx, tip.Tree, nil); err != nil {
		return err
	}
	if r.Config.Gates == nil && len(r.gatesFor(tip.Tree, tip.Tree)) == 0 {
		r.Journal.Emit(journal.Event{Kind: journal.Notice, Message: "No gate was detected, so a reviewer must approve each task until there is one. To name your own, see `ralph init`"})
	}
	for _, tree := range r.Pool.Existing(agentsPrefix) {
		if err := r.rescue(ctx, tree); err != nil {
			return cmp.Or(r.diskFull(), fmt.Errorf("saving the work of the last run: %w", err))
		}
	}
	if err := store.Narrow(ctx, branch.Name, tip.Hash, base.Hash); err != nil {
		r.warn("Agents may be able to read other branches that ralph has run on. `ralph clean --all` removes them: " + err.Error())
	}
	if branch.Continued && base.Hash != r.Plan.Checkout.Head && !r.Plan.Checkout.Head.IsZero() {
		r.warn(fmt.Sprintf("HEAD has commits that %s lacks, and agents will not see them. If that branch was squashed or rebased into HEAD, delete it to start afresh", branch.Name))
	}
	if err := r.Seed(ctx, base); err != nil {
		return err
	}
	return r.seedApproved(ctx, tip)
}

// Seed installs the dependencies of one of the user's own commits.
func (c *Crew) Seed(ctx context.Context, commit repo.Commit) error {
	var lasting error
	err := c.persist(ctx, journal.Tag{}, "Setup", func() error {
		err := c.Pool.Seed(ctx, worktree.ViewOf(commit))
		if failed, ok := errors.AsType[*worktree.SetupError](err); ok {
			lasting = fmt.Errorf("%w. Mend it, or name other commands under `setup` in .ralph/ralph.yml. It printed:\n%s", failed, failed.Output)
		} else if !c.Pool.Engine.Info().Remote {
			lasting = err
		} else {
			return err // A pod or a connection may be lost at any time.
		}
		return nil
	})
	return cmp.Or(err, lasting)
}
