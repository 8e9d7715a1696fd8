package oci

import (
	"fmt"

	"github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// version is the oldest that has every field used here, so that old runtimes accept it.
const version = "1.0.2"

const cpuPeriod = 100_000 // microseconds

// Build translates a Spec whose Image.Ref is a folder, for the container called name.
func Build(spec sandbox.Spec, name string, info sandbox.Info, cgroups Cgroups) (*specs.Spec, error) {
	if err := launch.Check(spec); err != nil {
		return nil, err
	}
	mounts, err := buildMounts(spec, info, cgroups)
	if err != nil {
		return nil, err
	}
	limits := launch.Enforceable(spec.Limits, info.Enforces)
	config := &specs.Spec{
		Version:  version,
		Hostname: launch.Hostname,
		Root:     &specs.Root{Path: spec.Image.Ref, Readonly: true},
		Mounts:   mounts,
		Process: &specs.Process{
			Args:            spec.Command,
			Env:             launch.Env(spec),
			Cwd:             "/",
			User:            specs.User{UID: uint32(info.User.UID), GID: uint32(info.User.GID), Umask: new(uint32(0o022))},
			Capabilities:    &specs.LinuxCapabilities{},
			NoNewPrivileges: true,
			Rlimits:         rlimits(limits, cgroups),
		},
		Linux: &specs.Linux{
			Namespaces:  namespaces(info, cgroups),
			CgroupsPath: cgroups.path(name),
			Resources:   resources(limits, info, cgroups),
			MaskedPaths: []string{
				"/proc/acpi", "/proc/asound", "/proc/interrupts", "/proc/kcore", "/proc/keys", "/proc/latency_stats",
				"/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/sys/devices/virtual/powercap", "/sys/firmware",
			},
			ReadonlyPaths: []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"},
		},
	}
	if info.Rootless {
		config.Linux.UIDMappings = mapping(info.User.UID, info.HostUser.UID)
		config.Linux.GIDMappings = mapping(info.User.GID, info.HostUser.GID)
	}
	if config.Linux.Seccomp, err = seccomp.GetDefaultProfile(config); err != nil {
		return nil, fmt.Errorf("build the seccomp filter: %w", err)
	}
	// The runtime compiles the filter at every start, once for each architecture.
	// Without a list it covers the native one, and refuses the others' calls.
	config.Linux.Seccomp.Architectures = nil
	return config, nil
}

func namespaces(info sandbox.Info, cgroups Cgroups) []specs.LinuxNamespace {
	list := []specs.LinuxNamespace{
		{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.NetworkNamespace},
		{Type: specs.IPCNamespace}, {Type: specs.UTSNamespace},
	}
	if cgroups.unified {
		list = append(list, specs.LinuxNamespace{Type: specs.CgroupNamespace})
	}
	if info.Rootless {
		list = append(list, specs.LinuxNamespace{Type: specs.UserNamespace})
	}
	return list
}

func mapping(inside, host int) []specs.LinuxIDMapping {
	return []specs.LinuxIDMapping{{ContainerID: uint32(inside), HostID: uint32(host), Size: 1}}
}

func resources(limits sandbox.Limits, info sandbox.Info, cgroups Cgroups) *specs.LinuxResources {
	limits = launch.Enforceable(limits, cgroups.Enforces)
	var all specs.LinuxResources
	if !info.Rootless {
		// The runtime adds the harmless devices, such as /dev/null, by itself.
		all.Devices = []specs.LinuxDeviceCgroup{{Allow: false, Access: "rwm"}}
	}
	if limits.Memory > 0 {
		all.Memory = &specs.LinuxMemory{Limit: &limits.Memory}
		if cgroups.countsSwap {
			all.Memory.Swap = &limits.Memory // memory and swap together
		} else {
			all.Memory.Swappiness = new(uint64(0))
		}
	}
	if limits.CPUs > 0 {
		const smallestQuota = 1000
		all.CPU = &specs.LinuxCPU{
			Quota:  new(max(int64(limits.CPUs*cpuPeriod), smallestQuota)),
			Period: new(uint64(cpuPeriod)),
		}
	}
	if limits.Pids > 0 {
		all.Pids = &specs.LinuxPids{Limit: &limits.Pids}
	}
	return &all
}

func rlimits(limits sandbox.Limits, cgroups Cgroups) []specs.POSIXRlimit {
	// A core dump would go to the host's crash handler, or into the worktree.
	list := []specs.POSIXRlimit{{Type: "RLIMIT_CORE"}}
	if limits.FileSize > 0 {
		list = append(list, rlimit("RLIMIT_FSIZE", unix.RLIMIT_FSIZE, limits.FileSize))
	}
	if limits.Pids > 0 && !cgroups.Enforces.Pids {
		list = append(list, rlimit("RLIMIT_NPROC", unix.RLIMIT_NPROC, limits.Pids))
	}
	return list
}

// rlimit stays within the caller's own limit, which a rootless runtime cannot raise.
func rlimit(name string, resource int, wanted int64) specs.POSIXRlimit {
	value := uint64(wanted)
	var own unix.Rlimit
	if unix.Getrlimit(resource, &own) == nil {
		value = min(value, own.Max)
	}
	return specs.POSIXRlimit{Type: name, Soft: value, Hard: value}
}
