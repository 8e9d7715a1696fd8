// Package docker is the engine that talks to a Docker daemon, or to Podman
// through its Docker-compatible socket.
package docker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"ralph/images"
	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// Options are the settings of the engine.
type Options struct {
	Store images.Store
	// Shared lists the folders that containers would mount from. A daemon that cannot see them all is remote.
	Shared []string
	// Runtime names one of the daemon's OCI runtimes. Empty is its default.
	Runtime string
}

type engine struct {
	Options
	daemon *Daemon
	info   sandbox.Info
	traits traits

	// derived has the names of the images that deriveImage has put on the daemon. derivedMu is held while it does so.
	derivedMu sync.Mutex
	derived   map[string]bool
}

// traits are the ways in which daemons differ that a container's settings must allow for.
type traits struct {
	podman, selinux, cgroupV2 bool
	cpus                      int
}

// Open connects to the daemon, and checks that it can confine a container.
func (o Options) Open(ctx context.Context) (sandbox.Engine, error) {
	daemon, err := Connect(ctx)
	if err != nil {
		return nil, err
	}
	e := &engine{Options: o, daemon: daemon, derived: map[string]bool{}}
	if err := e.describe(ctx); err != nil {
		return nil, errors.Join(err, daemon.Close())
	}
	return e, nil
}

func (e *engine) describe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	result, err := e.daemon.api.Info(ctx, client.InfoOptions{})
	if err != nil {
		return fmt.Errorf("the Docker daemon at %s does not describe itself, so restart it: %w", e.daemon.host, err)
	}
	found := result.Info
	if found.OSType != "linux" {
		return fmt.Errorf("the Docker daemon at %s runs %s containers: switch it to Linux containers", e.daemon.host, found.OSType)
	}
	if !hasSecurity(found, "name=seccomp") || hasSecurity(found, "name=seccomp,profile=unconfined") {
		return fmt.Errorf("the Docker daemon at %s has seccomp switched off: switch it on, or use --engine runc", e.daemon.host)
	}
	if err := e.checkRuntime(found); err != nil {
		return err
	}
	remote := !e.daemon.seesHostFiles(ctx, e.Shared, found)
	e.traits = traits{
		podman:   e.daemon.podman,
		selinux:  hasSecurity(found, "name=selinux"),
		cgroupV2: found.CgroupVersion == "2",
		cpus:     found.NCPU,
	}
	e.info = sandbox.Info{
		Name:       "docker",
		Version:    "Docker " + found.ServerVersion,
		Rootless:   hasSecurity(found, "name=rootless"),
		ServesHost: !remote && runtime.GOOS == "linux" && found.OperatingSystem != "Docker Desktop" && sameName(found),
	}
	if e.traits.podman {
		e.info.Version = "Podman " + found.ServerVersion
	}
	e.info.User, e.info.HostUser = launch.Users(e.info.Rootless)
	if remote {
		e.info.Version += " (remote)"
		e.info.Remote, e.info.KeepsVolumes, e.info.Address, e.info.Arch = true, true, found.ID, launch.GoArch(found.Architecture)
		if e.traits.podman || found.ID == "" { // Podman makes up an id each time.
			e.info.Address = e.daemon.host
		}
		if e.info.HostUser = launch.RemoteUser; !e.info.Rootless {
			e.info.User = launch.RemoteUser
		}
	}
	// A rootless daemon accepts limits and ignores them, unless systemd delegates cgroups to it.
	if !e.info.Rootless || e.traits.cgroupV2 && found.CgroupDriver == "systemd" {
		e.info.Enforces = sandbox.Enforced{Memory: found.MemoryLimit, CPUs: found.CPUCfsQuota, Pids: found.PidsLimit}
	}
	return nil
}

// checkRuntime refuses a runtime that containers would not get.
func (e *engine) checkRuntime(found system.Info) error {
	_, listed := found.Runtimes[e.Runtime]
	switch {
	case e.Runtime == "" || e.Runtime == found.DefaultRuntime:
		return nil
	case e.daemon.podman:
		return sandbox.UnfitError(fmt.Sprintf("sandbox.runtime is %q, but Podman's socket gives every container %s: "+
			"set `runtime` in its containers.conf", e.Runtime, found.DefaultRuntime))
	case listed || strings.HasPrefix(e.Runtime, "io.containerd."): // Docker finds a shim on its PATH, and lists none.
		return nil
	}
	return sandbox.UnfitError(fmt.Sprintf("sandbox.runtime is %q, but the Docker daemon at %s has only %s: "+
		"register it under `runtimes` in daemon.json",
		e.Runtime, e.daemon.host, strings.Join(slices.Sorted(maps.Keys(found.Runtimes)), ", ")))
}

func hasSecurity(info system.Info, prefix string) bool {
	return slices.ContainsFunc(info.SecurityOptions, func(option string) bool { return strings.HasPrefix(option, prefix) })
}

func (e *engine) Info() sandbox.Info { return e.info }

func (e *engine) Sweep(ctx context.Context, owner string) error {
	if err := launch.CheckOwner(owner); err != nil {
		return err
	}
	list, err := e.daemon.api.ContainerList(ctx, client.ContainerListOptions{
		All:     true,
		Filters: client.Filters{}.Add("label", launch.OwnerLabel+"="+owner),
	})
	if err != nil {
		return fmt.Errorf("list containers: %w", err)
	}
	var failures []error
	for _, item := range list.Items {
		failures = append(failures, e.daemon.remove(ctx, item.ID))
	}
	if e.info.Remote {
		failures = append(failures, e.daemon.removeVolumes(ctx, launch.NamePrefix(owner)+transient, nil))
	}
	return errors.Join(failures...)
}

func (e *engine) Close() error { return e.daemon.Close() }
