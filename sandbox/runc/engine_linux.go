package runc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ralph/images"
	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
	"ralph/sandbox/oci"
)

type engine struct {
	info    sandbox.Info
	cgroups oci.Cgroups
	runtime runtime
	store   images.Store
	// bundles has a folder for each container that has not been removed.
	bundles string
}

// Open finds the runtime, which is runc or crun, or either if wanted is empty.
// It keeps its record of containers under stateDir.
func Open(ctx context.Context, stateDir, wanted string, store images.Store) (sandbox.Engine, error) {
	e := &engine{
		info:    sandbox.Info{Name: "runc", Rootless: os.Geteuid() != 0, ServesHost: true},
		store:   store,
		bundles: filepath.Join(stateDir, "runc", "bundles"),
	}
	e.info.User, e.info.HostUser = launch.Users(e.info.Rootless)
	if e.info.Rootless {
		if err := checkUserNamespaces(); err != nil {
			return nil, err
		}
		e.cgroups = oci.UserCgroups()
	} else {
		e.cgroups = oci.SystemCgroups()
	}
	var err error
	if e.runtime, err = findRuntime(ctx, wanted, filepath.Join(stateDir, "runc", "state"), e.cgroups); err != nil {
		return nil, err
	}
	e.info.Version, e.info.Enforces = e.runtime.version, e.cgroups.Enforces
	// crun sets RLIMIT_NPROC outside the user namespace, where all of the user's processes count.
	if e.info.Rootless && strings.HasPrefix(e.runtime.version, "runc ") && countsProcessesPerNamespace() {
		e.info.Enforces.Pids = true
	}
	if err := os.MkdirAll(e.bundles, 0o700); err != nil {
		return nil, fmt.Errorf("make the folder for containers: %w", err)
	}
	return e, nil
}

func (e *engine) Info() sandbox.Info { return e.info }

func (e *engine) Prepare(ctx context.Context, request sandbox.ImageRequest) (sandbox.Image, error) {
	return e.store.Folder(ctx, request, e.info.User)
}

func (e *engine) Sweep(ctx context.Context, owner string) error {
	if err := launch.CheckOwner(owner); err != nil {
		return err
	}
	entries, err := os.ReadDir(e.bundles)
	if err != nil {
		return fmt.Errorf("list containers: %w", err)
	}
	var failures []error
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), launch.NamePrefix(owner)) {
			failures = append(failures, e.remove(ctx, entry.Name()))
		}
	}
	return errors.Join(failures...)
}

// remove drops the bundle last, so that a later Sweep finds what could not be removed.
func (e *engine) remove(ctx context.Context, name string) error {
	if err := e.runtime.delete(ctx, name); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(e.bundles, name))
}

func (e *engine) Close() error { return nil }
