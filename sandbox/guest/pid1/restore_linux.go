package pid1

import (
	"os"
	"path"
	"slices"

	"ralph/sandbox/guest"
)

// maxRestoredNames bounds the paths that a snapshot reports as restored.
const maxRestoredNames = 50

// restoreAll puts back the files of a checkout, and of its submodules, that are missing. This must come before
// a snapshot and not after it: without its .gitignore, a workspace's dependencies would count as new files.
func (g git) restoreAll(from guest.Checkout) ([]string, error) {
	restored, err := g.restoreMissing(from.Tree)
	for _, m := range from.Modules {
		if sub := moduleGit(m.Path); err == nil && isFolder(sub.workTree) {
			var inside []string
			inside, err = sub.restoreMissing(m.Commit)
			for _, name := range inside {
				restored = append(restored, path.Join(m.Path, name))
			}
		}
	}
	return restored, err
}

func (g git) restoreMissing(tree string) ([]string, error) {
	if err := g.repair(); err != nil {
		return nil, err
	}
	if _, err := g.output("read-tree", tree); err != nil {
		return nil, err
	}
	missing, err := g.list("ls-files", "-z", "--deleted")
	if ignoreExitUpTo(err, 0) != nil {
		return nil, err
	}
	missing = slices.DeleteFunc(missing, g.folderReplaced)
	return missing, ignoreExitUpTo(g.run(nulSeparated(missing), nil, "checkout-index", "-z", "--stdin"), 0)
}

// folderReplaced reports whether a file or a link now stands where one of a path's folders was. That is an edit to keep.
func (g git) folderReplaced(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if info, err := os.Lstat(path.Join(g.workTree, dir)); err == nil && !info.IsDir() {
			return true
		}
	}
	return false
}
