package cli

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/statefile"
	"ralph/sandbox/engines"
)

// clearUpAfterCrash removes the containers and half-written files of the checkout's
// last run, if that died or failed. The next run may use another engine, or need none.
// The caller holds the lock, and has not begun its own journal.
func (s *site) clearUpAfterCrash(ctx context.Context) error {
	last, err := s.runs.Last("")
	if err != nil || last.State != journal.Running && last.State != journal.Errored {
		return err
	}
	engine, _, _ := strings.Cut(last.Run.Engine, " ")
	if engine != "" && last.State == journal.Running {
		err = s.sweepEngine(ctx, engine, s.id)
	}
	return errors.Join(err, s.removeLitter())
}

// sweep removes this checkout's containers from every engine that answers.
func (s *site) sweep(ctx context.Context) (err error) {
	owners := []string{s.id}
	spares, _ := fs.Glob(os.DirFS(s.cacheDir), "worktrees/spare-*")
	for _, dir := range spares {
		owners = append(owners, s.id+"-"+filepath.Base(dir))
	}
	for _, name := range engines.Names()[1:] {
		err = errors.Join(err, s.sweepEngine(ctx, name, owners...))
	}
	return err
}

// sweepEngine removes the owners' containers, if the engine answers.
func (s *site) sweepEngine(ctx context.Context, name string, owners ...string) (err error) {
	if engine, absent := openEngine(ctx, name, s.shared); absent == nil {
		for _, owner := range owners {
			err = errors.Join(err, engine.Sweep(ctx, owner))
		}
		err = errors.Join(err, engine.Close())
	}
	return err
}

// spareInUse reports whether a command other than a run has a worktree here.
func (s *site) spareInUse() bool {
	locks, _ := fs.Glob(os.DirFS(s.cacheDir), "spare-*.lock")
	return slices.ContainsFunc(locks, func(name string) bool { return statefile.Held(filepath.Join(s.cacheDir, name)) })
}

// removeLitter removes the temporary files that ralph and git were writing when they died.
func (s *site) removeLitter() (err error) {
	if s.spareInUse() {
		return nil
	}
	for dir, patterns := range map[string][]string{
		s.cacheDir: {"worktrees/*/.new*"},
		s.stateDir: {
			"store.git/.new*", "store.git/upload*", "store.git/objects/*/tmp_*", "store.git/lfs/objects/*/*/.new*",
			"store.git/refs/*/.new*", "store.git/refs/*/*/.new*",
		},
	} {
		for _, pattern := range patterns {
			names, _ := fs.Glob(os.DirFS(dir), pattern) // Only a bad pattern fails.
			for _, name := range names {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
			}
		}
	}
	return err
}
