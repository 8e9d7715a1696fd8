// Package engines opens a container engine by its name on the command line.
package engines

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"ralph/images"
	"ralph/sandbox"
	"ralph/sandbox/containerd"
	"ralph/sandbox/docker"
	"ralph/sandbox/kubernetes"
	"ralph/sandbox/runc"
)

// Auto names the first engine that works, of those that need not be asked for by name.
const Auto = "auto"

// Kubernetes names the engine that needs Options.Cluster.
const Kubernetes = "kubernetes"

// Options are what an engine needs besides the environment.
type Options struct {
	// StateDir and CacheDir are ralph's own folders. Both must exist, and be private to the user.
	StateDir, CacheDir string
	// Runtime is what runs the containers, by the engine's name for it. Empty is the engine's default.
	Runtime string
	// Cluster must be set for Kubernetes, so that no cluster is contacted unless the user has chosen it.
	Cluster *kubernetes.Settings
}

type entry struct {
	name string
	auto bool
	open func(context.Context, Options) (sandbox.Engine, error)
}

// table is in the order in which Auto tries the engines.
var table = []entry{
	{"docker", true, openDocker},
	{"runc", true, openRunc},
	{"containerd", false, openContainerd},
	{Kubernetes, false, openKubernetes},
}

// Names lists what Open accepts, starting with Auto.
func Names() []string {
	names := []string{Auto}
	for _, engine := range table {
		names = append(names, engine.name)
	}
	return names
}

// Open connects to an engine. An empty name means Auto.
func Open(ctx context.Context, name string, opts Options) (sandbox.Engine, error) {
	if !filepath.IsAbs(opts.StateDir) || !filepath.IsAbs(opts.CacheDir) {
		return nil, fmt.Errorf("the state folder %q and the cache folder %q must be absolute paths: check HOME, "+
			"XDG_STATE_HOME and XDG_CACHE_HOME",
			opts.StateDir, opts.CacheDir)
	}
	if name == Auto || name == "" {
		return openFirst(ctx, opts)
	}
	for _, engine := range table {
		if engine.name == name {
			return engine.open(ctx, opts)
		}
	}
	return nil, fmt.Errorf("unknown engine %q: choose one of %s", name, strings.Join(Names(), ", "))
}

func openFirst(ctx context.Context, opts Options) (sandbox.Engine, error) {
	var failures []string
	for _, engine := range table {
		if !engine.auto {
			continue
		}
		opened, err := engine.open(ctx, opts)
		if err == nil {
			return opened, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failures = append(failures, err.Error())
	}
	return nil, fmt.Errorf("no container engine works here: %s", strings.Join(failures, "; or, "))
}

func openDocker(ctx context.Context, opts Options) (sandbox.Engine, error) {
	return docker.Options{Store: opts.store(), Shared: []string{opts.StateDir, opts.CacheDir}, Runtime: opts.Runtime}.Open(ctx)
}

func openRunc(ctx context.Context, opts Options) (sandbox.Engine, error) {
	return runc.Open(ctx, opts.StateDir, opts.Runtime, opts.store())
}

func openContainerd(ctx context.Context, opts Options) (sandbox.Engine, error) {
	return containerd.Open(ctx, opts.StateDir, opts.Runtime, opts.store())
}

func openKubernetes(ctx context.Context, opts Options) (sandbox.Engine, error) {
	if opts.Cluster == nil {
		return nil, errors.New("no cluster has been chosen")
	}
	return kubernetes.Open(ctx, *opts.Cluster, opts.Runtime)
}

func (o Options) store() images.Store {
	return images.Store{
		Dir:     filepath.Join(o.CacheDir, "images"),
		Connect: func(ctx context.Context) (images.Daemon, error) { return docker.Connect(ctx) },
	}
}
