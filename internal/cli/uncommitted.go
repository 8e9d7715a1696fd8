package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/journal"
)

// leftOut lists the changes in the checkout that a sandbox will not see. ralph's
// own files and the task list are not among them: those are read from there.
func (s *site) leftOut(ctx context.Context, taskFile string) []string {
	paths, _ := s.checkout.Uncommitted(ctx) // It is only for a notice.
	return slices.DeleteFunc(paths, func(path string) bool {
		return strings.HasPrefix(path, ".ralph") || path == taskFile || strings.HasSuffix(path, "/") && strings.HasPrefix(taskFile, path)
	})
}

func noteLeftOut(j *journal.Journal, paths []string) {
	const shown = 3
	if len(paths) > shown {
		paths = append(paths[:shown], fmt.Sprintf("and %d more", len(paths)-shown))
	}
	if len(paths) > 0 {
		notice(j, "Starting from HEAD: uncommitted changes are left out (%s)", strings.Join(paths, ", "))
	}
}
