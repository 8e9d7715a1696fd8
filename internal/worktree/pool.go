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
	"slices"
	"strings"
	"sync"
	"time"

	"ralph/internal/certificates"
	"ralph/internal/gateway"
	"ralph/internal/gateway/downloads"
	"ralph/internal/gateway/registries"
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
	// Disposable is set if Dir is removed after use. Nothing is then left on a remote engine either.
	Disposable bool
	// Lifetime is the longest that the pool is in use, or zero.
	Lifetime time.Duration
	// SilenceTimeout is how long a remote container may send nothing before it counts as lost. Zero is a minute.
	SilenceTimeout time.Duration

	// Registries are the user's package registries, with their logins.
	Registries []registries.Registry
	// Env is for every job. SetupEnv may hold secrets, and is only for the setup of a seed.
	Env, SetupEnv []string
	Mounts        []sandbox.Mount
	// Settings are files for every job, by absolute path.
	Settings []guest.File
	// Forward lists the host's loopback ports that a sandbox reaches, and
	// RegistryPorts those of registries, for which the gateway answers.
	Forward, RegistryPorts []int
	// Setup has the commands that install dependencies. If it is nil, they are detected in each tree.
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

	backend backend
	// base is what the tree Options.Base requires.
	base requirements
	// copied lists the paths of Checkout.Files.
	copied []string
	// trustStore and locked are worked out once, when they are first needed.
	trustStore func() ([]guest.File, error)
	locked     func() downloads.Locked
	// background counts the containers that are starting or being removed.
	background sync.WaitGroup
	// warmStarts is a semaphore of backend.maxWarmStarts.
	warmStarts chan struct{}

	mu         sync.Mutex
	worktrees  map[string]*Worktree
	known      map[repo.Hash]requirements
	latest     requirements
	unconfined bool
}

// NewPool returns a pool that is ready for use. It starts no container.
func NewPool(options Options) *Pool {
	var copied []string
	for _, file := range options.Checkout.Files {
		copied = append(copied, file.Path)
	}
	p := &Pool{Options: options, copied: union(copied), worktrees: map[string]*Worktree{}, known: map[repo.Hash]requirements{}}
	p.trustStore = sync.OnceValues(func() ([]guest.File, error) { return certificates.Store(p.Gateway.Trust()) })
	p.locked = sync.OnceValue(func() downloads.Locked { return downloads.ReadLocked(p.Store.FS(p.Base)) })
	p.backend = newBackend(p)
	p.warmStarts = make(chan struct{}, p.backend.maxWarmStarts)
	if !p.Base.IsZero() {
		p.base = p.requirementsOf(p.Base)
	}
	return p
}

// Worktree returns the worktree of that name. One goroutine at a time may use it.
func (p *Pool) Worktree(name string) *Worktree {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.worktrees[name] == nil {
		p.worktrees[name] = p.loadWorktree(filepath.Join(p.backend.worktrees, name), name)
	}
	return p.worktrees[name]
}

// Existing returns the worktrees on disk whose names start with prefix.
func (p *Pool) Existing(prefix string) (found []*Worktree) {
	entries, _ := os.ReadDir(p.backend.worktrees) // The folder is made with the first one.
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
	// If the engine was unreachable during a start or a removal, it may still have that container.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := p.Engine.Sweep(ctx, p.Owner); err != nil {
		return fmt.Errorf("removing containers: %w", err)
	}
	return nil
}

// spec is the part of a container's description that is the same for every worktree.
func (p *Pool) spec() sandbox.Spec {
	return sandbox.Spec{
		Owner: p.Owner, Image: p.Image, Limits: p.Policy.Limits, Lifetime: p.Lifetime, Mounts: p.Mounts,
		Tmpfs: []sandbox.Tmpfs{
			{Target: guest.Temp, Size: p.Policy.Disk},
			{Target: guest.Home, Size: p.Policy.Disk},
			{Target: guest.RunDir, Size: 64 << 20},
			{Target: certificates.StoreDir, Size: 64 << 20},
		},
	}
}

// env is the environment of every job. It travels on the stream, so no engine records it.
func (p *Pool) env() []string {
	return slices.Concat(
		[]string{"HOME=" + guest.Home, "USER=sandbox", "TMPDIR=" + guest.Temp, "LANG=C.UTF-8", "CI=true", "NO_COLOR=1"},
		project.CacheEnv(guest.Cache), certificates.Env(), p.Env)
}

// downloads says what one job of a step may download.
func (p *Pool) downloads(step policy.Step) downloads.Rules {
	if !p.Policy.Registries(step) {
		return downloads.Rules{}
	}
	rules := downloads.Rules{Registries: p.Registries, Common: p.Policy.CommonDownloads(step)}
	if p.Policy.BoundsDownloads(step) {
		rules.Allowance = downloads.NewAllowance(p.locked)
	}
	return rules
}

// rules says which programs a job may run on a tree with those requirements.
func (p *Pool) rules(n requirements) guest.Rules {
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

// expectedRules are those of the latest job. The next job mostly has the same, so a warm container prepares to enforce them
// while it waits.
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
		p.Journal.Warn("The command deny list is not in force: %s", cause)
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
