package worktree

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"ralph/internal/repo"
	"ralph/sandbox"
	"ralph/sandbox/guest"
)

func localBackend(dir string) backend {
	return backend{
		worktrees: filepath.Join(dir, "worktrees"), seeds: filepath.Join(dir, "seeds"), seedContent: workspaceDir,
		// Half of the processors stay free for the checkouts and snapshots that agents are waiting for.
		maxWarmStarts: max(1, runtime.NumCPU()/2),
		newStorage:    func(w *Worktree, _ string) storage { return local{w} },
	}
}

// local keeps a worktree in folders of this machine. Its containers mount them, the store and the seeds.
type local struct{ w *Worktree }

func (local) ephemeral() bool { return false }

func (l local) start(ctx context.Context, spec sandbox.Spec) (*Container, error) {
	p, dir := l.w.pool, l.w.dir
	if err := l.makeDirs(); err != nil {
		return nil, err
	}
	spec.Mounts = append([]sandbox.Mount{
		{Source: filepath.Join(dir, workspaceDir), Target: guest.Workspace, Writable: true},
		{Source: filepath.Join(dir, cacheDir), Target: guest.Cache, Writable: true},
		{Source: filepath.Join(dir, gitDir), Target: guest.GitDir, Writable: true},
		{Source: p.Store.ObjectsDir(), Target: guest.StoreDir + "/objects"},
		{Source: p.Store.LFSDir(), Target: guest.StoreDir + "/lfs"},
		{Source: p.backend.seeds, Target: guest.SeedDir},
	}, spec.Mounts...)
	// The start is not cancelled with ctx: giving it up halfway could leave a container that nobody knows of.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	return l.w.launch(ctx, spec, guest.Hello{}, 0)
}

func (l local) makeDirs() error {
	p := l.w.pool
	if err := os.MkdirAll(p.backend.seeds, 0o755); err != nil {
		return err
	}
	owner := p.Engine.Info().HostUser
	for _, name := range []string{workspaceDir, cacheDir, gitDir} {
		dir := filepath.Join(l.w.dir, name)
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if owner.UID != os.Getuid() {
			if err := os.Lchown(dir, owner.UID, owner.GID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (local) attach(context.Context, *Container) error { return nil }

func (local) reset(ctx context.Context, c *Container, seed string, cacheOnly bool) (time.Time, error) {
	return c.client.Reset(ctx, seed, cacheOnly)
}

// saveSeed has nothing to do, as a seed's own folders are what the others copy.
func (local) saveSeed(context.Context, *Container, string) error { return nil }

// provideObjects has nothing to do, as the store is mounted read-only.
func (local) provideObjects(context.Context, *Container, View) ([]repo.Hash, error) { return nil, nil }

// checkFiles takes a missing state file as the sign that a cache cleaner has been here.
func (l local) checkFiles() (someLost bool, err error) {
	_, statErr := os.Stat(filepath.Join(l.w.dir, stateName))
	return statErr != nil, nil
}

func (l local) disk(*Container) diskGauge {
	free := func(context.Context) int64 { return FreeSpace(l.w.dir) }
	return diskGauge{initial: FreeSpace(l.w.dir), free: free, interval: time.Second}
}

// FreeSpace returns the bytes that are left on the disk which holds dir. Where
// that is unknown it is huge.
func FreeSpace(dir string) int64 {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		return unknownSpace
	}
	return int64(stat.Bavail * uint64(stat.Bsize))
}
