package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ralph/policy"
)

// dispatchers are single files that act as whichever program they are called as.
var dispatchers = []string{"mise", "volta-shim", "rustup"}

// refusal is what the rules come to on this file system.
type refusal struct {
	// names get a stub.
	names map[string]bool
	// files are not granted.
	files map[fileID]bool
	// dirs hold a refused file at some depth, and so cannot be granted whole.
	dirs map[string]bool
}

// judge sorts the installed programs into a refusal.
type judge struct {
	refusal
	programDirs, free []string
	allowed           allowed
	// shared files serve many names, as busybox does. To refuse one of the names
	// must not take away the rest, so there the stub is all that refuses.
	shared map[fileID]bool
}

func refuse(rules policy.Commands, dirs, free []string) refusal {
	j := judge{
		refusal:     refusal{names: map[string]bool{}, files: map[fileID]bool{}, dirs: map[string]bool{}},
		programDirs: dirs,
		free:        free,
		allowed:     newAllowed(rules.Allow, dirs, free),
		shared:      sharedFiles(dirs),
	}
	for _, dir := range dirs {
		entries, _ := list(dir) // A folder that cannot be listed offers no program.
		for _, entry := range entries {
			switch name := entry.Name(); {
			case slices.Contains(rules.Deny, name):
				j.deny(dir, entry)
			case rules.Allow != nil && !j.allowed.names[name]:
				j.leaveOut(dir, entry)
			}
		}
	}
	return j.refusal
}

// deny refuses a file whatever other names it has.
func (j judge) deny(dir string, entry fs.DirEntry) {
	info, ok := program(dir, entry)
	if !ok {
		return
	}
	j.names[entry.Name()] = true
	if !j.shared[idOf(info)] {
		j.refuseFile(dir, entry, info)
	}
}

// leaveOut refuses an unlisted file, unless it is an allowed one by another name.
func (j judge) leaveOut(dir string, entry fs.DirEntry) {
	info, ok := program(dir, entry)
	switch {
	case !ok:
	case !j.allowed.files[idOf(info)]:
		j.refuseFile(dir, entry, info)
	case j.shared[idOf(info)] && !j.allowed.names[dir+"/"+entry.Name()]:
		j.names[entry.Name()] = true
	}
}

func (j judge) refuseFile(dir string, entry fs.DirEntry, info fs.FileInfo) {
	j.names[entry.Name()] = true
	if entry.Type()&fs.ModeSymlink != 0 && !j.files[idOf(info)] {
		real, err := filepath.EvalSymlinks(dir + "/" + entry.Name())
		if err != nil || isFree(real, j.free) {
			return
		}
		dir = filepath.Dir(real)
	}
	j.files[idOf(info)] = true
	j.openUp(dir)
	if info.Sys().(*syscall.Stat_t).Nlink > 1 {
		for _, other := range j.programDirs {
			j.openUp(other)
		}
	}
}

func (r refusal) openUp(dir string) {
	for ; !r.dirs[dir]; dir = filepath.Dir(dir) {
		r.dirs[dir] = true
	}
}

// program follows an entry to an executable file. The dynamic loader has a name
// in /usr/bin, but every other program needs it.
func program(dir string, entry fs.DirEntry) (fs.FileInfo, bool) {
	if name := entry.Name(); strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.") {
		return nil, false
	}
	info, err := os.Stat(dir + "/" + entry.Name())
	return info, err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func sharedFiles(dirs []string) map[fileID]bool {
	shared := map[fileID]bool{}
	for _, dir := range dirs {
		for _, name := range append([]string{"sh", "ls"}, dispatchers...) {
			if info, err := os.Stat(dir + "/" + name); err == nil {
				shared[idOf(info)] = true
			}
		}
	}
	return shared
}
