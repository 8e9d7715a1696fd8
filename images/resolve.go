package images

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is the kernel's own limit on symlinks in one path.
const maxLinks = 40

// resolver follows symlinks. It remembers each path, because the hundreds of
// links in /usr/bin lead through the same few folders.
type resolver map[string]lookup

type lookup struct {
	exists bool
	// target is empty unless the path is a symlink.
	target string
}

// route is where a path leads, and the symlinks that lead there.
type route struct {
	real  string
	links []string
}

// resolve fails for a relative path, a missing one, and a loop.
func (r resolver) resolve(path string) (route, bool) {
	found := route{real: "/"}
	for rest := path; rest != ""; {
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); name == "" {
			continue
		}
		next := filepath.Join(found.real, name)
		step := r.look(next)
		switch {
		case !step.exists || len(found.links) > maxLinks:
			return route{}, false
		case step.target == "":
			found.real = next
			continue
		case filepath.IsAbs(step.target):
			found.real = "/"
		}
		found.links = append(found.links, next)
		rest = step.target + "/" + rest
	}
	return found, filepath.IsAbs(path)
}

func (r resolver) look(path string) lookup {
	step, known := r[path]
	if !known {
		target, err := os.Readlink(path)
		step = lookup{exists: err == nil || errors.Is(err, syscall.EINVAL), target: target}
		r[path] = step
	}
	return step
}
