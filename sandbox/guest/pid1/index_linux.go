package pid1

import (
	"errors"
	"os"
	"time"

	"ralph/sandbox/guest"
	"ralph/sandbox/guest/index"
)

// memoryIndex is the guest's git index, held in memory where no command can alter it. With it, a checkout or a snapshot gives
// git only the files that changed.
type memoryIndex struct {
	entries index.Index
	// tree is the hash of the tree that the entries make. written is when they were last known to match the workspace.
	tree    string
	written time.Time
}

// errStale means that the in-memory index cannot be used, and git must look at every file.
var errStale = errors.New("the index does not describe the workspace")

// loadIndex reads the index that git, or the last container, left on disk. Its tree is not set until hashTrees is called.
func loadIndex() (*memoryIndex, error) {
	info, err := os.Lstat(ownIndex)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxIndex {
		return nil, errStale
	}
	idx := &memoryIndex{written: info.ModTime()}
	idx.entries, err = readIndex(ownIndex)
	return idx, err
}

// maxIndex is the size of an index of some ten million files.
const maxIndex = 1 << 30

func readIndex(path string) (index.Index, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return index.Parse(data)
}

func writeIndex(path string, entries index.Index, trees index.Trees) error {
	// Some file systems flush a file at once when it is truncated and rewritten. Removing it first avoids that wait.
	if err := removeAll(path); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(entries.Write(file, trees), file.Close())
}

// hashTrees sets idx.tree. Its result has the content of the folders that hold those sorted paths.
func (idx *memoryIndex) hashTrees(paths []string) index.Trees {
	trees := idx.entries.Trees(paths)
	idx.tree = trees.Root.String()
	return trees
}

// save writes the index. No command may have run since its entries were checked.
func (idx *memoryIndex) save(trees index.Trees) error {
	if err := writeIndex(ownIndex, idx.entries, trees); err != nil {
		return err
	}
	info, err := os.Stat(ownIndex)
	if err == nil {
		idx.written = info.ModTime()
	}
	return err
}

// changes compares every file of the workspace with its entry. It gives errStale for a nil receiver.
func (idx *memoryIndex) changes() (index.Changes, error) {
	if idx == nil {
		return index.Changes{}, errStale
	}
	return index.Scan(guest.Workspace+"/", idx.entries, idx.written)
}

// edit runs work on a small index of just those entries. What git leaves in it then replaces the entries of the sorted paths.
func (idx *memoryIndex) edit(g git, paths []string, entries index.Index, work func(git) error) (err error) {
	g.index = smallIndex
	if err := writeIndex(g.index, entries, index.Trees{}); err != nil {
		return err
	}
	if err := work(g); err != nil {
		return err
	}
	if entries, err = readIndex(g.index); err == nil {
		idx.entries = idx.entries.Splice(paths, entries)
	}
	return err
}
