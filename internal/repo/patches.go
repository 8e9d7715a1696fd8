package repo

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"

	"ralph/internal/bounded"
)

// CommitPatch is the start of what Patch would show for a commit.
type CommitPatch struct {
	Text []byte
	// Cut is set if there was more.
	Cut bool
}

// Patches shows commits with one run of git, each up to a limit in bytes, until
// all together reach total. It leaves out those that the store does not have, and
// from each the file at the path except, unless that is empty.
func (s *Store) Patches(ctx context.Context, commits []Hash, except string, each, total int) (map[Hash]*CommitPatch, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := &patchSplitter{patches: map[Hash]*CommitPatch{}, each: each, left: total, full: func() { cancel(bounded.ErrFull) }}
	if _, err := os.Stat(s.ObjectsDir()); errors.Is(err, os.ErrNotExist) {
		return out.patches, nil
	}
	var input strings.Builder
	for _, commit := range commits {
		input.WriteString(commit.String() + "\n")
	}
	args := []string{"diff-tree", "--stdin", "--root", "-r", "-M", "--stat=100", "--patch", "--no-ext-diff", "--no-textconv", "--format=%x00%H"}
	if except != "" {
		args = append(args, "--", ":(exclude,literal)"+except)
	}
	err := s.git.with("GIT_LITERAL_PATHSPECS=0").stream(ctx, strings.NewReader(input.String()), out, args...)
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
