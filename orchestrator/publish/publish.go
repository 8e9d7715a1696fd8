// Package publish brings what has landed in ralph's store to the user: their task list, their branch, and refs for unfinished work.
package publish

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/stop"
	"ralph/orchestrator/work"
)

// Publisher publishes one plan's branch. One goroutine at a time may use it.
type Publisher struct {
	plan    *plan.Plan
	journal *journal.Journal
	// wasReset is set once the user has reset the branch away from commits that had landed.
	wasReset bool
}

// New returns a Publisher.
func New(p *plan.Plan, j *journal.Journal) *Publisher { return &Publisher{plan: p, journal: j} }

// Leftovers publishes what a run that died had landed.
func (p *Publisher) Leftovers(ctx context.Context) error {
	_, err := p.publish(ctx, repo.Hash{})
	return err
}

// UpTo publishes the commits up to one that has landed, while workers may be landing others. A failure is only a warning, since
// All tries again. The error says that the user has reset the branch, so that the workers build on commits which are gone.
func (p *Publisher) UpTo(ctx context.Context, commit repo.Hash) error {
	published, err := p.publish(context.WithoutCancel(ctx), commit)
	if err != nil {
		p.journal.WarnOnce("%s", err)
	}
	if published.Kept == "" {
		return nil
	}
	p.wasReset = true
	return stop.Errorf(journal.Incomplete, "%s was reset during the run", p.plan.Branch.Name)
}

// All publishes every landed commit and all unfinished work. No worker may be running.
// pending says that the commits are under repo.PendingRef, as the branch could not be moved.
func (p *Publisher) All(ctx context.Context) (pending bool, err error) {
	published, err := p.publish(ctx, repo.Hash{})
	if err == nil && (p.wasReset || published.Kept != "") {
		err = p.Reread(ctx)
	}
	finished, list := map[string]bool{}, p.plan.List()
	p.journal.View(func(s *journal.State) {
		for i, task := range list.Tasks {
			if s.Records[list.Keys[i]].State == journal.Done {
				finished[work.Name(task)], finished[work.Name(task)+work.TestsSuffix] = true, true
			}
		}
	})
	if err = cmp.Or(err, p.plan.Store.PublishWork(ctx, p.plan.Branch.Name, finished)); err != nil {
		err = fmt.Errorf("the work is safe, but not yet in your repository. Mend this and run the same command again: %w", err)
	}
	return published.Pending, err
}

// Reread takes the tasks' states from the branch again, and corrects the list and the journal. No worker may be running.
func (p *Publisher) Reread(ctx context.Context) error {
	p.plan.Reload(ctx, p.journal)
	var memory journal.Memory
	p.journal.View(func(s *journal.State) { memory.Records = maps.Clone(s.Records) })
	if err := p.plan.ReadBranch(ctx, memory); err != nil {
		return err
	}
	p.plan.Announce(p.journal)
	err := p.markList(ctx)
	p.plan.Reload(ctx, p.journal)
	return err
}

// publish marks the list, and then moves the branch to a commit, or for zero to the last that has landed.
// The order matters: once the user has merged a commit, only the list says that its task is done.
func (p *Publisher) publish(ctx context.Context, commit repo.Hash) (published repo.Published, err error) {
	store, branch := p.plan.Store, p.plan.Branch.Name
	if err := p.markList(ctx); err != nil {
		return published, err
	}
	if commit.IsZero() {
		published, err = store.Publish(ctx, branch)
	} else {
		published, err = store.PublishUpTo(ctx, branch, commit)
	}
	if published.Kept != "" {
		p.journal.WarnOnce("%s was reset, and that stands. The commits that ralph had made for it are under %s", branch, published.Kept)
	}
	return published, err
}

// markList marks a list that is not committed. A committed one is marked in each commit.
func (p *Publisher) markList(ctx context.Context) error {
	if p.plan.File.Tracked {
		return nil
	} else if err := p.plan.MarkSource(ctx); err != nil {
		return fmt.Errorf("%s could not be marked, so the branch has not been moved: %w", p.plan.Source.Name(), err)
	}
	return nil
}
