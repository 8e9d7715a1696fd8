package pid1

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"ralph/sandbox/guest"
	"ralph/sandbox/guest/index"
)

// advance brings the workspace to c.Tree by touching only the files that differ. l may be nil.
func (g git) advance(l *ledger, c guest.Checkout) (_ *ledger, err error) {
	if l == nil {
		if l, err = readLedger(); err != nil {
			return nil, err
		}
	}
	have := c.Have
	if have == "" || have == c.Tree && l.tree != have {
		l.sum(nil)
		have = l.tree
	}
	if c.Have == "" {
		if err := g.confirm(l); err != nil {
			return nil, err
		}
	} else if have != c.Have {
		return nil, errStale
	}
	if have == c.Tree {
		return l, nil
	}
	d, err := g.compare(have, c.Tree)
	if err != nil {
		return nil, err
	}
	for _, path := range d.removed {
		if err := removeTracked(path); err != nil {
			return nil, err
		}
	}
	err = l.edit(g, d.paths, d.wanted, func(g git) error { return g.run(nil, nil, "checkout-index", "--all", "--force", "--index") })
	if err != nil {
		return nil, err
	}
	if trees := l.sum(nil); l.tree == c.Tree {
		return l, cmp.Or(l.save(trees), g.dropBytecode(d.paths))
	}
	return nil, errStale
}

// confirm makes sure that the workspace holds the ledger's tree, and besides only what git ignores.
func (g git) confirm(l *ledger) error {
	changes, err := l.changes()
	if err != nil || len(changes.Touched)+len(changes.Gone) > 0 {
		return errStale
	}
	if len(changes.Untracked) > 0 {
		return g.clean()
	}
	return nil
}

// difference has the paths at which two trees differ. Each is either removed or wanted.
type difference struct {
	paths, removed []string
	wanted         index.Index
}

func (g git) compare(from, to string) (d difference, err error) {
	g.index = smallIndex // Git reads an index even for this.
	output, err := g.list("diff-tree", "-r", "-z", "--no-renames", from, to)
	if err != nil {
		return d, err
	}
	for change := range slices.Chunk(output, 2) {
		// ":OLDMODE NEWMODE OLDHASH NEWHASH STATUS", and the path.
		fields, path := strings.Fields(change[0]), change[1]
		// Other rules would hold for files that are there already.
		if name := filepath.Base(path); name == ".gitignore" || name == ".gitattributes" || fields[0] == ":160000" {
			return d, errStale
		}
		d.paths = append(d.paths, path)
		if mode, _ := filemode.New(fields[1]); mode == filemode.Empty {
			d.removed = append(d.removed, path)
		} else {
			d.wanted = append(d.wanted, index.NewEntry(path, mode, plumbing.NewHash(fields[3])))
		}
	}
	return d, nil
}

// removeTracked removes a file of the workspace, and the folders that this leaves empty.
func removeTracked(path string) error {
	err := os.Remove(filepath.Join(guest.Workspace, path))
	for dir := filepath.Dir(path); dir != "." && syscall.Rmdir(filepath.Join(guest.Workspace, dir)) == nil; {
		dir = filepath.Dir(dir)
	}
	return err
}
