package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"ralph/internal/repo"
	"ralph/internal/statefile"
	"ralph/policy"
)

// seedAge is how long a seed stays after its last use.
const seedAge = 3 * 24 * time.Hour

// seedsDir is the same for all remote engines of one processor, as their seeds are files of the host's.
func (p *Pool) seedsDir() string {
	if p.engine.Remote {
		return filepath.Join(p.Dir, "remote-"+p.engine.Arch, "seeds")
	}
	return filepath.Join(p.Dir, "seeds")
}

// seed describes the finished seed for a key, if there is one. No setup needs no seed.
func (p *Pool) seed(key string) (seed installation, found bool) {
	if key == "" {
		return installation{}, true
	}
	if seed = p.newWorktree(filepath.Join(p.seedsDir(), key)).state.Installed; seed.Key != key {
		return installation{}, false
	}
	// A cache cleaner may have left nothing but the state file.
	content := filepath.Join(p.seedsDir(), key, workspaceDir)
	if p.engine.Remote {
		content = p.archiveOf(key)
	}
	if _, err := os.Stat(content); err != nil {
		return installation{}, false
	}
	return seed, true
}

// SetBase names the tree of the user's own commit. Call it before anything else.
func (p *Pool) SetBase(view View) { p.base = p.needsOf(view.Tree) }

// Seed runs setup for a tree that the user vouches for, unless its result is
// there already. A seed is a worktree in which nothing else ever runs, so this
// is the one setup that gets secrets and, at strict, the registries. Other
// worktrees copy it.
func (p *Pool) Seed(ctx context.Context, view View) error {
	key := p.needsOf(view.Tree).key
	if key == "" {
		return nil
	}
	dir := filepath.Join(p.seedsDir(), key)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock, err := statefile.WaitLock(filepath.Join(dir, "lock"))
	if err != nil {
		return err
	}
	defer lock.Release() //nolint:errcheck // a file that stays behind holds no lock
	if _, found := p.seed(key); found {
		return nil
	}
	if err := os.RemoveAll(p.archiveOf(key)); err != nil {
		return err
	}
	box, err := p.newWorktree(dir).Open(ctx)
	if err != nil {
		return err
	}
	defer box.Close()
	box.needs = p.needsOf(view.Tree)
	if err := box.replace(ctx, installation{}, false); err != nil {
		return err
	}
	if err := box.checkout(ctx, view); err != nil {
		return err
	}
	if err := box.install(ctx, view, Job{Step: policy.StepSetup, Env: p.SetupEnv}); err != nil {
		return err
	}
	// Every container sees every seed, so one keeps only what setup made.
	bare := box.describe(View{view.Head, repo.EmptyTree})
	bare.KeepUntracked = true
	if err := box.do(ctx, func(ctx context.Context) error { return box.client.Checkout(ctx, bare) }); err != nil || !p.engine.Remote {
		return err
	}
	return box.export(ctx, "", p.archiveOf(key))
}

// SkipSetup leaves every worktree without dependencies. Call it before any is in use.
func (p *Pool) SkipSetup() {
	p.Setup, p.base.key = []string{}, ""
	clear(p.known)
}

// Seeded reports whether a tree's dependencies are those of a seed.
func (p *Pool) Seeded(view View) bool {
	_, found := p.seed(p.needsOf(view.Tree).key)
	return found
}

// PruneSeeds removes the seeds that have not been used for three days, or that hold a
// file which is no longer to be copied in. Taking a seed's lock counts as use.
func (p *Pool) PruneSeeds() error { return p.pruneSeeds(seedAge) }

func (p *Pool) pruneSeeds(age time.Duration) (err error) {
	entries, _ := os.ReadDir(p.seedsDir()) // The folder is made with the first worktree.
	for _, entry := range entries {
		seed := p.newWorktree(filepath.Join(p.seedsDir(), entry.Name()))
		if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()) >= age || seed.withdrawn() {
			err = errors.Join(err, seed.remove())
		}
	}
	return err
}
