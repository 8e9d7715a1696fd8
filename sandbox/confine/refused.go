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

// multiCall names lead to files that may act as whichever program they are called as.
var multiCall = []string{"sh", "ls", "mise", "volta-shim", "rustup"}

// refusal is a command policy resolved to the files of this file system.
type refusal struct {
	// names get a stub.
	names map[string]bool
	// files are not granted. paths holds their known names, which saves opening those.
	paths map[string]bool
	files map[fileID]bool
	// dirs hold a refused file at some depth, and so cannot be granted whole.
	dirs map[string]bool
}

// findRefused works out which of the installed programs are refused.
type findRefused struct {
	refusal
	programDirs, free []string
	allowed           allowed
	// shared files serve many names, as busybox does. Refusing such a file would take away all its names, so only the stub refuses it.
	shared map[fileID]bool
}

func refuse(rules policy.Commands, dirs, free []string) refusal {
	all := listInstalled(dirs)
	j := findRefused{
		names: map[string]bool{}, paths: map[string]bool{}, files: map[fileID]bool{}, dirs: map[string]bool{},
		programDirs: dirs,
		free:        free,
		allowed:     newAllowed(rules.Allow, all, free),
		shared:      sharedFiles(all),
	}
	for name, entries := range all {
		for _, e := range entries {
			switch {
			case slices.Contains(rules.Deny, name):
				j.deny(e)
			case rules.Allow != nil && !j.allowed.names[name]:
				j.denyUnlisted(e)
			}
		}
	}
	return j.refusal
}

// deny refuses a file whatever other names it has.
func (j findRefused) deny(e entry) {
	info, ok := e.program()
	if !ok {
		return
	}
	j.names[e.name] = true
	if !j.shared[idOf(info)] {
		j.refuseFile(e, info)
	}
}

// denyUnlisted refuses an unlisted file, unless it is an allowed one by another name.
func (j findRefused) denyUnlisted(e entry) {
	info, ok := e.program()
	switch {
	case !ok:
	case !j.allowed.files[idOf(info)]:
		j.refuseFile(e, info)
	case j.shared[idOf(info)] && !j.allowed.names[e.path()]:
		j.names[e.name] = true
	}
}

func (j findRefused) refuseFile(e entry, info fs.FileInfo) {
	j.names[e.name] = true
	path := e.path()
	if e.symlink {
		if j.files[idOf(info)] {
			return
		}
		var err error
		if path, err = filepath.EvalSymlinks(path); err != nil || isFree(path, j.free) {
			return
		}
	}
	j.paths[path], j.files[idOf(info)] = true, true
	j.openUp(filepath.Dir(path))
	if info.Sys().(*syscall.Stat_t).Nlink > 1 {
		for _, dir := range j.programDirs {
			j.openUp(dir)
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
func (e entry) program() (fs.FileInfo, bool) {
	if strings.HasSuffix(e.name, ".so") || strings.Contains(e.name, ".so.") {
		return nil, false
	}
	info, err := os.Stat(e.path())
	return info, err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func sharedFiles(all installed) map[fileID]bool {
	shared := map[fileID]bool{}
	for _, name := range multiCall {
		for _, e := range all[name] {
			if info, ok := e.program(); ok {
				shared[idOf(info)] = true
			}
		}
	}
	return shared
}
