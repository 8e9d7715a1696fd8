package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/policy"
)

const (
	// maxScanned is how much of a file the guard reads.
	maxScanned = 8 << 20
	// maxListed is how many refusals are spelt out.
	maxListed = 20
)

// inspect reads a turn's diff, and returns either a verdict or a candidate for the gates.
func (w *worker) inspect(a assignment, t turn) (*candidate, verdict, error) {
	diff, err := w.Plan.Store.Diff(t.base.Tree, t.work.Tree)
	if refused, ok := errors.AsType[*repo.RejectedError](err); ok {
		return nil, rejected(refused.Reason, ""), nil
	} else if err != nil {
		return nil, verdict{}, err
	}
	changes := describe(w.Plan.Store, diff)
	if v, err := w.guard(a, t, diff, changes); v.decided() || err != nil {
		return nil, v, err
	}
	c, err := w.candidateOf(a, t, changes)
	return c, verdict{}, err
}

// guard holds a diff to the safety level. It leaves undecided a change that may go on.
func (w *worker) guard(a assignment, t turn, diff []repo.Change, changes []policy.Change) (verdict, error) {
	if marked, err := withMarkers(changes); err != nil || len(marked) > 0 {
		return rejected("conflict markers are left in "+strings.Join(marked, ", "), ""), err
	}
	refusals, err := w.Policy.CheckChanges(changes, linksOf(w.Plan.Store, t.work.Tree))
	if err != nil {
		return verdict{}, err
	}
	var manifests, lines []string
	for _, refusal := range refusals {
		if refusal.Manifest {
			manifests = append(manifests, strings.TrimSuffix(refusal.Path+" ("+strings.Join(refusal.Packages, ", ")+")", " ()"))
		} else if len(lines) < maxListed {
			lines = append(lines, fmt.Sprintf("%s: %s (%s)", refusal.Path, refusal.Reason, refusal.Remedy))
			w.Journal.Emit(journal.Event{Kind: journal.Refused, Tag: a.tag, Name: refusal.Path, Message: refusal.Reason, Remedy: refusal.Remedy})
		}
	}
	switch {
	case len(lines) > 0:
		return rejected(fmt.Sprintf("the %s safety level refuses part of the change", w.Policy.Level), strings.Join(lines, "\n")), nil
	case len(manifests) > 0 && !w.approved(diff, refusals):
		reason := "it changes dependencies, which needs your approval: " + strings.Join(manifests, "; ")
		return verdict{outcome: journal.Parked, reason: reason, deps: t.work.Tree.String()}, nil
	}
	return verdict{}, nil
}

// approved reports whether the user has approved every refused manifest with exactly the content that it has now.
func (w *worker) approved(diff []repo.Change, refusals []policy.Refusal) bool {
	return slices.ContainsFunc(w.approvedTrees(), func(tree repo.Hash) bool {
		return !slices.ContainsFunc(diff, func(change repo.Change) bool {
			refused := slices.ContainsFunc(refusals, func(r policy.Refusal) bool { return r.Path == change.Path })
			if !refused {
				return false
			}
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

// describe puts a diff in the terms of package policy.
func describe(store *repo.Store, diff []repo.Change) []policy.Change {
	content := func(entry repo.Entry) func() ([]byte, error) {
		if !entry.Mode.IsFile() {
			return nil
		}
		return func() ([]byte, error) { return store.Read(entry.Hash, maxScanned) }
	}
	changes := make([]policy.Change, len(diff))
	for i, d := range diff {
		change := policy.Change{Path: d.Path, Kind: policy.Modified, Mode: modeOf(d.New), Old: content(d.Old), New: content(d.New)}
		if d.Old.Hash.IsZero() {
			change.Kind = policy.Added
		} else if d.New.Hash.IsZero() {
			change.Kind, change.Mode = policy.Deleted, modeOf(d.Old)
		}
		changes[i] = change
	}
	return changes
}

func modeOf(entry repo.Entry) policy.Mode {
	switch entry.Mode {
	case filemode.Executable:
		return policy.Executable
	case filemode.Symlink:
		return policy.Symlink
	case filemode.Submodule:
		return policy.Gitlink
	default:
		return policy.File
	}
}

func linksOf(store *repo.Store, tree repo.Hash) func(path string) (string, bool) {
	return func(path string) (string, bool) {
		entry, err := store.Lookup(tree, path)
		if err != nil || entry.Mode != filemode.Symlink {
			return "", false
		}
		target, err := store.Read(entry.Hash, 4096)
		return string(target), err == nil
	}
}

// withMarkers lists the files that have gained conflict markers.
func withMarkers(changes []policy.Change) (paths []string, err error) {
	count := func(content func() ([]byte, error)) int {
		if content == nil {
			return 0
		}
		data, readErr := content()
		err = errors.Join(err, readErr)
		return repo.CountMarkers(data)
	}
	for _, change := range changes {
		if now := count(change.New); now > 0 && now > count(change.Old) {
			paths = append(paths, change.Path)
		}
	}
	return paths, err
}
