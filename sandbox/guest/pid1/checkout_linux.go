package pid1

import (
	"cmp"
	"fmt"
	"strings"

	"ralph/sandbox/guest"
)

const workspaceRepo = guest.Workspace + "/.git"

// maxInstalled bounds the files that setup may leave for git to see.
const maxInstalled = 1000

// workspace is what the guest remembers of the workspace from one call to the next.
type workspace struct {
	// current is the last checkout, and checkpoint the state that a rollback returns to.
	current    guest.Checkout
	checkpoint *checkpoint
	// index describes current. If it is nil, git has to look at every file to find the changes.
	index *memoryIndex
}

func (w *workspace) checkout(c guest.Checkout) error {
	last := w.index
	w.current, w.index = c, nil
	g, err := openGit(c, forCheckout)
	if err != nil {
		return err
	}
	if c.KeepUntracked {
		_, err := g.output("read-tree", "--reset", "-u", c.Tree)
		return cmp.Or(err, finishCheckout(c, nil))
	}
	idx, err := g.checkoutChanged(last, c)
	if err != nil {
		if err := g.reset(c.Tree); err != nil {
			return err
		}
		if err := g.dropAllBytecode(); err != nil {
			return err
		}
		if idx, err = loadIndex(); err == nil {
			idx.hashTrees(nil)
		}
	}
	// The in-memory index is of no use if it does not hash to the tree, as with some trees that very old versions of git wrote.
	if err != nil || idx.tree != c.Tree {
		return finishCheckout(c, nil)
	}
	if err := finishCheckout(c, idx); err != nil {
		return err
	}
	w.index = idx
	return nil
}

// finishCheckout adds what the workspace has besides its tree: submodules, copied files and a throwaway .git for commands.
func finishCheckout(c guest.Checkout, idx *memoryIndex) error {
	if err := resetModules(c, idx); err != nil {
		return err
	}
	if err := writeFiles(guest.Workspace, c.Files); err != nil {
		return err
	}
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ")
	identity := fmt.Sprintf("[user]\n\tname = \"%s\"\n\temail = \"%s\"\n", quoted.Replace(c.Name), quoted.Replace(c.Email))
	if err := writeGitDir(workspaceRepo, c, identity); err != nil {
		return err
	}
	return copyFile(workspaceRepo+"/index", ownIndex)
}

// reset brings a work tree in any state to tree.
func (g git) reset(tree string) error {
	if g.run(nil, nil, "read-tree", "--reset", "-u", tree) == nil && g.clean() == nil {
		return nil
	}
	if err := g.repair(); err != nil {
		return err
	}
	if _, err := g.output("read-tree", "--reset", "-u", tree); err != nil {
		return err
	}
	return g.clean()
}

// clean removes untracked files. It repeats until none is left, as removing a .gitignore uncovers more.
func (g git) clean() error {
	for {
		removed, err := g.output("clean", "-ffd")
		if err != nil || !strings.Contains(removed, "Removing ") {
			return err
		}
	}
}

func installed(c guest.Checkout) ([]string, error) {
	g, err := openGit(c, forCheckout)
	if err != nil {
		return nil, err
	}
	paths, err := g.untracked()
	if len(paths) > maxInstalled {
		problem := fmt.Sprintf("made %d files that git does not ignore, such as %s", len(paths), paths[0])
		return nil, guest.ContentError(problem + ": add their folder to .gitignore")
	}
	return paths, ignoreExitUpTo(err, 0)
}
