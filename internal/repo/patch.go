package repo

import (
	"context"
	"strings"

	"ralph/internal/bounded"
)

// Patch shows the change from one tree to another: a list of the files, then a
// unified diff. It reports whether it had to cut that at limit bytes.
func (s *Store) Patch(ctx context.Context, from, to Hash, limit int) (patch string, cut bool, err error) {
	out := &bounded.Head{Limit: limit, Strict: true}
	err = s.git.stream(ctx, nil, out, "diff-tree", "-r", "-M", "--stat=120", "--patch", "--no-ext-diff", "--no-textconv", from.String(), to.String())
	// git fails once its output is refused.
	if out.Cut() {
		err = nil
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD"), out.Cut(), err
}
