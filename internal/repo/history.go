package repo

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// BranchTip returns the commit of one of the checkout's branches, or the zero hash.
func (c *Checkout) BranchTip(ctx context.Context, name string) (Hash, error) {
	tips, err := c.git.resolve(ctx, "refs/heads/"+name)
	return tips[0], err
}

// BranchNames lists the checkout's branches, and those that Remote.Fetch found.
func (c *Checkout) BranchNames(ctx context.Context) ([]string, error) {
	out, err := c.git.run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads/", fetchedRefs, PendingRef(""))
	names := strings.Fields(out)
	for i := range names {
		for _, prefix := range []string{"refs/heads/", fetchedRefs, PendingRef("")} {
			names[i] = strings.TrimPrefix(names[i], prefix)
		}
	}
	return names, err
}

// Tracked lists the paths in the index that are the given ones or lie below them, in any letter case.
func (c *Checkout) Tracked(ctx context.Context, paths ...string) ([]string, error) {
	args := []string{"ls-files", "-z", "--"}
	for _, name := range paths {
		args = append(args, ":(icase,literal)"+name)
	}
	out, err := c.git.with("GIT_LITERAL_PATHSPECS=0").run(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// Revision is a file as one commit left it.
type Revision struct {
	Path   string
	Commit Hash
	Time   time.Time
}

// revisions yields the newest revision of each file below dir, in the history that args give.
func (c *Checkout) revisions(ctx context.Context, dir string, args ...string) (iter.Seq[Revision], error) {
	// A slash marks the header of each commit, as no path starts with one.
	log := []string{"log", "-z", "--format=/%H %ct", "--name-only", "--no-renames", "--diff-filter=AM", "--root"}
	out, err := c.git.run(ctx, slices.Concat(log, args, []string{"--", dir})...)
	return func(yield func(Revision) bool) {
		var last Revision
		seen := map[string]bool{}
		for field := range strings.SplitSeq(out, "\x00") {
			field = strings.TrimPrefix(field, "\n")
			if header, isHeader := strings.CutPrefix(field, "/"); isHeader {
				hash, date, _ := strings.Cut(header, " ")
				seconds, _ := strconv.ParseInt(date, 10, 64)
				last = Revision{Commit: ParseHash(hash), Time: time.Unix(seconds, 0)}
			} else if field != "" && !seen[field] {
				if seen[field], last.Path = true, field; !yield(last) {
					return
				}
			}
		}
	}, err
}

// CommitDates gives the date of the last commit to each file below dir that has not been edited since.
func (c *Checkout) CommitDates(ctx context.Context, dir string) (map[string]time.Time, error) {
	dates := map[string]time.Time{}
	if c.Head.IsZero() {
		return dates, nil
	}
	found, err := c.revisions(ctx, dir, "HEAD")
	if err != nil {
		return nil, err
	}
	for revision := range found {
		dates[revision.Path] = revision.Time
	}
	edited, err := c.status(ctx, "--untracked-files=all", "--ignored", "--", dir)
	for entry := range strings.SplitSeq(edited, "\x00") {
		delete(dates, entry[min(3, len(entry)):])
	}
	return dates, err
}

// RecentFiles lists the files that match a glob in dir and were committed since a
// time, on base or on a branch, here or fetched, whose name starts with prefix.
func (c *Checkout) RecentFiles(ctx context.Context, base Hash, prefix, dir, glob string, since time.Time) (files []Revision, err error) {
	after := fmt.Sprintf("--since=@%d +0000", since.Unix())
	found, err := c.revisions(ctx, dir, after, "--glob=refs/heads/"+prefix+"*", "--glob="+fetchedRefs+prefix+"*", base.String())
	for revision := range found {
		if match, _ := path.Match(glob, path.Base(revision.Path)); match {
			files = append(files, revision)
		}
	}
	return files, err
}

// Heading returns the text of a Markdown file's first top heading, or "".
func (c *Checkout) Heading(ctx context.Context, file Revision) string {
	line, _ := c.git.run(ctx, "grep", "-h", "-I", "--no-color", "--no-line-number", "--no-column", "--max-count=1",
		"-e", "^# ", file.Commit.String(), "--", file.Path)
	return strings.TrimSpace(strings.TrimPrefix(line, "#"))
}

// Trailers lists the values of a trailer in the history of tip.
func (c *Checkout) Trailers(ctx context.Context, tip Hash, key string) ([]string, error) {
	out, err := c.git.run(ctx, "log", "--fixed-strings", "--grep="+key+":", "--format=%(trailers:key="+key+",valueonly)", tip.String(), "--")
	return strings.Fields(out), err
}

// LandFile commits one file on top of a branch's tip, unless it is there already, and brings the commit to the checkout.
func (s *Store) LandFile(ctx context.Context, branch Branch, name string, content []byte, author Identity, message string) error {
	tip, err := s.Commit(branch.Tip)
	if err := cmp.Or(branch.CheckDiverged(), err); err != nil {
		return err
	}
	tree, err := s.WithFile(tip.Tree, name, content)
	if err != nil {
		return err
	}
	if filtered, err := s.Filtered(ctx, tip.Tree, tree); err != nil {
		return err
	} else if len(filtered) > 0 {
		return fmt.Errorf("%s has the git filter %s, and ralph would commit it unfiltered: choose another path", name, filtered[0].Filter)
	}
	if tree != tip.Tree {
		commit, err := s.NewCommit(tip.Hash, tree, author, message)
		if err != nil {
			return err
		}
		if err := s.Land(branch.Name, commit.Hash); err != nil {
			return err
		}
	}
	_, err = s.Publish(ctx, branch.Name)
	return err
}

// Newest returns the newest commit of a run branch, whether or not HEAD has it. It is zero if there is none.
func (s *Store) Newest(ctx context.Context, name string) (Hash, error) {
	branch, err := s.Resolve(ctx, name)
	return branch.newest, cmp.Or(err, branch.CheckDiverged())
}
