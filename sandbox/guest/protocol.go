// Package guest is the one stream between the host and a container: the
// protocol, and the host's end of it. The other end is package pid1.
//
// The container's stdio carries a yamux session. Each stream that the host
// opens is one call: a Request, then the command's stdin, answered by frames of
// output and one Reply. Each stream that the guest opens is a connection to one
// of its loopback ports, and starts with that port's number.
package guest

import (
	"time"

	"ralph/policy"
	"ralph/sandbox"
)

// The places that a container has besides its image.
const (
	Workspace = "/workspace"
	// Cache holds the package and build caches. It belongs to one worktree, and outlives the container.
	Cache = "/cache"
	Home  = "/home/sandbox"
	Temp  = "/tmp"
	// BinDir holds the guest itself.
	BinDir = "/.ralph/bin"
	// GitDir holds the guest's own index between containers.
	GitDir = "/.ralph/git"
	// StoreDir shows the store's "objects" and "lfs" folders, read-only. On a remote engine it shows the copy of them that is in
	// PersistentDir.
	StoreDir = "/.ralph/store"
	// SeedDir shows, read-only, the worktrees in which only setup has run.
	SeedDir = "/.ralph/seeds"
	// PersistentDir is the folder of a remote worktree's volume that holds what need not be sent again: the guest's program and the
	// copy of the store. Commands can write there, so nothing in it is used unchecked.
	PersistentDir = "/.ralph/kept"
	// ProgramPrefix starts the names of the guest's own files in PersistentDir.
	ProgramPrefix = "guest-"
	// RunDir is the guest's scratch folder.
	RunDir = "/.ralph/run"
)

// Arg is the argument that makes the ralph binary act as the guest.
const Arg = "__guest"

// Call names what a Request asks for.
type Call int

// The calls. Each is explained on the Client method of the same name.
const (
	CallHello Call = iota + 1
	CallCheckout
	CallRun
	CallStop
	CallCPU
	CallGrowth
	CallSnapshot
	CallCheckpoint
	CallRollback
	CallReset
	CallInstalled
	CallReadFile
	CallKillServices
	CallDropOutputs
	CallModified
	CallInspect
	CallAddPack
	CallAddLFS
	CallResetVolume
	CallExport
	CallFree
	CallImport
)

// Request is a call and the arguments that it uses.
type Request struct {
	Call     Call
	Hello    Hello
	Checkout Checkout
	Command  Command
	// Path is a file to read, a folder to export or import, or the name of a seed.
	Path string
	// CacheOnly leaves a seed's workspace out.
	CacheOnly bool
	// Restore has a snapshot first put back the tracked files that are missing.
	Restore bool
	// ID is the new id of a volume that is reset.
	ID string
	// Clear first empties the volume's copy of the store.
	Clear bool
	// Since is when setup last ended in this worktree.
	Since time.Time
}

// Hello prepares a container while it waits for its job.
type Hello struct {
	// Ports are the loopback ports whose connections go to the host.
	Ports []uint16
	// Files are put in place by absolute path, once for all of the container's commands.
	Files []File
	// Rules are those that the job is expected to use.
	Rules Rules
	// SilenceTimeout is set only on a remote engine. The guest exits when it has heard nothing from the host for that long.
	SilenceTimeout time.Duration
	// FileSize is sandbox.Limits.FileSize, which the guest applies itself on a remote engine. If the engine applied it, the
	// container's shell might not be able to write the guest's own program.
	FileSize int64
}

// Rules says which programs a command finds, and which it may run.
type Rules struct {
	// Path is the command's PATH. The guest finds git on the image's own.
	Path     string
	Commands policy.Commands
}

// Checkout describes the wanted content of the workspace.
type Checkout struct {
	Tree string
	// Have is the tree that the workspace is known to hold, which saves looking
	// at every file. Empty means unknown.
	Have string
	// KeepUntracked leaves even the untracked files that git does not ignore.
	KeepUntracked bool
	// Head and Branch are what the workspace's throwaway .git points at.
	Head, Branch string
	// Name and Email let a command commit there.
	Name, Email string
	// Shallow is the content of the store's "shallow" file.
	Shallow []byte
	// Exclude lists further gitignore patterns.
	Exclude []string
	// Modules are submodules to fill, outer ones first.
	Modules []Module
	// Installed is when setup last ended in this worktree. Untracked files in a submodule that are older than this were made by
	// setup, and do not count as edits.
	Installed time.Time
	// LFS turns on git-lfs.
	LFS bool
	// Files are untracked files to put in place.
	Files []File
}

// Module is a submodule and the commit that it is at.
type Module struct{ Path, Commit string }

// Snapshot is what a workspace holds.
type Snapshot struct {
	Tree string
	// Modules has the submodules whose files were edited.
	Modules []EditedModule
	// Missing counts the tracked files that had to be put back, and Restored names the first of them.
	Missing  int
	Restored []string
}

// EditedModule is a submodule, and the tree that its folder now holds.
type EditedModule struct{ Path, Tree string }

// File is a path and its content.
type File struct {
	Path       string
	Data       []byte
	Executable bool
	// Link, if it is set, makes the file a symlink to that target. Its folder must exist, and the path must be free.
	Link string
}

// Command is a program to run in the workspace.
type Command struct {
	// ID numbers a container's commands from 1. It lets a Stop that overtakes its Run still take effect.
	ID   int
	Args []string
	// Env is added to the container's own, as NAME=value.
	Env   []string
	Rules Rules
	// Files are settings to put in place first, by absolute path.
	Files []File
	// Empty is a folder to empty first, if any.
	Empty string
	// Service is set for a program that keeps running in the background while later commands run.
	Service *Service
}

// Service says how to tell that a background program is ready.
type Service struct {
	// The service is ready when Port takes connections and the HTTP path Health answers there. Each check is skipped if its field
	// is zero.
	Port    int
	Health  string
	Timeout time.Duration
	// Log is the file for its output.
	Log string
}

// Exit is how a command ended.
type Exit struct {
	// Code is 128 plus the signal's number for a command that was killed.
	Code int
	// NotStarted says why the program could not be started.
	NotStarted string
	// OutOfMemory is set if the kernel killed any of the command's processes for memory.
	OutOfMemory bool
	// Denied lists the refused programs that the command tried to run.
	Denied []string
}

// UnfitError says that the image or the kernel lacks something which ralph needs. Trying again cannot help.
type UnfitError = sandbox.UnfitError

// ContentError is a failure caused by the files in the workspace, and not by the container or the machine.
type ContentError string

func (e ContentError) Error() string { return string(e) }

// Reply ends a call, with the results that the call has.
type Reply struct {
	Err string
	// Unfit is set if Err is an UnfitError, and Content if it is a ContentError.
	Unfit, Content bool
	Exit           Exit
	Snapshot       Snapshot
	// Unconfined is set when the kernel cannot enforce command rules.
	Unconfined bool
	// Damaged is set when something that setup installed is gone.
	Damaged    bool
	VolumeInfo VolumeInfo
	CPU        time.Duration
	Bytes      int64
	Paths      []string
	// Now is the container's clock, which dates its files and may differ from the host's.
	Now time.Time
}
