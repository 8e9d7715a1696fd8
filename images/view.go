package images

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ralph/sandbox"
)

// view collects what a sandbox is to see of the host. All of its paths are
// real ones, with no symlink above their last element.
type view struct {
	root     tree
	resolver resolver
	bounds   bounds
	// rules has true for what is shown and false for what is masked. The deepest rule decides.
	rules map[string]bool
	// links are the symlinks on the way to what is shown.
	links map[string]string
	// elsewhere are the mounts whose target is not their path on the host.
	elsewhere []sandbox.Mount
	// scanned holds the program folders that were read. stamps has their modification times, for the image's digest.
	scanned map[string]bool
	stamps  []int64
}

func newView(root tree, hidden []string) *view {
	v := &view{root: root, resolver: resolver{}, rules: map[string]bool{}, links: map[string]string{}, scanned: map[string]bool{}}
	v.bounds = newBounds(v.resolver, hidden)
	for _, path := range slices.Concat(v.bounds.hidden, v.bounds.homes) {
		v.rules[path] = false
	}
	return v
}

// reach resolves a path, unless it is missing, out of bounds, or leads through a hidden folder.
func (v *view) reach(path string) (route, bool) {
	found, ok := v.resolver.resolve(path)
	if !ok || !v.bounds.allow(found.real) {
		return route{}, false
	}
	return found, !slices.ContainsFunc(found.links, v.bounds.hides)
}

// show adds a file or folder, and returns its real path.
func (v *view) show(path string) (string, bool) {
	found, ok := v.reach(path)
	if !ok {
		return "", false
	}
	v.keepLinks(found)
	if _, decided := v.rules[found.real]; !decided {
		v.rules[found.real] = true
	}
	return found.real, v.rules[found.real]
}

func (v *view) keepLinks(found route) {
	for _, link := range found.links {
		v.links[link] = v.resolver[link].target
	}
}

// mask replaces a file or folder with an empty one, wherever it would be seen.
func (v *view) mask(path string) {
	found, ok := v.resolver.resolve(path)
	if !ok {
		return
	}
	if entries, err := os.ReadDir(found.real); err != nil || len(entries) > 0 {
		v.rules[found.real] = false
	}
}

// layout adds the symlinks to the root, and returns the paths that need a mount to be shown or masked. A masked path is to be covered with
// the same path in blanks, which is empty but for the mount points of what is shown inside it.
func (v *view) layout() (shown, masked []string, blanks tree) {
	blanks = tree{}
	for _, path := range slices.Sorted(maps.Keys(v.rules)) {
		if path == "/" || v.rules[path] == v.visible(filepath.Dir(path)) {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		if v.rules[path] {
			shown = append(shown, path)
		} else {
			masked = append(masked, path)
		}
		if withinAny(path, masked) {
			blanks[path] = node{folder: info.IsDir()}
		}
	}
	for link, target := range v.links {
		switch _, taken := v.root[link]; {
		case taken || v.visible(link):
		case withinAny(link, masked):
			blanks[link] = node{link: target}
		default:
			v.root[link] = node{link: target}
		}
	}
	return shown, masked, blanks
}

func (v *view) visible(path string) bool {
	for ; path != "/"; path = filepath.Dir(path) {
		if shown, ok := v.rules[path]; ok {
			return shown
		}
	}
	return false
}

// within reports whether path is dir or lies inside it.
func within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}
