package worktree

import (
	"context"
	"errors"
	"slices"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/policy"
)

// Transaction is a container for code that must leave no trace unless it is
// accepted. End it with Keep or Rollback; if neither succeeds, the worktree is
// emptied before its next use.
type Transaction struct {
	*Container
	before state
	tree   repo.Hash
}

// FollowOnce is follow for a run's agents. Within one run the branch only grows.
func (w *Worktree) FollowOnce(ctx context.Context, tip repo.Hash) {
	if !w.followed {
		w.follow(ctx, tip)
	}
	w.followed = true
}

// follow has the worktree emptied if it was last used on a commit that tip does not
// lead to. Files from there must neither help this branch's gates nor be read by its agents.
func (w *Worktree) follow(ctx context.Context, tip repo.Hash) {
	if last := repo.ParseHash(w.state.Landed); !last.IsZero() && !w.pool.Store.Contains(ctx, tip, last) {
		w.state.Sound = false
	}
}

// Begin prepares a trial on a commit that has landed. It is the slow part, and
// needs no candidate, so it can run while the agent works.
func (w *Worktree) Begin(ctx context.Context, landed repo.Commit, tag journal.Tag) (*Transaction, error) {
	w.follow(ctx, landed.Hash)
	box, err := w.Open(ctx)
	if err != nil {
		return nil, err
	}
	err = box.Provision(ctx, ViewOf(landed), tag)
	// A candidate may mend a setup that fails, and is charged with it otherwise.
	if _, failed := errors.AsType[*SetupError](err); failed || err == nil {
		err = box.do(ctx, box.client.Mark)
	}
	if err != nil {
		box.Close()
		return nil, err
	}
	w.state.Landed = landed.Hash.String()
	return &Transaction{box, w.state, landed.Tree}, nil
}

// Load brings the workspace to a candidate, with its dependencies installed.
func (t *Transaction) Load(ctx context.Context, view View, tag journal.Tag) error {
	if err := t.Enter(); err != nil {
		return err
	}
	if err := t.Provision(ctx, view, tag); err != nil {
		return err
	}
	// What earlier gates built from a file that is now gone must neither help these nor fail them.
	changes, err := t.pool.Store.Diff(t.tree, view.Tree)
	if err != nil || !slices.ContainsFunc(changes, func(change repo.Change) bool { return change.New.Hash.IsZero() }) {
		return err
	}
	return t.do(ctx, func(ctx context.Context) error { return t.client.DropOutputs(ctx, t.w.state.Installed.At) })
}

// LoadAnew is Load with a setup of the candidate's own, for what setup makes of files other than manifests.
func (t *Transaction) LoadAnew(ctx context.Context, view View, tag journal.Tag) error {
	if err := t.Load(ctx, view, tag); err != nil {
		return err
	}
	return t.install(ctx, view, Job{Step: policy.StepGate, Tag: tag})
}

// Show brings the workspace to a view, and runs none of its code: the dependencies stay as they are.
func (t *Transaction) Show(ctx context.Context, view View) error {
	if err := t.Enter(); err != nil {
		return err
	}
	return t.checkout(ctx, view)
}

// Enter lets code run on the workspace as it is. Load and Show include it.
func (t *Transaction) Enter() error {
	t.w.onTrial = true
	return t.w.save()
}

// Keep ends a trial whose commit has landed. What it left, such as build caches, stays.
func (t *Transaction) Keep(landed repo.Hash) error {
	defer t.Close()
	t.w.onTrial, t.w.state.Landed = false, landed.String()
	return t.w.save()
}

// Rollback ends a trial, and undoes whatever it wrote.
func (t *Transaction) Rollback(ctx context.Context) error {
	defer t.Close()
	w := t.w
	if !w.onTrial {
		return nil
	}
	damaged := true
	// The tree is brought back from objects that the trial may have altered.
	if t.Usable() && !w.fleeting() && t.supply(ctx, View{repo.ParseHash(t.before.Landed), t.tree}) == nil {
		// A failure costs no more than a fresh copy of the seed.
		_ = t.do(ctx, func(ctx context.Context) error {
			lost, err := t.client.Discard(ctx, t.before.Installed.At)
			damaged = lost || err != nil
			return err
		})
	}
	w.onTrial, w.state, w.have = false, t.before, t.tree
	w.state.Sound = !damaged
	return w.save()
}
