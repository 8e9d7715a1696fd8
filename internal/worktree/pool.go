// Package worktree runs jobs in sandboxes. It owns the worktrees, which stay
// warm from one iteration to the next, and the fresh containers that work in
// them, and it joins each job to the gateway under the safety level.
//
// The host never opens a file inside a worktree. The guest does all of that. So a
// worktree can as well be a volume of a remote engine, to which the host sends
// what it would otherwise mount.
package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/project"
	"ralph/internal/repo"
	"ralph/policy"
	"ralph/sandbox"
	"ralph/sandbox/guest"
)

// Options is what all the worktrees of a run share.
type Options struct {
	Engine  sandbox.Engine
	Image   sandbox.Image
	Guest   guest.Program
	Store   *repo.Store
	Gateway *gateway.Gateway
	Journal *journal.Journal
	Policy  policy.Policy
	// Dir holds the worktrees, and Owner labels the containers.
	Dir, Owner string
	// Disposable is set if nothing is to stay on a remote engine, since Dir will not.
	Disposable bool
	// Lifetime is the longest that the pool is in use, or zero.
	Lifetime time.Duration
	// Patience is how long a remote container may give no sign of life. Zero is a minute.
	Patience time.Duration

	// Registries are the hosts of the user's package registries.
	Registries policy.Hosts
	// Env is for every job, and SetupEnv for setup on trees that the user vouches for.
	Env, SetupEnv []string
	Mounts        []sandbox.Mount
	// Settings are files for every job, by absolute path.
	Settings []guest.File
	// Forward lists the host's loopback ports that a sandbox reaches, and
	// RegistryPorts those that it reaches whenever it may reach the registries.
	Forward, RegistryPorts []int
	// Setup is nil where it is to be detected.
	Setup []string
	// Programs may run at strict, besides those that a tree's toolchain needs.
	Programs []string
	// Base is the tree of the user's own commit.
	Base repo.Hash
	// Checkout has the fields that are the same for every tree.
	Checkout guest.Checkout
}

// Pool is a checkout's worktrees, for the length of one run.
type Pool struct {
	Options

	engine sandbox.Info
	// root is the folder in Dir for this engine's worktrees.
	root string
	// base is what the user's own commit needs.
	base needs
	// copied lists the paths of Checkout.Files.
	copied []string
	// background counts the containers that are starting or being removed.
	background sync.WaitGroup
	// turns has a place for each warm start that may be under way.
	turns chan struct{}
	// packing has one for each git that may be writing a pack for a remote worktree.
	packing chan struct{}
	courier *repo.Courier
	// listing guards lfs.
	listing sync.Mutex
	lfs     lfsListing

	mu         sync.Mutex
	worktrees  map[string]*Worktree
	known      map[repo.Hash]needs
	latest     needs
	unconfined bool
	// canary is the one that new copies of the store share.
	canary repo.Hash
}

// NewPool starts nothing yet.
func NewPool(options Options) *Pool {
	var copied []string
	for _, file := range options.Checkout.Files {
		copied = append(copied, file.Path)
	}
	p := &Pool{Options: options, root: options.Dir, copied: union(copied), worktrees: map[string]*Worktree{}, known: map[repo.Hash]needs{}}
	if p.Engine != nil {
		p.engine = p.Engine.Info()
	}
	// Starts take turns, so that they leave this machine's processors to the work between agents.
	turns := max(1, runtime.NumCPU()/2)
	if p.engine.Remote {
		p.root, turns, p.packing = remoteRoot(p.Dir, p.engine), remoteTurns, make(chan struct{}, remotePacks)
		p.Patience, p.courier = cmp.Or(p.Patience, time.Minute), p.Store.NewCourier()
	}
	p.turns = make(chan struct{}, turns)
	if !p.Base.IsZero() {
		p.base = p.needsOf(p.Base)
	}
	return p
}

// Worktree returns the worktree of that name. One goroutine at a time may use it.
func (p *Pool) Worktree(name string) *Worktree {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.worktrees[name] == nil {
		w := p.newWorktree(filepath.Join(p.root, "worktrees", name))
		if p.engine.KeepsVolumes && !p.Disposable {
			w.volume, w.stock = name, readStock(w.dir)
		}
		p.worktrees[name] = w
	}
	return p.worktrees[name]
}

