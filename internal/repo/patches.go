package repo

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"ralph/internal/bounded"
)

// diffTree starts the git command that prints a patch.
var diffTree = []string{"diff-tree", "-r", "-M", "--patch", "--no-ext-diff", "--no-textconv"}

// Patch shows the change from one tree to another: a list of the files, then a
// unified diff. It reports whether it had to cut that at limit bytes.
func (s *Store) Patch(ctx context.Context, from, to Hash, limit int) (patch string, cut bool, err error) {
	out := &bounded.Head{Limit: limit, Strict: true}
	err = s.git.stream(ctx, nil, out, slices.Concat(diffTree, []string{"--stat=120", from.String(), to.String()})...)
	// git fails once its output is refused.
	if out.Cut() {
		err = nil
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD"), out.Cut(), err
}

// CommitPatch is the start of what Patch would show for a commit.
type CommitPatch struct {
	Text []byte
	// Cut is set if there was more.
	Cut bool
}

// Patches returns the diffs of several commits from one run of git. Each is cut at each bytes, and no more are read once all
// together reach total bytes. Commits that the store lacks are left out, and so is the file at the path except, if given.
func (s *Store) Patches(ctx context.Context, commits []Hash, except string, each, total int) (map[Hash]*CommitPatch, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := &patchSplitter{patches: map[Hash]*CommitPatch{}, each: each, left: total, full: func() { cancel(bounded.ErrFull) }}
	if _, err := os.Stat(s.ObjectsDir()); errors.Is(err, os.ErrNotExist) {
		return out.patches, nil
	}
	args := slices.Concat(diffTree, []string{"--stdin", "--root", "--stat=100", "--format=%x00%H"})
	if except != "" {
		args = append(args, "--", ":(exclude,literal)"+except)
	}
	err := s.git.with("GIT_LITERAL_PATHSPECS=0").stream(ctx, strings.NewReader(revisions(commits)), out, args...)
	if errors.Is(err, bounded.ErrFull) {
		err = nil
	}
	return out.patches, err
}

// patchSplitter starts a patch at each line that begins with NUL, as no line of a diff does.
type patchSplitter struct {
	patches    map[Hash]*CommitPatch
	current    *CommitPatch
	line       []byte
	each, left int
	full       func()
}

func (p *patchSplitter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if len(p.line) <= p.each {
			p.line = append(p.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			p.take(p.line)
			p.line = p.line[:0]
		}
	}
	return len(data), nil
}

func (p *patchSplitter) take(line []byte) {
	switch {
	case line[0] == 0 && p.left <= 0:
		p.current = nil
		p.full()
	case line[0] == 0:
		p.current = &CommitPatch{}
		p.patches[ParseHash(string(bytes.TrimSpace(line[1:])))] = p.current
	case p.current == nil || p.current.Cut:
	case len(p.current.Text)+len(line) > p.each:
		p.current.Cut = true
	default:
		p.current.Text = append(p.current.Text, line...)
		p.left -= len(line)
	}
}
