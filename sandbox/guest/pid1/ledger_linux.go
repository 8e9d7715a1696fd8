package pid1

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"ralph/sandbox/guest"
	"ralph/sandbox/guest/index"
)

// manyFiles is the size from which a workspace is worth watching: a scan of it takes some milliseconds.
const manyFiles = 5000

// ledger is the guest's index, held in memory where no command can reach it.
// It makes the cost of a checkout or a snapshot follow the size of the change.
type ledger struct {
	entries index.Index
	// tree is what the entries add up to, and written when they were known to match the workspace.
	tree    string
	written time.Time
	scanner index.Scanner
	// watched is set if folders may be watched.
	watched bool
	// scanned is set once a scan has begun, and looking waits for one in the background.
	scanned bool
	looking sync.WaitGroup
}

// errStale means that only git, looking at every file, can do the job.
var errStale = errors.New("the index does not describe the workspace")

// watch is made once, as the kernel gives each user only a few.
var watch struct {
	sync.Once
	*index.Watch
}

// readLedger takes up the index that git, or the last container, has left. Its tree is not known yet.
func readLedger(watched bool) (*ledger, error) {
	info, err := os.Lstat(ownIndex)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxIndex {
		return nil, errStale
	}
	l := &ledger{watched: watched, written: info.ModTime(), scanner: index.Scanner{Root: guest.Workspace + "/"}}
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
	if l.watched && len(l.entries) >= manyFiles && l.scanner.Watch == nil {
		watch.Do(func() { watch.Watch = index.NewWatch(trees.Folders) })
		l.scanner.Watch = watch.Watch
	}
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

// changes looks at every file.
func (l *ledger) changes() (index.Changes, error) {
	l.looking.Wait()
	l.scanned, l.scanner = true, index.Scanner{Root: l.scanner.Root, Watch: l.scanner.Watch}
	return l.scanner.Scan(l.entries, l.written)
}

// lookAhead starts the first, whole scan, so that it is over by the time that a command is.
func (l *ledger) lookAhead() {
	if l.scanner.Watch != nil && !l.scanned {
		l.scanned = true
		l.looking.Go(func() { _, _ = l.scanner.Scan(l.entries, l.written) }) // The next scan meets the same error.
	}
}

// touched lists the tracked files that may have been changed or removed. It trusts the watches, which miss a write
// through a new hard link. That hides no more than a gate could by undoing its own edit, and the next checkout
// looks at every file.
func (l *ledger) touched() ([]string, error) {
	if l == nil {
		return nil, errStale
	}
	l.looking.Wait()
	changes, err := l.scanner.Scan(l.entries, l.written)
	return slices.Concat(changes.Touched, changes.Gone), err
}

// edit has git work on an index of just those entries, which then take the place of the sorted paths.
func (l *ledger) edit(g git, paths []string, entries index.Index, work func(git) error) (err error) {
	g.index = smallIndex
	l.scanner.Forget(paths)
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
