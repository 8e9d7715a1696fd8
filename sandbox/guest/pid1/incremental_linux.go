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

// checkoutChanged brings the workspace to c.Tree by touching only the files that differ. With a nil idx, it loads the index
// from disk. After any error, the caller must do a full checkout.
func (g git) checkoutChanged(idx *memoryIndex, c guest.Checkout) (_ *memoryIndex, err error) {
	if idx == nil {
		if idx, err = loadIndex(); err != nil {
			return nil, err
		}
	}
	have := c.Have
	if have == "" || have == c.Tree && idx.tree != have {
		idx.hashTrees(nil)
		have = idx.tree
	}
	if c.Have == "" {
		if err := g.verifyClean(idx); err != nil {
			return nil, err
		}
	} else if have != c.Have {
		return nil, errStale
	}
	if have == c.Tree {
		return idx, nil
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
	err = idx.edit(g, d.paths, d.wanted, func(g git) error { return g.run(nil, nil, "checkout-index", "--all", "--force", "--index") })
	if err != nil {
		return nil, err
	}
	if trees := idx.hashTrees(nil); idx.tree == c.Tree {
		return idx, cmp.Or(idx.save(trees), g.dropBytecode(d.paths))
	}
	return nil, errStale
}

// verifyClean fails if a tracked file differs from the index, and removes untracked files that git does not ignore.
func (g git) verifyClean(idx *memoryIndex) error {
	changes, err := idx.changes()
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
		// These change how git treats other files too, which takes a full checkout. So does a submodule.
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
