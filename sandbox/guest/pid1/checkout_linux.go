package pid1

import (
	"fmt"
	"os"
	"strings"

	"ralph/sandbox/guest"
)

const workspaceRepo = guest.Workspace + "/.git"

// maxInstalled bounds the files that setup may leave for git to see.
const maxInstalled = 1000

func checkout(c guest.Checkout) error {
	g, err := openGit(c)
	if err != nil {
		return err
	}
	if !g.advance(c.Have, c.Tree) {
		if err := g.reset(c.Tree); err != nil {
			return err
		}
	}
	for _, m := range c.Modules {
		sub := module(m)
		// A task may have removed the submodule.
		if info, err := os.Lstat(sub.workTree); err == nil && info.IsDir() {
			if _, err := sub.output("read-tree", "--reset", "-u", m.Commit); err != nil {
				return err
			}
		}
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

// advance touches only the files that differ between two trees, and reports whether that worked.
func (g git) advance(have, want string) bool {
	if have == "" || have == want {
		return have == want
	}
	return g.run(nil, nil, "read-tree", "-m", "-u", have, want) == nil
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
	g, err := openGit(c)
	if err != nil {
		return nil, err
	}
	paths, err := g.untracked()
	if len(paths) > maxInstalled {
		return nil, guest.ContentError(fmt.Sprintf("made %d files that git does not ignore, such as %s: add their folder to .gitignore", len(paths), paths[0]))
	}
	return paths, err
}
