package repo

import (
	"context"
	"errors"
	"strings"
)

// Patch shows the change from one tree to another: a list of the files, then a
// unified diff. It reports whether it had to cut that at limit bytes.
func (s *Store) Patch(ctx context.Context, from, to Hash, limit int) (patch string, cut bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := &cutWriter{left: limit, full: func() { cancel(errCut) }}
	err = s.git.stream(ctx, nil, out, "diff-tree", "-r", "-M", "--stat=120", "--patch", "--no-ext-diff", "--no-textconv", from.String(), to.String())
	if errors.Is(err, errCut) {
		err = nil
	}
	return strings.ToValidUTF8(out.text.String(), "\uFFFD"), out.left < 0, err
}

var errCut = errors.New("the patch is too long")

type cutWriter struct {
	text strings.Builder
	left int
	full func()
}

func (c *cutWriter) Write(p []byte) (int, error) {
	c.text.Write(p[:max(0, min(len(p), c.left))])
	if c.left -= len(p); c.left < 0 {
		c.full()
	}
	return len(p), nil
}
