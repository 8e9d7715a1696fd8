package oci

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ralph/sandbox"
)

const cgroupRoot = "/sys/fs/cgroup"

// Cgroups says where containers get their cgroups, and what those can limit.
// The zero value is a machine that gives them none.
type Cgroups struct {
	Enforces sandbox.Enforced
	// Systemd means that the runtime must ask the user's systemd for each cgroup.
	Systemd bool

	unified    bool
	countsSwap bool
	// memoryParent is the folder in which the containers' memory cgroups appear.
	memoryParent string
}

// SystemCgroups describes the cgroups of a runtime that runs as root.
func SystemCgroups() Cgroups {
	var filesystem unix.Statfs_t
	if unix.Statfs(cgroupRoot, &filesystem) != nil {
		return Cgroups{}
	}
	if filesystem.Type == unix.CGROUP2_SUPER_MAGIC {
		if filesystem.Flags&unix.ST_RDONLY != 0 {
			return Cgroups{}
		}
		return Cgroups{Enforces: controllers(cgroupRoot), unified: true, countsSwap: true, memoryParent: cgroupRoot}
	}
	return Cgroups{
		Enforces: sandbox.Enforced{
			Memory: onWritableMount("memory/memory.limit_in_bytes"),
			CPUs:   onWritableMount("cpu/cpu.cfs_quota_us"),
			Pids:   onWritableMount("pids/cgroup.procs"),
		},
		countsSwap:   onWritableMount("memory/memory.memsw.limit_in_bytes"),
		memoryParent: filepath.Join(cgroupRoot, "memory"),
	}
}

// UserCgroups describes the cgroups of a rootless runtime. It has some only
// where cgroup v2 and a systemd user session delegate them.
func UserCgroups() Cgroups {
	service := fmt.Sprintf("%s/user.slice/user-%[2]d.slice/user@%[2]d.service", cgroupRoot, os.Geteuid())
	enforces := controllers(service)
	session := os.Getenv("XDG_RUNTIME_DIR")
	if enforces == (sandbox.Enforced{}) || session == "" || unix.Access(filepath.Join(session, "bus"), unix.W_OK) != nil {
		return Cgroups{}
	}
	return Cgroups{
		Enforces: enforces, Systemd: true,
		unified: true, countsSwap: true, memoryParent: filepath.Join(service, "user.slice"),
	}
}

// OutOfMemory reports whether the kernel killed a process of the named
// container for memory. Ask before the container is deleted.
func (c Cgroups) OutOfMemory(name string) bool {
	if !c.Enforces.Memory {
		return false
	}
	if c.Systemd {
		name = "sandbox-" + name + ".scope"
	}
	file := "memory.oom_control"
	if c.unified {
		file = "memory.events"
	}
	counters, _ := os.ReadFile(filepath.Join(c.memoryParent, name, file))
	for line := range strings.Lines(string(counters)) {
		if count, ok := strings.CutPrefix(line, "oom_kill "); ok {
			return strings.TrimSpace(count) != "0"
		}
	}
	return false
}

func (c Cgroups) path(name string) string {
	switch {
	case c.Systemd:
		return "user.slice:sandbox:" + name
	case c.memoryParent != "":
		return "/" + name
	}
	return ""
}

func controllers(cgroup string) sandbox.Enforced {
	list, _ := os.ReadFile(filepath.Join(cgroup, "cgroup.controllers"))
	names := strings.Fields(string(list))
	return sandbox.Enforced{
		Memory: slices.Contains(names, "memory"),
		CPUs:   slices.Contains(names, "cpu"),
		Pids:   slices.Contains(names, "pids"),
	}
}

func onWritableMount(file string) bool {
	var filesystem unix.Statfs_t
	return unix.Statfs(filepath.Join(cgroupRoot, file), &filesystem) == nil && filesystem.Flags&unix.ST_RDONLY == 0
}
