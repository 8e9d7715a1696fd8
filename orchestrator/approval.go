package orchestrator

import (
	"context"
	"errors"
	"slices"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
)

// approved reports whether the user has approved a tree that has every one of those manifests exactly as it is now.
func (w *worker) approved(manifests []repo.Change) bool {
	return slices.ContainsFunc(w.approvedTrees(), func(tree repo.Hash) bool {
		return !slices.ContainsFunc(manifests, func(change repo.Change) bool {
			entry, err := w.Plan.Store.Lookup(tree, change.Path)
			return err != nil || entry != change.New
		})
	})
}

func (r *Run) approvedTrees() (trees []repo.Hash) {
	r.Journal.View(func(s *journal.State) {
		for _, tree := range s.Approved {
			trees = append(trees, repo.ParseHash(tree))
		}
	})
	return trees
}

// seedApproved installs the dependencies of the trees that the user approved.
// One whose setup fails is left for the gates to report.
func (r *Run) seedApproved(ctx context.Context, head repo.Commit) error {
	for _, tree := range r.approvedTrees() {
		view := worktree.View{Head: head.Hash, Tree: tree}
		if _, err := r.Plan.Store.Lookup(tree, ".ralph"); err != nil || r.Pool.Seeded(view) {
			continue
		}
		err := r.Pool.Seed(ctx, view)
		if failed, ok := errors.AsType[*worktree.SetupError](err); ok {
			r.warn("With the approved dependencies, " + failed.Error() + ":\n" + failed.Output)
		} else if err != nil {
			return err
		}
	}
	return nil
}