// Existing returns the worktrees on disk whose names start with prefix.
func (p *Pool) Existing(prefix string) (found []*Worktree) {
	entries, _ := os.ReadDir(filepath.Join(p.root, "worktrees")) // The folder is made with the first one.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			found = append(found, p.Worktree(entry.Name()))
		}
	}
	return found
}

// Close removes the containers that are still waiting for a job, and waits until all are gone.
func (p *Pool) Close() error {
	for _, w := range p.worktrees {
		w.Cool()
	}
	p.background.Wait()
	// An engine that went away during a start or a removal has kept that container, and may be back.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := p.Engine.Sweep(ctx, p.Owner); err != nil {
		return fmt.Errorf("removing containers: %w", err)
	}
	return nil
}

// spec describes a container for the worktree.
func (w *Worktree) spec() sandbox.Spec {
	p := w.pool
	spec := sandbox.Spec{
		Owner: p.Owner, Image: p.Image, Limits: p.Policy.Limits, Lifetime: p.Lifetime, Mounts: p.Mounts,
		Tmpfs: []sandbox.Tmpfs{
			{Target: guest.Temp, Size: p.Policy.Disk},
			{Target: guest.Home, Size: p.Policy.Disk},
			{Target: guest.RunDir, Size: 64 << 20},
		},
	}
	if p.engine.Remote {
		spec.Volume = sandbox.Volume{Name: w.volume, Folders: volumeFolders}
		spec.Limits.FileSize = 0 // The guest sets it.
		return spec
	}
	mounts := []sandbox.Mount{
		{Source: filepath.Join(w.dir, workspaceDir), Target: guest.Workspace, Writable: true},
		{Source: filepath.Join(w.dir, cacheDir), Target: guest.Cache, Writable: true},
		{Source: filepath.Join(w.dir, gitDir), Target: guest.GitDir, Writable: true},
		{Source: p.Store.ObjectsDir(), Target: guest.StoreDir + "/objects"},
		{Source: p.Store.LFSDir(), Target: guest.StoreDir + "/lfs"},
		{Source: p.seedsDir(), Target: guest.SeedDir},
	}
	spec.Mounts = slices.Concat(mounts, p.Mounts)
	return spec
}

// env is the environment of every job. It travels on the stream, so no engine records it.
func (p *Pool) env() []string {
	return slices.Concat(
		[]string{"HOME=" + guest.Home, "USER=sandbox", "TMPDIR=" + guest.Temp, "LANG=C.UTF-8", "CI=true", "NO_COLOR=1"},
		project.CacheEnv(guest.Cache), p.Env)
}

// rules are the programs that a job may run on a tree with those needs.
func (p *Pool) rules(n needs) guest.Rules {
	var path string
	for _, variable := range slices.Concat(p.Image.Env, p.Env) {
		if value, found := strings.CutPrefix(variable, "PATH="); found {
			path = cmp.Or(value, path)
		}
	}
	rules := guest.Rules{Path: project.SearchPath(guest.Workspace, guest.Cache, path)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest = n
	if !p.unconfined {
		rules.Commands = p.Policy.Commands(union(p.Programs, p.base.programs, n.programs))
	}
	return rules
}

// expectedRules are those of the latest job. A waiting container builds its jail
// from them, so that the next job, which mostly has the same, need not wait for that.
func (p *Pool) expectedRules() guest.Rules {
	p.mu.Lock()
	latest := p.latest
	p.mu.Unlock()
	return p.rules(latest)
}

// noteUnconfined deals with a kernel that cannot enforce the command list.
func (p *Pool) noteUnconfined() error {
	const cause = "this kernel cannot restrict commands, which needs Linux 5.19 or later with Landlock on"
	if p.Policy.MustLimit {
		return guest.UnfitError(cause + ": use a newer kernel, or --safety-level moderate")
	}
	p.mu.Lock()
	known := p.unconfined
	p.unconfined = true
	p.mu.Unlock()
	if !known {
		p.Journal.Emit(journal.Event{Kind: journal.Warning, Message: "The command deny list is not in force: " + cause})
	}
	return nil
}

// Confined reports whether the command list is in force, as far as containers have shown.
func (p *Pool) Confined() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.unconfined
}

func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}
