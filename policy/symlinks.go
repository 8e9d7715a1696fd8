package policy

import (
	"path"
	"slices"
	"strings"
)

// maxLinkHops is where Linux gives up on a chain of symlinks.
const maxLinkHops = 40

// links follows symlinks through the new tree.
type links struct {
	lookup func(path string) (target string, ok bool)
	// spelling finds a changed symlink by its folded path, as macOS would.
	spelling map[string]string
}

func newLinks(changes []Change, lookup func(string) (string, bool)) links {
	l := links{lookup: lookup, spelling: map[string]string{}}
	for _, change := range changes {
		if change.Mode == Symlink && change.Kind != Deleted {
			l.spelling[path.Join(foldPath(change.Path)...)] = change.Path
		}
	}
	return l
}

func (l links) check(change Change) (*Refusal, error) {
	target, err := read(change.New)
	if err != nil {
		return nil, err
	}
	if change.New == nil {
		target, _ = l.target(change.Path)
	}
	if l.staysInside(path.Dir(change.Path), target) {
		return nil, nil
	}
	return &Refusal{
		Reason: "it is a symlink that leads out of the tree, into .git or round in a circle",
		Remedy: "point it at a file of the repository by a relative path, or remove it",
	}, nil
}

// staysInside resolves one name at a time, as the kernel does: ".." after a
// symlink is the parent of its target, which cleaning the path would miss.
func (l links) staysInside(dir, target string) bool {
	if absolute(target) {
		return false
	}
	pending := splitTarget(target)
	for hops := 0; len(pending) > 0; {
		name := pending[0]
		pending = pending[1:]
		if name == ".." && dir == "." || slices.Contains(foldPath(name), ".git") {
			return false
		}
		next := path.Join(dir, name)
		target, isLink := l.target(next)
		if !isLink {
			dir = next
			continue
		}
		if hops++; hops > maxLinkHops || absolute(target) {
			return false
		}
		pending = append(splitTarget(target), pending...)
	}
	return true
}

func (l links) target(file string) (string, bool) {
	if l.lookup == nil || file == "." {
		return "", false
	}
	if target, ok := l.lookup(file); ok {
		return target, true
	}
	if other, ok := l.spelling[path.Join(foldPath(file)...)]; ok {
		return l.lookup(other)
	}
	return "", false
}

// absolute also holds for a target that is too long to be a path at all.
func absolute(target string) bool {
	const maxPath = 4096
	return len(target) > maxPath || strings.HasPrefix(target, "/") || strings.HasPrefix(target, `\`) || strings.Index(target, ":") == 1
}

func splitTarget(target string) []string {
	return strings.FieldsFunc(target, func(r rune) bool { return r == '/' || r == '\\' })
}
