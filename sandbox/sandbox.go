// Package sandbox is the contract between ralph and a container engine: a
// plain-data Spec goes in, and the container's stdio comes out as one stream.
// The engines live in the folders below, and all pass the suite in sandboxtest.
package sandbox

import (
	"context"
	"io"
	"time"
)

// Engine starts containers. It is safe for concurrent use.
//
// Whatever the Spec says, a container has no network interface but a working
// loopback, a read-only root, a seccomp filter, no capabilities and no way to
// gain privileges. Only an Isolator's have a network, which it closes by other
// means. Its command is PID 1, and it can read its own cgroup under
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

// VolumeKeeper is what an engine with Info.KeepsVolumes can also do.
type VolumeKeeper interface {
	// RemoveVolumes deletes an owner's volumes, but for those that keep names.
	// Sweep the owner's containers first. What else the engine keeps for all owners
	// goes too, unless it is in use.
	RemoveVolumes(ctx context.Context, owner string, keep []string) error
}

// UnfitError says that the engine, the image or the kernel lacks something, so that a retry cannot help. It names the remedy. Every other
// error counts as transient.
type UnfitError string

func (e UnfitError) Error() string { return string(e) }

// Container is a running container. Write feeds its stdin, and Read drains its
// stdout. Its stdin closes when the process that started it dies.
type Container interface {
	io.ReadWriter
	// Wait blocks until the command has ended. A non-zero exit is a result. A
	// container that vanished is an error, never an exit of zero. Keep reading
	// meanwhile: a command whose output is not drained may never end.
	Wait(ctx context.Context) (Exit, error)
	// Close kills and removes the container, and unblocks Read and Write. When
	// it returns without an error, none of its processes is left. After an
	// error, another call tries again.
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
	// Remote is set where containers cannot see this machine's files. Such an
	// engine refuses Spec.Mounts, and is the only kind that takes Spec.Volume.
	Remote bool
	// Address tells one remote daemon or cluster from another, by whichever way it is reached.
	Address string
	// KeepsVolumes is set where a named Volume outlives its containers. The
	// engine is then a VolumeKeeper.
	KeepsVolumes bool
	// Arch is the containers' processor, as GOARCH names it. Empty means this machine's.
	Arch string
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
	// Hidden lists host folders and files of which HostImage must show nothing, even
	// where they are on PATH or inside a system directory.
	Hidden []string
	// Arch is the processor to pull for, which the engine fills in. Empty means this machine's.
	Arch string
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
	// Files do the same on a remote engine, which shows them read-only.
	Files []File
}

// File is a small file's absolute path and its content.
type File struct {
	Path string
	Data []byte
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
	Volume Volume
	Limits Limits
	// Lifetime is how long the container can be of use. An engine that has
	// deadlines ends it then, so that a dead host leaves nothing. Zero is for ever.
	Lifetime time.Duration
}

// Volume is disk space beside a remote engine. Its folders start empty, whatever
// the image has there. The container's user can write to them and run programs
// from them, but may not own them.
//
// Where the engine keeps volumes, the containers with the same Owner and Name
// share one, also at the same time. It can vanish between any two of them.
// Elsewhere, and without a Name, it dies with its container.
type Volume struct {
	// Name has letters, digits and hyphens.
	Name    string
	Folders []Folder
}

// Folder shows a part of a Volume. The same part may be shown at several targets.
type Folder struct {
	// Name has lower-case letters only.
	Name, Target string
	ReadOnly     bool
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
