package oci

import (
	"fmt"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

func buildMounts(spec sandbox.Spec, info sandbox.Info, cgroups Cgroups) ([]specs.Mount, error) {
	wanted, err := launch.Mounts(spec)
	if err != nil {
		return nil, err
	}
	mounts := []specs.Mount{
		virtual("proc", "/proc", "nosuid", "nodev", "noexec"),
		virtual("tmpfs", "/dev", "nosuid", "noexec", "mode=755", "size=64k"),
		virtual("devpts", "/dev/pts", "nosuid", "noexec", "newinstance", "ptmxmode=0666", "mode=0620"),
		virtual("tmpfs", "/dev/shm", "nosuid", "nodev", "noexec", "mode=1777", "size=64m"),
		virtual("sysfs", "/sys", "nosuid", "nodev", "noexec", "ro"),
	}
	if cgroups.Enforces != (sandbox.Enforced{}) {
		mounts = append(mounts, virtual("cgroup", cgroupRoot, "nosuid", "nodev", "noexec", "ro"))
	}
	for _, mount := range wanted {
		if !mount.IsTmpfs() {
			mounts = append(mounts, bind(mount.Mount))
			continue
		}
		// The mode alone is not enough: runc 1.1 replaces it with that of the mount point.
		options := append(mount.TmpfsOptions(), fmt.Sprintf("uid=%d", info.User.UID), fmt.Sprintf("gid=%d", info.User.GID))
		mounts = append(mounts, virtual("tmpfs", mount.Target, options...))
	}
	return mounts, nil
}

func virtual(filesystem, target string, options ...string) specs.Mount {
	return specs.Mount{Type: filesystem, Source: filesystem, Destination: target, Options: options}
}

func bind(mount sandbox.Mount) specs.Mount {
	options := []string{"rbind", "rprivate", "nosuid", "nodev"}
	if !mount.Writable {
		options = append(options, "ro")
	}
	// In a user namespace the kernel refuses a bind that would drop a restriction.
	var filesystem unix.Statfs_t
	if unix.Statfs(mount.Source, &filesystem) == nil && filesystem.Flags&unix.ST_NOEXEC != 0 {
		options = append(options, "noexec")
	}
	return specs.Mount{Type: "bind", Source: mount.Source, Destination: mount.Target, Options: options}
}
