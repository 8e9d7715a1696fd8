package orchestrator

import (
	"context"
	"errors"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/retry"
	"ralph/orchestrator/stop"
)

// Sandboxes is where agents and gates run.
type Sandboxes struct {
	Pool    *worktree.Pool
	Invoker *invoke.Invoker
	Retrier *retry.Retrier
}

// Seed installs the dependencies of one of the user's own commits.
func (s Sandboxes) Seed(ctx context.Context, commit repo.Commit) error {
	return s.Retrier.Do(ctx, journal.Tag{}, "Setup", func() error {
		err := s.Pool.Seed(ctx, worktree.ViewOf(commit))
		if failed, ok := errors.AsType[*worktree.SetupError](err); ok {
			return stop.Errorf(journal.Errored, "%w. Mend it, or name other commands under `setup` in .ralph/ralph.yml. It printed:\n%s",
				failed, failed.Output)
		} else if !s.Pool.Engine.Info().Remote {
			return stop.Permanent(err)
		}
		return err // A pod or a connection may be lost at any time.
	})
}

// seedApproved installs the dependencies that the user has approved. A setup that fails is left for the gates to report.
func seedApproved(ctx context.Context, pool *worktree.Pool, head repo.Commit) error {
	for _, tree := range approvedTrees(pool.Journal) {
		view := worktree.View{Head: head.Hash, Tree: tree}
		if _, err := pool.Store.Lookup(tree, ".ralph"); err != nil || pool.Seeded(view) {
			continue
		}
		err := pool.Seed(ctx, view)
		if failed, ok := errors.AsType[*worktree.SetupError](err); ok {
			pool.Journal.WarnOnce("With the approved dependencies, %s:\n%s", failed, failed.Output)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// approvedTrees lists the trees whose dependencies the user has approved, with `ralph retry --allow-deps`.
func approvedTrees(j *journal.Journal) (trees []repo.Hash) {
	j.View(func(s *journal.State) {
		for _, tree := range s.Approved {
			trees = append(trees, repo.ParseHash(tree))
		}
	})
	return trees
}
