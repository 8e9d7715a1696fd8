// Package docker is the engine that talks to a Docker daemon, or to Podman
// through its Docker-compatible socket.
package docker

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"ralph/images"
	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

type engine struct {
	daemon *Daemon
	store  images.Store
	info   sandbox.Info
	traits traits
}

// traits are the ways in which daemons differ that a container's settings must allow for.
type traits struct {
	podman, selinux, cgroupV2 bool
	cpus                      int
}

// Open connects to the daemon, and checks that it can confine a container.
func Open(ctx context.Context, store images.Store) (sandbox.Engine, error) {
	daemon, err := Connect(ctx)
	if err != nil {
		return nil, err
	}
	e := &engine{daemon: daemon, store: store}
	if err := e.describe(ctx); err != nil {
		return nil, errors.Join(err, daemon.Close())
	}
	return e, nil
}

func (e *engine) describe(ctx context.Context) error {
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
		ServesHost: runtime.GOOS == "linux" && found.OperatingSystem != "Docker Desktop",
	}
	if e.traits.podman {
		e.info.Version = "Podman " + found.ServerVersion
	}
	e.info.User, e.info.HostUser = launch.Users(e.info.Rootless)
	// A rootless daemon accepts limits and ignores them, unless systemd delegates cgroups to it.
	if !e.info.Rootless || e.traits.cgroupV2 && found.CgroupDriver == "systemd" {
		e.info.Enforces = sandbox.Enforced{Memory: found.MemoryLimit, CPUs: found.CPUCfsQuota, Pids: found.PidsLimit}
	}
	return nil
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
	return errors.Join(failures...)
}

func (e *engine) Close() error { return e.daemon.Close() }
