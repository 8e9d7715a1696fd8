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

// loadSeed returns the worktree in which setup runs for a key.
func (p *Pool) loadSeed(key string) *Worktree {
	return p.loadWorktree(filepath.Join(p.backend.seeds, key), "")
}

func (p *Pool) seedContent(key string) string {
	return filepath.Join(p.backend.seeds, key, p.backend.seedContent)
}

// seed describes the finished seed for a key, if there is one. The empty key, of a tree without setup, is always found.
func (p *Pool) seed(key string) (seed installation, found bool) {
	if key == "" {
		return installation{}, true
	}
	if seed = p.loadSeed(key).state.Installed; seed.Key != key {
		return installation{}, false
	}
	// A cache cleaner may have left nothing but the state file.
	if _, err := os.Stat(p.seedContent(key)); err != nil {
		return installation{}, false
	}
	return seed, true
}

// Seed runs setup for a tree that the user trusts, unless its result is there already. A seed is a worktree in which nothing
// else ever runs, so this is the one setup that gets secrets and, at strict, the registries. Other worktrees copy it.
func (p *Pool) Seed(ctx context.Context, view View) error {
	key := p.requirementsOf(view.Tree).key
	if key == "" {
		return nil
	}
	dir := filepath.Join(p.backend.seeds, key)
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
	// An old archive would make a seed look finished before its new one is saved.
	if err := os.RemoveAll(filepath.Join(dir, seedArchive)); err != nil {
		return err
	}
	container, err := p.loadSeed(key).Open(ctx)
	if err != nil {
		return err
	}
	defer container.Close()
	container.requirements = p.requirementsOf(view.Tree)
	if err := container.reset(ctx, installation{}, false); err != nil {
		return err
	}
	if err := container.checkout(ctx, view); err != nil {
		return err
	}
	if err := container.install(ctx, view, Job{Step: policy.StepSetup, Env: p.SetupEnv}); err != nil {
		return err
	}
	// Every container can read every seed, so the tracked files are removed, and only what setup made stays.
	bare := container.describe(View{view.Head, repo.EmptyTree})
	bare.KeepUntracked = true
	if err := container.call(ctx, func(ctx context.Context) error { return container.client.Checkout(ctx, bare) }); err != nil {
		return err
	}
	return container.w.storage.saveSeed(ctx, container, key)
}

// SkipSetup leaves every worktree without dependencies. Call it before any is in use.
func (p *Pool) SkipSetup() {
	p.Setup, p.base.key = []string{}, ""
	clear(p.known)
}

// Seeded reports whether a tree's dependencies are those of a seed.
func (p *Pool) Seeded(view View) bool {
	_, found := p.seed(p.requirementsOf(view.Tree).key)
	return found
}

// PruneSeeds removes the seeds that have not been used for three days, or that hold a
// file which is no longer to be copied in. Taking a seed's lock counts as use.
func (p *Pool) PruneSeeds() error { return p.pruneSeeds(seedAge) }

func (p *Pool) pruneSeeds(age time.Duration) (err error) {
	entries, _ := os.ReadDir(p.backend.seeds) // The folder is made with the first worktree.
	for _, entry := range entries {
		seed := p.loadSeed(entry.Name())
		if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()) >= age || seed.hasStaleCopy() {
			err = errors.Join(err, seed.remove())
		}
	}
	return err
}
