package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// The trailers of a landed commit.
const (
	TrailerRun      = "Ralph-Run"
	TrailerTask     = "Ralph-Task"
	TrailerKey      = "Ralph-Task-Hash"
	TrailerEvidence = "Ralph-Evidence"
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
	// Landed holds those of them that finish a task, by the task's key.
	Landed map[string]Landing
}

// Landing is the commit that finished a task.
type Landing struct {
	Commit   Hash
	Evidence []string
}

// PendingRef is where the user's repository keeps commits that could not go on the branch itself.
func PendingRef(branch string) string { return "refs/ralph/pending/" + branch }

// Resolve finds out where a run on the branch would start. It writes nothing.
func (s *Store) Resolve(ctx context.Context, name string) (Branch, error) {
	g := s.checkout.git
	if _, err := os.Stat(s.ObjectsDir()); err == nil {
		g = g.borrowing(s.ObjectsDir())
	}
	head := s.checkout.Head
	branch := Branch{Name: name, Tip: head, Base: head, Landed: map[string]Landing{}}
	tip, err := s.newestTip(ctx, g, name)
	if err != nil || tip.IsZero() {
		return branch, err
	}
	if merged, err := g.contains(ctx, head, tip); err != nil || merged {
		return branch, err
	}
	branch.Tip, branch.Continued = tip, true
	revisions := []string{tip.String()}
	if !head.IsZero() {
		revisions = append(revisions, "^"+head.String())
		// With no common history, HEAD stays the base.
		if base, err := g.run(ctx, "merge-base", head.String(), tip.String()); err == nil {
			branch.Base = ParseHash(base)
		}
	}
	branch.Landed, err = landings(ctx, g, revisions)
	return branch, err
}

// newestTip weighs the user's branch against landed commits that are not on it yet.
func (s *Store) newestTip(ctx context.Context, g git, name string) (Hash, error) {
	tips, err := g.resolve(ctx, "refs/heads/"+name, PendingRef(name))
	if err != nil {
		return Hash{}, err
	}
	theirs, ours := tips[0], tips[1]
	if unpublished := s.unpublished(name); !unpublished.IsZero() {
		ours = unpublished
	}
	if ours.IsZero() {
		return theirs, nil
	}
	for _, holder := range []Hash{theirs, s.checkout.Head} {
		if taken, err := g.contains(ctx, holder, ours); err != nil || taken {
			return theirs, err
		}
	}
	if ahead, err := g.contains(ctx, ours, theirs); err != nil || ahead || theirs.IsZero() {
		return ours, err
	}
	return Hash{}, fmt.Errorf("the branch %s has moved on without the tasks that ralph landed for it: "+
		"merge them there with `git merge %s`, or drop them with `git update-ref -d %[2]s`", name, PendingRef(name))
}

// trailerLine matches anywhere in a message, since squashing commits joins theirs.
var trailerLine = regexp.MustCompile(`(?m)^[ \t]*(` + TrailerKey + `|` + TrailerEvidence + `):(.*)$`)

func landings(ctx context.Context, g git, revisions []string) (map[string]Landing, error) {
	out, err := g.feed(ctx, strings.Join(revisions, "\n")+"\n", "log", "--stdin", "--encoding=UTF-8", "-z", "--format=%H%n%B")
	landed := map[string]Landing{}
	for commit := range strings.SplitSeq(out, "\x00") {
		hash, message, _ := strings.Cut(commit, "\n")
		var key string
		for _, match := range trailerLine.FindAllStringSubmatch(message, -1) {
			if match[1] == TrailerKey {
				key = strings.TrimSpace(match[2])
				landed[key] = Landing{Commit: ParseHash(hash)}
			} else if key != "" {
				landed[key], key = Landing{ParseHash(hash), strings.Fields(strings.ReplaceAll(match[2], ",", " "))}, ""
			}
		}
	}
	return landed, err
}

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

// Publish brings the user's repository up to date with what has landed. It
// reports whether the commits had to stay under PendingRef, because the branch
// is checked out or the user has moved it.
func (s *Store) Publish(ctx context.Context, branch string) (pending bool, err error) {
	return s.PublishUpTo(ctx, branch, s.unpublished(branch))
}

// PublishUpTo is Publish for one landed commit, and none that has landed since.
func (s *Store) PublishUpTo(ctx context.Context, branch string, commit Hash) (pending bool, err error) {
	if commit == s.ref(ref("published", branch)) {
		commit = Hash{}
	}
	g := s.checkout.git
	tips, err := g.resolve(ctx, "refs/heads/"+branch, PendingRef(branch))
	if err != nil || commit.IsZero() && tips[1].IsZero() {
		return false, err
	} else if commit.IsZero() {
		return s.settlePending(ctx, branch, tips[0], tips[1])
	}
	if err := s.export(ctx, commit, tips[0], tips[1], s.checkout.Head); err != nil {
		return false, err
	}
	forward, err := g.contains(ctx, commit, tips[0])
	if err != nil {
		return false, err
	}
	// `git branch` itself refuses one that any worktree has checked out or is rebasing.
	pending = branch == s.checkout.Branch && s.checkout.Head.IsZero() || !forward && !tips[0].IsZero()
	if !pending {
		_, refused := g.run(ctx, "branch", "--force", "--no-track", "--", branch, commit.String())
		pending = refused != nil
	}
	if pending {
		_, err = g.run(ctx, "update-ref", PendingRef(branch), commit.String())
	} else if !tips[1].IsZero() {
		_, err = g.run(ctx, "update-ref", "-d", PendingRef(branch))
	}
	if err != nil {
		return pending, err
	}
	return pending, s.setRef(ref("published", branch), commit)
}

// settlePending removes the pending ref once the user has taken its commits onto the branch.
func (s *Store) settlePending(ctx context.Context, branch string, tip, held Hash) (pending bool, err error) {
	taken, err := s.checkout.git.contains(ctx, tip, held)
	if taken {
		_, err = s.checkout.git.run(ctx, "update-ref", "-d", PendingRef(branch))
	}
	return !taken, err
}

// export copies commit into the user's repository, less the history of the commits that it has.
func (s *Store) export(ctx context.Context, commit Hash, have ...Hash) error {
	revisions := []string{commit.String()}
	for _, hash := range have {
		if _, err := s.Commit(hash); err == nil {
			revisions = append(revisions, "^"+hash.String())
		}
	}
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	packed := make(chan error)
	go func() {
		err := s.git.stream(ctx, strings.NewReader(strings.Join(revisions, "\n")+"\n"), write, "pack-objects", "-q", "--revs", "--window=0", "--stdout")
		packed <- errors.Join(err, write.Close())
	}()
	began := time.Now()
	err = s.checkout.git.stream(ctx, read, nil, "unpack-objects", "-q")
	if err != nil && strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) {
		s.checkout.removeHalfWritten(began)
	}
	if err := errors.Join(err, read.Close(), <-packed, s.exportLFS()); err != nil {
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
