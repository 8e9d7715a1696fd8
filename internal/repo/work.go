package repo

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// WorkRef is where the user's repository keeps a task's unfinished work. The
// name of a piece of work has only letters, digits and hyphens.
func WorkRef(branch, name string) string { return "refs/ralph/work/" + branch + "/" + name }

// Work is a task's unfinished work: one commit on what it started from.
type Work struct {
	Commit
	WorkInfo
}

// WorkInfo is what the next attempt must know of some work. It is kept in the work's commit message.
type WorkInfo struct {
	// Offered is the key of the task, if the agent ended its turn normally and did not call the work unfinished.
	Offered string
	// Missing counts the files that were gone from the worktree and had to be put back. Restored names some of them.
	Missing  int
	Restored []string
}

const (
	trailerOffered  = "Ralph-Offered"
	trailerMissing  = "Ralph-Missing-Files"
	trailerRestored = "Ralph-Restored"
)

// NewWork writes the commit for a piece of work. It moves no ref.
func (s *Store) NewWork(name string, parent, tree Hash, author Identity, info WorkInfo) (work Work, err error) {
	var message strings.Builder
	message.WriteString("Unfinished work on " + name + "\n\n")
	if info.Offered != "" {
		fmt.Fprintf(&message, "%s: %s\n", trailerOffered, info.Offered)
	}
	if info.Missing > 0 {
		fmt.Fprintf(&message, "%s: %d\n", trailerMissing, info.Missing)
	}
	for _, path := range info.Restored {
		fmt.Fprintf(&message, "%s: %q\n", trailerRestored, path)
	}
	work.WorkInfo = info
	work.Commit, err = s.NewCommit(parent, tree, author, strings.TrimSpace(message.String())+"\n")
	return work, err
}

// KeepWork records a task's unfinished work.
func (s *Store) KeepWork(branch, name string, commit Hash) error {
	return s.setRef(ref("work", branch, name), commit)
}

// DropWork forgets a piece of work.
func (s *Store) DropWork(branch, name string) error { return s.KeepWork(branch, name, Hash{}) }

// Work returns what KeepWork recorded, or the zero Work.
func (s *Store) Work(branch, name string) (work Work, err error) {
	hash := s.ref(ref("work", branch, name))
	if hash.IsZero() {
		return work, nil
	}
	decoded, err := s.readCommit(hash)
	if err != nil {
		return work, err
	}
	work.Commit = commitOf(decoded)
	for line := range strings.Lines(decoded.Message) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key {
		case trailerOffered:
			work.Offered = value
		case trailerMissing:
			work.Missing, _ = strconv.Atoi(value)
		case trailerRestored:
			path, _ := strconv.Unquote(value)
			work.Restored = append(work.Restored, path)
		}
	}
	return work, nil
}

// Withheld reports whether work must stay in the store alone, as it changes a file that has a filter.
func (s *Store) Withheld(ctx context.Context, work Commit) (bool, error) {
	parent, err := s.Commit(work.Parent)
	if err != nil {
		return false, err
	}
	filtered, err := s.Filtered(ctx, parent.Tree, work.Tree)
	// A change that is too large to be checked might hold such a file.
	if _, tooLarge := errors.AsType[*RejectedError](err); tooLarge {
		return true, nil
	}
	return len(filtered) > 0, err
}

// ShowCommand is the command that shows a commit which only the store has.
func (s *Store) ShowCommand(commit Hash) []string {
	return []string{"git", "--git-dir", s.dir, "show", commit.String()}
}

// PublishAll brings the landed commits and the unfinished work of every branch to the user's repository.
func (s *Store) PublishAll(ctx context.Context) error {
	for _, escaped := range append(s.names(ref("landed")), s.names(ref("work"))...) {
		branch, err := url.QueryUnescape(escaped)
		if err != nil {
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
// unfinished work that is not withheld, and removes the refs of the work named in finished.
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
			var exported bool
			if exported, err = s.exportWork(ctx, commit, tips); exported {
				fmt.Fprintf(&updates, "update %s%s %s\n", prefix, name, commit)
			}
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

func (s *Store) exportWork(ctx context.Context, commit Hash, have []Hash) (exported bool, err error) {
	work, err := s.Commit(commit)
	if err != nil {
		return false, err
	}
	if withheld, err := s.Withheld(ctx, work); err != nil || withheld {
		return false, err
	}
	return true, s.export(ctx, commit, have...)
}
