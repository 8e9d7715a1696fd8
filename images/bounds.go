package images

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
)

// bounds says which host paths a sandbox may never see, whatever PATH and its symlinks point at.
type bounds struct {
	homes []string
	// Nothing inside a hidden folder is shown, and no symlink there is followed.
	hidden []string
	// broad folders hold too much to mount, as do the folders above them. A toolchain inside one may be mounted.
	broad []string
}

func newBounds(r resolver, hidden []string) bounds {
	homes := []string{os.Getenv("HOME"), "/root"}
	if account, err := user.Current(); err == nil {
		homes = append(homes, account.HomeDir)
	}
	// Service accounts have homes such as / and /usr/sbin. Those hold nothing private, and must not be hidden.
	b := bounds{homes: slices.DeleteFunc(r.realPaths(homes), func(home string) bool {
		return slices.Contains([]string{"/", "/usr", "/bin", "/sbin", "/usr/bin", "/usr/sbin"}, home)
	})}
	broad := []string{"/home", "/etc", "/opt", "/srv", "/mnt", "/media", "/run/user", "/var/lib", "/var/tmp", "/tmp", os.TempDir()}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"} {
		broad = append(broad, os.Getenv(name))
	}
	for _, dir := range hidden {
		if absolute, err := filepath.Abs(dir); err == nil && dir != "" {
			b.hidden = append(b.hidden, absolute)
		}
	}
	for _, home := range b.homes {
		for _, name := range []string{".config", ".cache", ".local/share", ".local/state", ".cargo", ".claude", ".codex"} {
			broad = append(broad, filepath.Join(home, name))
		}
		for _, name := range []string{".ssh", ".gnupg", ".aws", ".kube", ".docker"} {
			b.hidden = append(b.hidden, filepath.Join(home, name))
		}
	}
	b.hidden = r.realPaths(append(b.hidden, "/proc", "/sys", "/dev"))
	b.broad = append(r.realPaths(broad), b.homes...)
	return b
}

// realPaths resolves the paths that exist, and drops the others.
func (r resolver) realPaths(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		if found, ok := r.resolve(path); ok && !slices.Contains(resolved, found.real) {
			resolved = append(resolved, found.real)
		}
	}
	return resolved
}

func (b bounds) hides(path string) bool { return withinAny(path, b.hidden) }

// allow reports whether a real path may be shown.
func (b bounds) allow(path string) bool {
	// No sandbox works without /usr, so it is shown even if a home lies below it. That home is masked instead.
	return !b.hides(path) && (path == "/usr" || !b.tooBroad(path))
}

func (b bounds) tooBroad(path string) bool {
	return filepath.Dir(path) == "/home" || slices.ContainsFunc(b.broad, func(dir string) bool { return within(dir, path) })
}
