package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// usualDirs hold programs whether or not they are on PATH.
var usualDirs = []string{
	"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/games",
	"/usr/lib/*/bin", "/usr/local/*/bin", "/opt/*/bin",
}

// programDirs lists the folders of installed programs, by their real paths.
func programDirs(path string, free []string) []string {
	candidates := slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return isFree(dir, free) })
	patterns := slices.Clone(usualDirs)
	for _, dir := range candidates {
		patterns = append(patterns, behindShims(dir)...)
	}
	for _, pattern := range patterns {
		// Glob would list every parent, large ones too, just to find the last name.
		parents, _ := filepath.Glob(filepath.Dir(pattern)) // A malformed pattern has no match.
		for _, parent := range parents {
			if dir := filepath.Join(parent, filepath.Base(pattern)); isDir(dir) {
				candidates = append(candidates, dir)
			}
		}
	}
	var dirs []string
	for _, dir := range candidates {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil && !isFree(resolved, free) && !slices.Contains(dirs, resolved) {
			dirs = append(dirs, resolved)
		}
	}
	return dirs
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// entry is a name in a folder of programs.
type entry struct {
	dir, name string
	symlink   bool
}

func (e entry) path() string { return e.dir + "/" + e.name }

// installed finds the entries of a name without a system call.
type installed map[string][]entry

func listInstalled(dirs []string) installed {
	all := installed{}
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // A folder that cannot be listed offers no program.
		for _, e := range entries {
			all[e.Name()] = append(all[e.Name()], entry{dir: dir, name: e.Name(), symlink: e.Type()&fs.ModeSymlink != 0})
		}
	}
	return all
}

// behindShims gives the patterns of the folders where a version manager keeps the real programs.
func behindShims(dir string) []string {
	switch {
	case filepath.Base(dir) == "shims":
		return []string{filepath.Join(dir, "../versions/*/bin"), filepath.Join(dir, "../installs/*/*/bin")}
	case strings.HasSuffix(dir, "cargo/bin"):
		return []string{filepath.Join(dir, "../../*rustup/toolchains/*/bin")}
	}
	return nil
}

// fileID is the same for every name of a file, and for every mount of it.
type fileID struct{ device, inode uint64 }

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // Dev is narrower on some systems.
}
