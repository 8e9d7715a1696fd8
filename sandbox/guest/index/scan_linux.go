package index

import (
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Changes is how a work tree differs from an index. Each list of paths is sorted.
type Changes struct {
	// Touched files may have other content, and Gone ones are no longer files.
	Touched, Gone []string
	// Untracked has the files and folders that lie in tracked folders, ignored or not.
	Untracked []string
}

func (c *Changes) add(more Changes) {
	c.Touched = append(c.Touched, more.Touched...)
	c.Gone = append(c.Gone, more.Gone...)
	c.Untracked = append(c.Untracked, more.Untracked...)
}

// Scan compares the work tree at root, which ends in a slash, with an index. written is the index file's modification time.
func Scan(root string, x Index, written time.Time) (Changes, error) {
	s := scan{root: root, written: written}
	s.group.SetLimit(runtime.GOMAXPROCS(0))
	s.group.Go(func() error { return s.walk("", x) })
	err := s.group.Wait()
	for _, list := range [][]string{s.found.Touched, s.found.Gone, s.found.Untracked} {
		slices.Sort(list)
	}
	return s.found, err
}

// scan is one pass over the tracked folders.
type scan struct {
	root    string
	written time.Time
	group   errgroup.Group

	mu    sync.Mutex
	found Changes
}

// walk scans a folder, whose entries are x, and the tracked folders below it.
func (s *scan) walk(prefix string, x Index) error {
	changes, folders, err := s.compare(prefix, x)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.found.add(changes)
	s.mu.Unlock()
	for folder, entries := range folders {
		// Waiting for a free goroutine could deadlock, so without one the folder is scanned here.
		if visit := func() error { return s.walk(folder, entries) }; !s.group.TryGo(visit) {
			if err := visit(); err != nil {
				return err
			}
		}
	}
	return nil
}

// compare checks one folder's own files. It also returns the entries of each tracked subfolder that is still a folder.
func (s *scan) compare(prefix string, x Index) (changes Changes, folders map[string]Index, err error) {
	dir, err := os.Open(s.root + prefix)
	if err != nil {
		return changes, nil, err
	}
	defer dir.Close()
	listing, err := dir.ReadDir(-1)
	if err != nil {
		return changes, nil, err
	}
	others := make(map[string]fs.DirEntry, len(listing))
	for _, entry := range listing {
		others[entry.Name()] = entry
	}
	delete(others, ".git")
	folders, fd := map[string]Index{}, int(dir.Fd())
	for len(x) > 0 {
		e := x[0]
		name, inside, rest := x.next(len(prefix))
		tracked, onDisk := x[:len(x)-len(rest)], others[string(name)]
		x = rest
		if onDisk == nil || onDisk.IsDir() != (inside != nil || e.mode() == filemode.Submodule) {
			for _, e := range tracked {
				changes.Gone = append(changes.Gone, string(e.path()))
			}
			continue
		}
		delete(others, onDisk.Name())
		if inside != nil {
			folders[prefix+onDisk.Name()+"/"] = inside
		} else if !onDisk.IsDir() {
			var stat unix.Stat_t
			if unix.Fstatat(fd, onDisk.Name(), &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || !e.unchanged(&stat, s.written) {
				changes.Touched = append(changes.Touched, string(e.path()))
			}
		}
	}
	for name := range others {
		changes.Untracked = append(changes.Untracked, prefix+name)
	}
	return changes, folders, nil
}

// unchanged reports whether a file is certainly as it was. No process can set a change time, so an equal one proves that, with
// one exception: a file that changed in the clock tick in which the index was written may have changed again since.
func (e Entry) unchanged(stat *unix.Stat_t, written time.Time) bool {
	seconds, nanoseconds := stat.Ctim.Unix()
	return e.word(ctimeAt) == uint32(seconds) && e.word(ctimeAt+4) == uint32(nanoseconds) &&
		e.word(inodeAt) == uint32(stat.Ino) && e.word(sizeAt) == uint32(stat.Size) &&
		time.Unix(seconds, nanoseconds).Before(written)
}
