package pid1

import (
	"errors"
	"os"
	"time"

	"ralph/sandbox/guest"
	"ralph/sandbox/guest/index"
)

// ledger is the guest's index, held in memory where no command can reach it.
// It makes the cost of a checkout or a snapshot follow the size of the change.
type ledger struct {
	entries index.Index
	// tree is what the entries add up to, and written when they were known to match the workspace.
	tree    string
	written time.Time
}

// errStale means that only git, looking at every file, can do the job.
var errStale = errors.New("the index does not describe the workspace")

// readLedger takes up the index that git, or the last container, has left. Its tree is not known yet.
func readLedger() (*ledger, error) {
	info, err := os.Lstat(ownIndex)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxIndex {
		return nil, errStale
	}
	l := &ledger{written: info.ModTime()}
	l.entries, err = readIndex(ownIndex)
	return l, err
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
	// A file that is replaced in place is written to the disk at once.
	if err := removeAll(path); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(entries.Write(file, trees), file.Close())
}

// sum works out the ledger's tree, and keeps the trees above those sorted paths.
func (l *ledger) sum(paths []string) index.Trees {
	trees := l.entries.Trees(paths)
	l.tree = trees.Root.String()
	return trees
}

// save writes the index. No command may have run since its entries were checked.
func (l *ledger) save(trees index.Trees) error {
	if err := writeIndex(ownIndex, l.entries, trees); err != nil {
		return err
	}
	info, err := os.Stat(ownIndex)
	if err == nil {
		l.written = info.ModTime()
	}
	return err
}

// changes compares every file of the workspace with its entry. It gives errStale for a nil receiver.
func (l *ledger) changes() (index.Changes, error) {
	if l == nil {
		return index.Changes{}, errStale
	}
	return index.Scan(guest.Workspace+"/", l.entries, l.written)
}

// edit has git work on an index of just those entries, which then take the place of the sorted paths.
func (l *ledger) edit(g git, paths []string, entries index.Index, work func(git) error) (err error) {
	g.index = smallIndex
	if err := writeIndex(g.index, entries, index.Trees{}); err != nil {
		return err
	}
	if err := work(g); err != nil {
		return err
	}
	if entries, err = readIndex(g.index); err == nil {
		l.entries = l.entries.Splice(paths, entries)
	}
	return err
}
