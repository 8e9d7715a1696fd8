package docker

import (
	"fmt"
	"runtime"
	"strings"

	dockerapi "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"
	"golang.org/x/sys/unix"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// translate turns a Spec into the request that creates its container.
func (e *engine) translate(spec sandbox.Spec) (client.ContainerCreateOptions, error) {
	mounts, err := e.mounts(spec)
	if err != nil {
		return client.ContainerCreateOptions{}, err
	}
	name := launch.NewName(spec.Owner)
	config := &dockerapi.Config{
		Image:       spec.Image.Ref,
		Entrypoint:  spec.Command,
		Env:         launch.Env(spec),
		WorkingDir:  "/",
		User:        fmt.Sprintf("%d:%d", e.info.User.UID, e.info.User.GID),
		Hostname:    launch.Hostname,
		Labels:      map[string]string{launch.OwnerLabel: spec.Owner},
		Healthcheck: &dockerapi.HealthConfig{Test: []string{"NONE"}},
		// StdinOnce closes stdin when the attached client goes, however it dies.
		OpenStdin: true, StdinOnce: true,
		AttachStdin: true, AttachStdout: true, AttachStderr: true,
		// The network mode "none" alone still costs the daemon 100 ms of set-up.
		// It writes an /etc/hosts, though, which a remote daemon cannot be given.
		NetworkDisabled: !e.info.Remote,
	}
	host := &dockerapi.HostConfig{
		Runtime:        e.Runtime,
		NetworkMode:    "none",
		IpcMode:        dockerapi.IPCModePrivate,
		ReadonlyRootfs: true,
		CapDrop:        []string{"ALL"},
		SecurityOpt:    []string{"no-new-privileges"},
		Init:           new(false),
		// The stream is not a log: keeping it would be slow, and would put it on disk.
		LogConfig: dockerapi.LogConfig{Type: "none"},
		Resources: e.resources(launch.Enforceable(spec.Limits, e.info.Enforces)),
		Tmpfs:     map[string]string{},
	}
	if e.info.Remote {
		host.ExtraHosts = []string{launch.Hostname + ":127.0.0.1"}
		host.Mounts = volumeMounts(spec, name)
	} else if !e.info.Rootless {
		// A daemon that remaps users would lock ours out of its own files.
		host.UsernsMode = "host"
	}
	if e.traits.cgroupV2 {
		host.CgroupnsMode = dockerapi.CgroupnsModePrivate
	}
	if e.traits.selinux {
		// The alternative is to relabel the host's own directories.
		host.SecurityOpt = append(host.SecurityOpt, "label=disable")
	}
	for _, m := range mounts {
		switch {
		case m.IsTmpfs():
			host.Tmpfs[m.Target] = e.tmpfsOptions(m)
		case e.traits.podman && strings.Contains(m.Source+m.Target, ","):
			// Podman splits a mount at commas, and a bind at colons.
			host.Binds = append(host.Binds, bind(m))
		default:
			host.Mounts = append(host.Mounts, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: !m.Writable})
		}
	}
	return client.ContainerCreateOptions{Name: name, Config: config, HostConfig: host}, nil
}

// mounts checks a Spec, and returns all that it mounts but volumes.
func (e *engine) mounts(spec sandbox.Spec) (mounts []launch.Mount, err error) {
	if !e.info.Remote {
		if err := launch.Check(spec); err != nil {
			return nil, err
		}
		return launch.Mounts(spec)
	}
	for _, tmpfs := range spec.Tmpfs {
		mounts = append(mounts, launch.Mount{Target: tmpfs.Target, Writable: true, Size: tmpfs.Size})
	}
	return mounts, launch.CheckRemote(spec)
}

func bind(m launch.Mount) string {
	if m.Writable {
		return m.Source + ":" + m.Target
	}
	return m.Source + ":" + m.Target + ":ro"
}

// tmpfsOptions names an owner because runc 1.1 replaces the mode with that of the mount point.
func (e *engine) tmpfsOptions(m launch.Mount) string {
	options := strings.Join(m.TmpfsOptions(), ",")
	if e.traits.podman {
		return options + ",U,notmpcopyup"
	}
	return fmt.Sprintf("%s,uid=%d,gid=%d", options, e.info.User.UID, e.info.User.GID)
}

func (e *engine) resources(limits sandbox.Limits) dockerapi.Resources {
	resources := dockerapi.Resources{
		Memory:     limits.Memory,
		MemorySwap: limits.Memory, // memory and swap together
		// Docker refuses more CPUs than the machine has.
		NanoCPUs: int64(min(limits.CPUs, float64(e.traits.cpus)) * 1e9),
		// A core dump would go to the host's crash handler, or into the worktree.
		Ulimits: []*dockerapi.Ulimit{{Name: "core"}},
	}
	if limits.Pids > 0 {
		resources.PidsLimit = &limits.Pids
	}
	if limits.FileSize > 0 {
		resources.Ulimits = append(resources.Ulimits, &dockerapi.Ulimit{Name: "fsize", Soft: limits.FileSize, Hard: limits.FileSize})
	}
	if e.traits.podman && runtime.GOOS == "linux" && !isElsewhere(e.daemon.host) {
		// Podman's own defaults can be more than it is allowed to set.
		resources.Ulimits = append(resources.Ulimits,
			ownLimit("nofile", unix.RLIMIT_NOFILE, 1<<20), ownLimit("nproc", unix.RLIMIT_NPROC, 1<<15))
	}
	return resources
}

// ownLimit returns this process's hard limit, up to a ceiling.
func ownLimit(name string, resource int, ceiling uint64) *dockerapi.Ulimit {
	own := unix.Rlimit{Max: ceiling}
	_ = unix.Getrlimit(resource, &own)
	value := int64(min(own.Max, ceiling))
	return &dockerapi.Ulimit{Name: name, Soft: value, Hard: value}
}
