// Package sandbox is the contract between ralph and a container engine: a
// plain-data Spec goes in, and the container's stdio comes out as one stream.
// The engines live in the folders below, and all pass the suite in sandboxtest.
package sandbox

import (
	"context"
	"io"
)

// Engine starts containers. It is safe for concurrent use.
//
// Whatever the Spec says, a container has no network interface but a working
// loopback, a read-only root, a seccomp filter, no capabilities and no way to
// gain privileges. Its command is PID 1, and it can read its own cgroup under
// /sys/fs/cgroup wherever the engine limits memory.
type Engine interface {
	// Info describes the engine as it was found when it was opened.
	Info() Info
	// Prepare makes an image ready to start, and is quick when it already is.
	Prepare(ctx context.Context, request ImageRequest) (Image, error)
	// Start runs a container. The context bounds the start, not the container's life.
	Start(ctx context.Context, spec Spec) (Container, error)
	// Sweep removes every container of an owner, also those of a dead process.
	Sweep(ctx context.Context, owner string) error
	// Close releases the connection to the engine.
	Close() error
}

// Container is a running container. Write feeds its stdin, and Read drains its
// stdout. Its stdin closes when the process that started it dies.
type Container interface {
	io.ReadWriter
	// Wait blocks until the command has ended. A non-zero exit is a result. A
	// container that vanished is an error, never an exit of zero. Keep reading
	// meanwhile: a command whose output is not drained may never end.
	Wait(ctx context.Context) (Exit, error)
	// Close kills and removes the container, and unblocks Read and Write. When
	// it returns without an error, none of its processes is left.
	Close() error
}

// Exit is how a container's command ended.
type Exit struct {
	Code        int
	OutOfMemory bool
	// Stderr is the end of what the command wrote there.
	Stderr string
}

// Info is what a caller must know of an engine to write a Spec for it.
type Info struct {
	// Name is the engine's name on the command line, and Version is for people.
	Name, Version string
	Rootless      bool
	// User is who the command is inside a container.
	User User
	// HostUser is the same user as the host sees it: writable mounts must belong to it.
	HostUser User
	// Enforces says which of the Limits take effect. The others are left out.
	Enforces Enforced
	// ServesHost says whether HostImage works. It does not where containers
	// run in a virtual machine, as on macOS.
	ServesHost bool
}

// User is a numeric identity.
type User struct{ UID, GID int }

// Home is the home folder that /etc/passwd gives a container's user.
const Home = "/home/sandbox"

// Enforced has one answer for each field of Limits that an engine may lack.
type Enforced struct{ Memory, CPUs, Pids bool }

// HostImage names the image that is a read-only view of this machine's programs.
const HostImage = "host"

// ImageRequest asks for an image by name.
type ImageRequest struct {
	// Name is HostImage or an OCI image reference.
	Name string
	// Hidden lists host folders of which HostImage must show nothing, even
	// where they are on PATH or inside a system directory.
	Hidden []string
	// Progress is told of slow steps, such as a pull. It may be nil.
	Progress func(message string)
}

// Image is a root filesystem that the engine which prepared it can start.
type Image struct {
	// Name is the name that was asked for, and Ref is the engine's own handle.
	Name, Ref string
	// Digest changes when the image's content does.
	Digest string
	// Env is the environment that the image's programs need, PATH included.
	Env []string
	// Mounts complete the root filesystem. The engine adds them to each container.
	Mounts []Mount
}

// Spec is everything that differs from one container to another.
type Spec struct {
	// Owner groups containers for Sweep: letters, digits and hyphens.
	Owner string
	Image Image
	// Command replaces the image's entry point, and starts in "/".
	Command []string
	// Env is added to the image's, as NAME=value. The last value of a name wins.
	Env []string
	// Mounts and Tmpfs may come in any order. Each replaces a mount of the
	// image that has the same target.
	Mounts []Mount
	Tmpfs  []Tmpfs
	Limits Limits
}

// Mount shows a host file or folder in the container. Target need not exist in
// the image, and may lie inside another mount or a Tmpfs. Inside a read-only
// mount it must exist already.
type Mount struct {
	Source, Target string
	Writable       bool
}

// Tmpfs is an empty folder in memory that the container's user can write to
// and run programs from.
type Tmpfs struct {
	Target string
	// Size is in bytes. Zero leaves the kernel's default.
	Size int64
}

// Limits caps a container's resources. Zero means no limit.
type Limits struct {
	// Memory is in bytes, with no swap on top.
	Memory int64
	CPUs   float64
	Pids   int64
	// FileSize is the largest file that a process may write, in bytes.
	FileSize int64
}
