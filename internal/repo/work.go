package repo

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// WorkRef is where the user's repository keeps a task's unfinished work. The
// name of a piece of work has only letters, digits and hyphens.
func WorkRef(branch, name string) string { return "refs/ralph/work/" + branch + "/" + name }

// KeepWork records a task's unfinished work, as one commit on what it started from.
func (s *Store) KeepWork(branch, name string, commit Hash) error {
	return s.setRef(ref("work", branch, name), commit)
}

// DropWork forgets the unfinished work of a task that is done.
func (s *Store) DropWork(branch, name string) error { return s.KeepWork(branch, name, Hash{}) }

// Work returns what KeepWork recorded, or the zero Commit.
func (s *Store) Work(branch, name string) (Commit, error) {
	if hash := s.ref(ref("work", branch, name)); !hash.IsZero() {
		return s.Commit(hash)
	}
	return Commit{}, nil
}

// PublishAll brings the landed commits and the unfinished work of every branch to the user's repository.
func (s *Store) PublishAll(ctx context.Context) error {
	landed, _ := os.ReadDir(s.path(ref("landed"))) // Each folder is made with its first ref.
	working, _ := os.ReadDir(s.path(ref("work")))
	for _, entry := range append(landed, working...) {
		branch, err := url.QueryUnescape(entry.Name())
		if err != nil || strings.HasPrefix(branch, ".") {
			continue
		}
		if _, err := s.Publish(ctx, branch); err != nil {
			return err
		}
		if err := s.PublishWork(ctx, branch, nil); err != nil {
			return err
		}
	}
	return nil
}

// PublishWork gives the user's repository a ref for each piece of the branch's
// unfinished work, and removes the refs of the work named in finished.
func (s *Store) PublishWork(ctx context.Context, branch string, finished map[string]bool) error {
	prefix := WorkRef(branch, "")
	out, err := s.checkout.git.run(ctx, "for-each-ref", "--format=%(refname) %(objectname)", prefix)
	if err != nil {
		return err
	}
	tips, err := s.checkout.git.resolve(ctx, "HEAD", "refs/heads/"+branch, PendingRef(branch))
	if err != nil {
		return err
	}
	var updates strings.Builder
	published := map[string]Hash{}
	for line := range strings.SplitSeq(out, "\n") {
		name, hash, _ := strings.Cut(strings.TrimPrefix(line, prefix), " ")
		published[name] = ParseHash(hash)
		if finished[name] {
			fmt.Fprintf(&updates, "delete %s%s\n", prefix, name)
		}
	}
	kept, _ := os.ReadDir(s.path(ref("work", branch))) // The folder is made with the first piece.
	for _, file := range kept {
		name := file.Name()
		commit := s.ref(ref("work", branch, name))
		switch {
		case finished[name] || strings.HasPrefix(name, "."):
			err = s.DropWork(branch, name)
		case commit != published[name]:
			err = s.export(ctx, commit, tips...)
			fmt.Fprintf(&updates, "update %s%s %s\n", prefix, name, commit)
		}
		if err != nil {
			return err
		}
	}
	if updates.Len() > 0 {
		_, err = s.checkout.git.feed(ctx, updates.String(), "update-ref", "--stdin")
	}
	return err
}
