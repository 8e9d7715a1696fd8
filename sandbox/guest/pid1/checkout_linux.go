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
	// current is the last checkout, and mark the state that a discard returns to.
	current guest.Checkout
	mark    *mark
	// ledger describes current, and is nil where only git can tell what has changed.
	ledger *ledger
}

func (w *workspace) checkout(c guest.Checkout) error {
	last := w.ledger
	w.current, w.ledger = c, nil
	g, err := openGit(c, forCheckout)
	if err != nil {
		return err
	}
	if c.KeepUntracked {
		_, err := g.output("read-tree", "--reset", "-u", c.Tree)
		return cmp.Or(err, furnish(c, nil))
	}
	l, err := g.advance(last, c)
	if err != nil {
		if err := g.reset(c.Tree); err != nil {
			return err
		}
		if err := g.dropAllBytecode(); err != nil {
			return err
		}
		if l, err = readLedger(); err == nil {
			l.sum(nil)
		}
	}
	// A tree that git would write differently, as some very old ones are, has no ledger.
	if err != nil || l.tree != c.Tree {
		return furnish(c, nil)
	}
	if err := furnish(c, l); err != nil {
		return err
	}
	w.ledger = l
	return nil
}

// furnish adds what the workspace has besides its tree.
func furnish(c guest.Checkout, l *ledger) error {
	if err := resetModules(c, l); err != nil {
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
	if err := g.startOver(); err != nil {
		return err
	}
	if _, err := g.output("read-tree", "--reset", "-u", tree); err != nil {
		return err
	}
	return g.clean()
}

// clean goes on until nothing is left, as removing a .gitignore uncovers more.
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
		return nil, guest.ContentError(fmt.Sprintf("made %d files that git does not ignore, such as %s: add their folder to .gitignore", len(paths), paths[0]))
	}
	return paths, unlessMild(err, 0)
}
