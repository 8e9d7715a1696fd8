package app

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
	"ralph/internal/worktree"
	"ralph/sandbox"
	"ralph/sandbox/engines"
)

// Clean removes the checkout's containers, worktrees and old logs, and with all whatever else ralph keeps of it.
// keptWork says that a worktree stays, as it has work that a crash left unsaved.
func (p *Project) Clean(ctx context.Context, all bool) (keptWork bool, err error) {
	if p.scratchInUse() {
		return false, errors.New("a `ralph exec`, `plan` or `doctor` is running here: wait for it")
	}
	release, err := p.lock("")
	if err != nil {
		return false, err
	}
	defer release()
	if err := errors.Join(p.sweep(ctx, all), p.removeTempFiles(), p.Store.PublishAll(ctx)); err != nil {
		return false, err
	} else if all {
		return false, errors.Join(worktree.Remove(p.cacheDir), os.RemoveAll(string(p.Runs)), p.Store.Remove())
	}
	keptWork, err = worktree.RemoveSaved(p.cacheDir)
	return keptWork, errors.Join(err, p.Runs.Prune(1), p.Store.Compact(ctx))
}

// clearUpAfterCrash removes the containers and half-written files of the checkout's
// last run, if that died or failed. The next run may use another engine, or need none.
// The caller holds the lock, and has not begun its own journal.
func (p *Project) clearUpAfterCrash(ctx context.Context) error {
	last, err := p.Runs.Last("")
	if err != nil || last.State != journal.Running && last.State != journal.Errored {
		return err
	}
	engine, _, _ := strings.Cut(last.Run.Engine, " ")
	if engine != "" && last.State == journal.Running {
		err = p.sweepEngine(ctx, engine, nil, p.id)
	}
	return errors.Join(err, p.removeTempFiles())
}

// sweep removes this checkout's containers and volumes from every engine that answers.
// Unless all is set, it keeps the volumes with work that is nowhere else.
func (p *Project) sweep(ctx context.Context, all bool) (err error) {
	// An earlier clean, which could not reach the engine, may have removed the first scratch worktree's folder.
	owners := []string{p.id, p.id + "-spare-1"}
	scratches, _ := fs.Glob(os.DirFS(p.cacheDir), "worktrees/spare-*")
	for _, dir := range scratches {
		if owner := p.id + "-" + filepath.Base(dir); !slices.Contains(owners, owner) {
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
		return keeper.RemoveVolumes(ctx, owner, worktree.Unfinished(p.cacheDir, engine.Info()))
	}
	for _, name := range engines.Names()[1:] {
		err = errors.Join(err, p.sweepEngine(ctx, name, removeVolumes, owners...))
	}
	return err
}

// sweepEngine removes the owners' containers, if the engine answers, and calls after, if that is set, for each owner.
func (p *Project) sweepEngine(ctx context.Context, name string, after func(sandbox.Engine, string) error, owners ...string) (err error) {
	engine, absent := p.reopenEngine(ctx, name)
	if _, unused := os.Stat(p.clusterFile()); absent != nil && after != nil && name == engines.Kubernetes && unused == nil {
		return fmt.Errorf("this checkout may have pods and claims on a cluster, but %w. If that cluster is gone, delete %s",
			absent, p.clusterFile())
	} else if absent != nil {
		return nil //nolint:nilerr // it has nothing that could be removed
	}
	for _, owner := range owners {
		owner, failure := p.ownerOn(engine.Info(), owner)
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

// removeTempFiles removes the temporary files that ralph and git were writing when they died.
func (p *Project) removeTempFiles() (err error) {
	var ofWorktrees []string
	if !p.scratchInUse() {
		ofWorktrees = []string{"worktrees/*/.new*", "remote-*/worktrees/*/.new*"}
	}
	for dir, patterns := range map[string][]string{
		p.cacheDir: ofWorktrees,
		p.StateDir: {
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
