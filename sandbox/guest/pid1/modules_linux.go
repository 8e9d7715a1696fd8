package pid1

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"ralph/sandbox/guest"
)

const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// moduleGit returns git for a submodule's folder.
func moduleGit(dir string) git {
	return git{path.Join(guest.Workspace, dir), fmt.Sprintf("%s-%x", ownIndex, sha256.Sum256([]byte(dir)))}
}

func isFolder(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

// submodules lists the paths at which the index has a submodule. With a nil idx, it reads the index from disk.
func (g git) submodules(idx *memoryIndex) (paths []string, err error) {
	if idx != nil {
		return idx.entries.Submodules(), nil
	} else if entries, err := readIndex(g.index); err == nil {
		return entries.Submodules(), nil
	}
	lines, err := g.list("ls-files", "-z", "--stage")
	for _, line := range lines {
		if strings.HasPrefix(line, "160000 ") {
			_, name, _ := strings.Cut(line, "\t")
			paths = append(paths, name)
		}
	}
	return paths, ignoreExitUpTo(err, 0)
}

// eachModule visits the workspace's submodules, outer ones first. One that the user's checkout
// could not supply has the empty tree for its commit, and is passed over while its folder is empty.
func eachModule(c guest.Checkout, idx *memoryIndex, visit func(sub git, m guest.Module) error) error {
	queue, err := git{guest.Workspace, ownIndex}.submodules(idx)
	for ; err == nil && len(queue) > 0; queue = queue[1:] {
		m, sub := guest.Module{Path: queue[0], Commit: emptyTree}, moduleGit(queue[0])
		if at := slices.IndexFunc(c.Modules, func(known guest.Module) bool { return known.Path == m.Path }); at >= 0 {
			m = c.Modules[at]
		} else if files, _ := os.ReadDir(sub.workTree); len(files) == 0 {
			continue
		}
		if !isFolder(sub.workTree) {
			continue
		} else if err := visit(sub, m); err != nil {
			return err
		}
		var inner []string
		inner, err = sub.submodules(nil)
		for _, name := range inner {
			queue = append(queue, path.Join(m.Path, name))
		}
	}
	return err
}

// resetModules brings each submodule to its commit. Of the untracked files, it keeps those that setup made or git ignores.
func resetModules(c guest.Checkout, idx *memoryIndex) error {
	return eachModule(c, idx, func(sub git, m guest.Module) error {
		if _, err := sub.output("read-tree", "--reset", "-u", m.Commit); err != nil {
			return err
		}
		added, err := sub.addedSinceSetup(c, m)
		for _, name := range added {
			err = cmp.Or(err, removeAll(path.Join(sub.workTree, name)))
		}
		return err
	})
}

// editedModules records the submodules whose files differ from their commit. The workspace's own tree
// cannot show such edits, since it holds only the hash of each submodule's commit.
func editedModules(c guest.Checkout, idx *memoryIndex) (edited []guest.EditedModule, err error) {
	err = eachModule(c, idx, func(sub git, m guest.Module) error {
		if _, err := sub.output("read-tree", "--reset", m.Commit); err != nil {
			return err
		}
		changed, changedErr := sub.list("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules")
		added, addedErr := sub.addedSinceSetup(c, m)
		if err := cmp.Or(ignoreExitUpTo(changedErr, 0), addedErr); err != nil || len(changed)+len(added) == 0 {
			return err
		}
		err := sub.run(nulSeparated(slices.Concat(changed, added)), nil, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
		if ignoreExitUpTo(err, 0) != nil {
			return guest.ContentError(fmt.Sprintf("git cannot read the submodule %s: %s", m.Path, err))
		}
		tree, err := sub.writeTree()
		edited = append(edited, guest.EditedModule{Path: m.Path, Tree: tree})
		return err
	})
	return edited, err
}

// addedSinceSetup lists a submodule's untracked files, less those that setup made or that were copied in.
func (g git) addedSinceSetup(c guest.Checkout, m guest.Module) ([]string, error) {
	untracked, err := g.untrackedFiles()
	return slices.DeleteFunc(untracked, func(name string) bool {
		var stat syscall.Stat_t
		return syscall.Lstat(path.Join(g.workTree, name), &stat) != nil || !time.Unix(stat.Ctim.Unix()).After(c.Installed) ||
			slices.ContainsFunc(c.Files, func(copied guest.File) bool { return copied.Path == path.Join(m.Path, name) })
	}), err
}
