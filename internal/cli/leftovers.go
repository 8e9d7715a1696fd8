package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/statefile"
	"ralph/internal/worktree"
	"ralph/sandbox"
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
		err = s.sweepEngine(ctx, engine, nil, s.id)
	}
	return errors.Join(err, s.removeLitter())
}

// sweep removes this checkout's containers and volumes from every engine that answers.
// Unless all is set, it keeps the volumes with work that is nowhere else.
func (s *site) sweep(ctx context.Context, all bool) (err error) {
	// An earlier clean, which could not reach the engine, may have removed the first spare's folder.
	owners := []string{s.id, s.id + "-spare-1"}
	spares, _ := fs.Glob(os.DirFS(s.cacheDir), "worktrees/spare-*")
	for _, dir := range spares {
		if owner := s.id + "-" + filepath.Base(dir); !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	removeVolumes := func(engine sandbox.Engine, owner string) error {
		keeper, keeps := engine.(sandbox.VolumeKeeper)
		if !keeps || !engine.Info().Remote {
			return nil
		} else if all {
			return keeper.RemoveVolumes(ctx, owner, nil)
		}
		return keeper.RemoveVolumes(ctx, owner, worktree.Unfinished(s.cacheDir, engine.Info()))
	}
	for _, name := range engines.Names()[1:] {
		err = errors.Join(err, s.sweepEngine(ctx, name, removeVolumes, owners...))
	}
	return err
}

// sweepEngine removes the owners' containers, if the engine answers, and calls after, if that is set, for each owner.
func (s *site) sweepEngine(ctx context.Context, name string, after func(sandbox.Engine, string) error, owners ...string) (err error) {
	engine, absent := s.reopenEngine(ctx, name)
	if _, unused := os.Stat(s.clusterFile()); absent != nil && after != nil && name == engines.Kubernetes && unused == nil {
		return fmt.Errorf("this checkout may have pods and claims on a cluster, but %w. If that cluster is gone, delete %s", absent, s.clusterFile())
	} else if absent != nil {
		return nil //nolint:nilerr // it has nothing that could be removed
	}
	for _, owner := range owners {
		owner, failure := s.ownerOn(engine.Info(), owner)
		if failure == nil {
			failure = engine.Sweep(ctx, owner)
		}
		if failure == nil && after != nil {
			failure = after(engine, owner)
		}
		err = errors.Join(err, failure)
	}
	return errors.Join(err, engine.Close())
}

// spareInUse reports whether a command other than a run has a worktree here.
func (s *site) spareInUse() bool {
	locks, _ := fs.Glob(os.DirFS(s.cacheDir), "spare-*.lock")
	return slices.ContainsFunc(locks, func(name string) bool { return statefile.Held(filepath.Join(s.cacheDir, name)) })
}

// removeLitter removes the temporary files that ralph and git were writing when they died.
func (s *site) removeLitter() (err error) {
	var ofWorktrees []string
	if !s.spareInUse() {
		ofWorktrees = []string{"worktrees/*/.new*", "remote-*/worktrees/*/.new*"}
	}
	for dir, patterns := range map[string][]string{
		s.cacheDir: ofWorktrees,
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
