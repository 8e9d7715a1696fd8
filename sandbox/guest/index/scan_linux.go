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

// Scanner compares a work tree with an index. With a Watch, it looks again only at the folders in which something has happened.
type Scanner struct {
	// Root ends in a slash. Watch may be nil.
	Root  string
	Watch *Watch

	seen map[string]sight
}

// sight is what was found in a folder, which holds for as long as its watch has that number.
type sight struct {
	watch   int
	changes Changes
	// folders has the names of the real folders among those that are tracked.
	folders map[string]bool
}

// Scan finds the changes since an index was written, at that time by the file system's clock.
func (s *Scanner) Scan(x Index, written time.Time) (Changes, error) {
	if s.seen == nil {
		s.seen = map[string]sight{}
	}
	pass := scan{Scanner: s, written: written}
	pass.group.SetLimit(runtime.GOMAXPROCS(0))
	pass.group.Go(func() error { return pass.folder("", x) })
	err := pass.group.Wait()
	for _, list := range [][]string{pass.found.Touched, pass.found.Gone, pass.found.Untracked} {
		slices.Sort(list)
	}
	return pass.found, err
}

// Forget must be told of each path whose entry has changed since the last scan.
func (s *Scanner) Forget(paths []string) {
	for _, path := range paths {
		delete(s.seen, "")
		for at, char := range path {
			if char == '/' {
				delete(s.seen, path[:at+1])
			}
		}
	}
}

// scan is one pass over the tracked folders.
type scan struct {
	*Scanner
	written time.Time
	group   errgroup.Group
	// mu guards found and seen.
	mu    sync.Mutex
	found Changes
}

func (s *scan) folder(prefix string, x Index) (err error) {
	// The watch comes first, so that no change falls between the two.
	watch := s.Watch.add(s.Root + prefix)
	s.mu.Lock()
	last := s.seen[prefix]
	s.mu.Unlock()
	if watch == 0 || watch != last.watch {
		if last, err = s.look(prefix, x, watch); err != nil {
			return err
		}
	}
	s.mu.Lock()
	s.seen[prefix] = last
	s.found.add(last.changes)
	s.mu.Unlock()
	for len(x) > 0 && len(last.folders) > 0 {
		name, inside, rest := x.next(len(prefix))
		if x = rest; inside == nil || !last.folders[string(name)] {
			continue
		}
		if visit := func() error { return s.folder(prefix+string(name)+"/", inside) }; !s.group.TryGo(visit) {
			if err := visit(); err != nil {
				return err
			}
		}
	}
	return nil
}

// look compares one folder's own files with their entries.
func (s *scan) look(prefix string, x Index, watch int) (sight, error) {
	dir, err := os.Open(s.Root + prefix)
	if err != nil {
		return sight{}, err
	}
	defer dir.Close()
	listing, err := dir.ReadDir(-1)
	if err != nil {
		return sight{}, err
	}
	others := make(map[string]fs.DirEntry, len(listing))
	for _, entry := range listing {
		others[entry.Name()] = entry
	}
	delete(others, ".git")
	seen, fd := sight{watch: watch, folders: map[string]bool{}}, int(dir.Fd())
	for len(x) > 0 {
		e := x[0]
		name, inside, rest := x.next(len(prefix))
		tracked, onDisk := x[:len(x)-len(rest)], others[string(name)]
		x = rest
		if onDisk == nil || onDisk.IsDir() != (inside != nil || e.mode() == filemode.Submodule) {
			for _, e := range tracked {
				seen.changes.Gone = append(seen.changes.Gone, string(e.path()))
			}
			continue
		}
		delete(others, onDisk.Name())
		if inside != nil {
			seen.folders[onDisk.Name()] = true
		} else if !onDisk.IsDir() {
			var stat unix.Stat_t
			if unix.Fstatat(fd, onDisk.Name(), &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || !e.describes(&stat, s.written) {
				seen.changes.Touched = append(seen.changes.Touched, string(e.path()))
			}
			// A write through another name is no event in this folder.
			if stat.Nlink > 1 {
				seen.watch = 0
			}
		}
	}
	for name := range others {
		seen.changes.Untracked = append(seen.changes.Untracked, prefix+name)
	}
	return seen, nil
}

// describes reports whether a file is certainly as it was. No process can set a change time, but
// a file that changed in the clock tick in which the index was written may have changed twice.
func (e Entry) describes(stat *unix.Stat_t, written time.Time) bool {
	seconds, nanoseconds := stat.Ctim.Unix()
	return e.word(ctimeAt) == uint32(seconds) && e.word(ctimeAt+4) == uint32(nanoseconds) &&
		e.word(inodeAt) == uint32(stat.Ino) && e.word(sizeAt) == uint32(stat.Size) &&
		time.Unix(seconds, nanoseconds).Before(written)
}
