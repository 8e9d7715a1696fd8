package repo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Branch is where a run starts from.
type Branch struct {
	Name string
	// Tip is the commit to build on, and is zero in a repository with no commit.
	Tip Hash
	// Base is the newest commit that Tip shares with HEAD.
	Base Hash
	// Continued is set if the branch has commits that HEAD lacks.
	Continued bool
	// Diverged is the newest commit that ralph landed, if the branch has moved on without it.
	Diverged Hash

	// newest is the branch's newest commit, even if HEAD has that too. It is zero if there is no such branch.
	newest Hash
}

// CheckDiverged refuses a branch that has two tips, since only the user can say what is to become of them.
func (b Branch) CheckDiverged() error {
	if b.Diverged.IsZero() {
		return nil
	}
	return fmt.Errorf("the branch %s has moved on without the tasks that ralph landed for it: "+
		"merge them there with `git merge %s`, or drop them with `git update-ref -d %[2]s`", b.Name, PendingRef(b.Name))
}

// PendingRef is where the user's repository keeps commits that could not go on the branch itself.
func PendingRef(branch string) string { return "refs/ralph/pending/" + branch }

// withStore is git in the user's repository, able to read the commits that only the store has.
func (s *Store) withStore() git {
	if _, err := os.Stat(s.ObjectsDir()); err != nil {
		return s.checkout.git
	}
	return s.checkout.git.borrowing(s.ObjectsDir())
}

// Resolve finds out where a run on the branch would start. It writes nothing.
func (s *Store) Resolve(ctx context.Context, name string) (branch Branch, err error) {
	g, head := s.withStore(), s.checkout.Head
	branch = Branch{Name: name, Tip: head, Base: head}
	if branch.newest, branch.Diverged, err = s.newestTip(ctx, g, name); err != nil || branch.newest.IsZero() {
		return branch, err
	}
	if merged, err := g.contains(ctx, head, branch.newest); err != nil || merged {
		return branch, err
	}
	branch.Tip, branch.Continued = branch.newest, true
	if !head.IsZero() {
		// With no common history, HEAD stays the base.
		if base, err := g.run(ctx, "merge-base", head.String(), branch.Tip.String()); err == nil {
			branch.Base = ParseHash(base)
		}
	}
	return branch, nil
}

// newestTip picks between the user's branch and the landed commits that are not on it yet. If each has commits that the other
// lacks, the user's is the tip and ralph's is returned as diverged.
func (s *Store) newestTip(ctx context.Context, g git, name string) (tip, diverged Hash, err error) {
	tips, err := g.resolve(ctx, "refs/heads/"+name, PendingRef(name))
	if err != nil {
		return tip, diverged, err
	}
	theirs, ours := tips[0], tips[1]
	// A run in another worktree of the repository may have taken the pending commits further.
	if unpublished := s.unpublished(name); !unpublished.IsZero() {
		if known, _ := g.contains(ctx, ours, unpublished); !known {
			ours = unpublished
		}
	}
	switch position, err := s.compare(ctx, name, ours, theirs); position {
	case ahead:
		return ours, diverged, err
	case forked:
		return theirs, ours, err
	default:
		return theirs, diverged, err
	}
}

// position is how ralph's newest commit stands to the user's branch.
type position int

const (
	// merged means that the branch or HEAD has the commit.
	merged position = iota
	// ahead means that the branch can move forward to it.
	ahead
	// reset means that the user has moved the branch back from one of the commits that lead to it.
	reset
	// forked means that each has commits that the other lacks.
	forked
)

func (s *Store) compare(ctx context.Context, name string, ours, theirs Hash) (position, error) {
	g := s.withStore()
	if ours.IsZero() {
		return merged, nil
	} else if !theirs.IsZero() && theirs == s.ref(ref("published", name)) && s.hasParent(ours, theirs) {
		return ahead, nil // The usual case, which needs no git.
	}
	for _, holder := range []Hash{theirs, s.checkout.Head} {
		if has, err := g.contains(ctx, holder, ours); err != nil || has {
			return merged, err
		}
	}
	if theirs.IsZero() {
		return ahead, nil
	} else if forward, err := g.contains(ctx, ours, theirs); err != nil || !forward {
		return forked, err
	}
	between, betweenErr := g.feed(ctx, revisions([]Hash{ours}, theirs, s.checkout.Head), "rev-list", "--stdin")
	visited, visitedErr := g.run(ctx, "rev-list", "--walk-reflogs", "--max-count=1000", "refs/heads/"+name, "--")
	for hash := range strings.FieldsSeq(visited) {
		if strings.Contains(between, hash) {
			return reset, nil
		}
	}
	return ahead, errors.Join(betweenErr, visitedErr)
}

// hasParent reports whether a commit of the store has that first parent.
func (s *Store) hasParent(commit, parent Hash) bool {
	found, err := s.Commit(commit)
	return err == nil && found.Parent == parent
}

// revisions is the input of a git command's --stdin, for the history of some commits less that of others.
func revisions(tips []Hash, less ...Hash) string {
	var lines strings.Builder
	for i, hash := range slices.Concat(tips, less) {
		if !hash.IsZero() && i < len(tips) {
			fmt.Fprintf(&lines, "%s\n", hash)
		} else if !hash.IsZero() {
			fmt.Fprintf(&lines, "^%s\n", hash)
		}
	}
	return lines.String()
}
