package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Land moves the run's ref. This one rename is the moment that a task is done.
func (s *Store) Land(branch string, commit Hash) error {
	return s.setRef(ref("landed", branch), commit)
}

func (s *Store) unpublished(branch string) Hash {
	if landed := s.ref(ref("landed", branch)); landed != s.ref(ref("published", branch)) {
		return landed
	}
	return Hash{}
}

// Published says where landed commits went, if not onto the branch.
type Published struct {
	// Pending is set if they are under PendingRef, because the branch is checked out or has other commits.
	Pending bool
	// Kept is the ref that has them, if the user has reset the branch back from them.
	Kept string
}

// Publish brings the user's repository up to date with what has landed.
func (s *Store) Publish(ctx context.Context, branch string) (Published, error) {
	return s.publish(ctx, branch, s.unpublished(branch))
}

// PublishUpTo is Publish for one landed commit, and none that has landed since.
func (s *Store) PublishUpTo(ctx context.Context, branch string, commit Hash) (Published, error) {
	if commit == s.ref(ref("published", branch)) {
		return Published{}, nil
	}
	return s.publish(ctx, branch, commit)
}

// publish copies a commit, unless that is zero, and then moves the refs.
func (s *Store) publish(ctx context.Context, branch string, commit Hash) (published Published, err error) {
	g := s.checkout.git
	tips, err := g.resolve(ctx, "refs/heads/"+branch, PendingRef(branch))
	theirs, pending := tips[0], tips[1]
	if err != nil || commit.IsZero() && pending.IsZero() {
		return published, err
	}
	ours := pending
	if !commit.IsZero() {
		if err := s.export(ctx, commit, theirs, pending, s.checkout.Head); err != nil {
			return published, err
		}
		if ours, err = s.newerOf(ctx, branch, pending, commit); err != nil {
			return published, err
		}
	}
	position, err := s.compare(ctx, branch, ours, theirs)
	if err != nil {
		return published, err
	}
	switch position {
	case reset:
		published.Kept, err = s.keep(ctx, branch, ours)
	case forked:
		published.Pending = true
	case ahead:
		published.Pending = commit.IsZero() || !s.moveBranch(ctx, branch, ours)
	}
	if err == nil && published.Pending {
		_, err = g.run(ctx, "update-ref", PendingRef(branch), ours.String())
	} else if err == nil && !pending.IsZero() {
		_, err = g.run(ctx, "update-ref", "-d", PendingRef(branch))
	}
	if err != nil || commit.IsZero() {
		return published, err
	}
	return published, s.setRef(ref("published", branch), commit)
}

// newerOf returns the newer of the pending commit and one that has landed. If neither leads to the other, the pending one came
// from a run in another worktree, and gets a ref of its own before it is replaced.
func (s *Store) newerOf(ctx context.Context, branch string, pending, landed Hash) (Hash, error) {
	g := s.checkout.git
	if pending.IsZero() || s.hasParent(landed, pending) {
		return landed, nil
	} else if older, err := g.contains(ctx, pending, landed); err != nil || older {
		return pending, err
	} else if newer, err := g.contains(ctx, landed, pending); err != nil || newer {
		return landed, err
	}
	_, err := s.keep(ctx, branch, pending)
	return landed, err
}

// keep gives a ref to commits that would otherwise have none.
func (s *Store) keep(ctx context.Context, branch string, commit Hash) (name string, err error) {
	name = fmt.Sprintf("refs/ralph/kept/%s/%.10s", branch, commit)
	_, err = s.checkout.git.run(ctx, "update-ref", name, commit.String())
	return name, err
}

// moveBranch reports false for a branch that any worktree has checked out or is rebasing, which `git branch` refuses.
func (s *Store) moveBranch(ctx context.Context, branch string, commit Hash) bool {
	if branch == s.checkout.Branch && s.checkout.Head.IsZero() {
		return false
	}
	// compare needs the reflog to tell a branch that the user has reset from one that was never moved.
	_, err := s.checkout.git.run(ctx, "branch", "--force", "--no-track", "--create-reflog", "--", branch, commit.String())
	return err == nil
}

// export copies commit and its history into the user's repository. have lists commits that are there already.
func (s *Store) export(ctx context.Context, commit Hash, have ...Hash) error {
	have = slices.DeleteFunc(slices.Clone(have), func(hash Hash) bool {
		_, err := s.Commit(hash)
		return err != nil
	})
	began := time.Now()
	pack := []string{"pack-objects", "-q", "--revs", "--window=0", "--stdout"}
	err := pipe(ctx, s.git, revisions([]Hash{commit}, have...), pack, s.checkout.git, nil, "unpack-objects", "-q")
	if err != nil && strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) {
		s.checkout.removeHalfWritten(began)
	}
	if err := errors.Join(err, s.exportLFS()); err != nil {
		return fmt.Errorf("copying commits into %s: %w", s.checkout.Root, err)
	}
	return nil
}

// removeHalfWritten removes the temporary objects that git has left on a full disk since then.
func (c *Checkout) removeHalfWritten(since time.Time) {
	names, _ := fs.Glob(os.DirFS(c.GitDir), "objects/??/tmp_obj_*")
	for _, name := range names {
		path := filepath.Join(c.GitDir, name)
		// File times come from a coarser clock.
		if info, err := os.Lstat(path); err == nil && info.ModTime().After(since.Add(-time.Second)) {
			_ = os.Remove(path) // Otherwise `git gc` does.
		}
	}
}
