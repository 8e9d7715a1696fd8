package repo

import (
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

type encoder interface {
	Encode(plumbing.EncodedObject) error
}

func (s *Store) write(value encoder) (Hash, error) {
	encoded := &plumbing.MemoryObject{}
	if err := value.Encode(encoded); err != nil {
		return Hash{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects.SetEncodedObject(encoded)
}

type blob []byte

func (b blob) Encode(to plumbing.EncodedObject) error {
	to.SetType(plumbing.BlobObject)
	writer, err := to.Writer()
	if err != nil {
		return err
	}
	_, err = writer.Write(b)
	return errors.Join(err, writer.Close())
}

// WithFile returns tree with a regular file of that content at a path.
func (s *Store) WithFile(tree Hash, name string, content []byte) (Hash, error) {
	hash, err := s.write(blob(content))
	if err != nil {
		return Hash{}, err
	}
	return s.withBlob(tree, name, hash)
}

func (s *Store) withBlob(tree Hash, name string, content Hash) (Hash, error) {
	old, err := s.Lookup(tree, name)
	if err != nil {
		return Hash{}, err
	}
	entry := Entry{filemode.Regular, content}
	if old.Mode == filemode.Executable {
		entry.Mode = old.Mode
	}
	return s.with(tree, name, entry)
}

// WithFolder returns tree with another tree at a path.
func (s *Store) WithFolder(tree Hash, name string, folder Hash) (Hash, error) {
	return s.with(tree, name, Entry{filemode.Dir, folder})
}

// Restore returns tree with the named files or folders put back as they are in from. It also lists those that differed.
func (s *Store) Restore(tree, from Hash, names []string) (restored Hash, differed []string, err error) {
	wanted := map[string]Entry{}
	for _, name := range names {
		now, nowErr := s.Lookup(tree, name)
		was, wasErr := s.Lookup(from, name)
		if err := errors.Join(nowErr, wasErr); err != nil {
			return Hash{}, nil, err
		}
		if _, known := wanted[name]; now != was && !known {
			differed, wanted[name] = append(differed, name), was
		}
	}
	if len(wanted) == 0 {
		return tree, nil, nil
	}
	restored, err = s.withPaths(tree, wanted)
	return restored, differed, err
}

func (s *Store) with(tree Hash, name string, entry Entry) (Hash, error) {
	return s.withPaths(tree, map[string]Entry{name: entry})
}

// withPaths returns tree with those entries by path. It writes each folder once, however many of its files change.
func (s *Store) withPaths(tree Hash, wanted map[string]Entry) (Hash, error) {
	here, below := map[string]Entry{}, map[string]map[string]Entry{}
	for name, entry := range wanted {
		first, rest, nested := strings.Cut(name, "/")
		switch {
		case !nested:
			here[name] = entry
		case below[first] == nil:
			below[first] = map[string]Entry{rest: entry}
		default:
			below[first][rest] = entry
		}
	}
	for folder, inside := range below {
		// Where a file and a folder have changed places, the one that is to exist wins.
		if here[folder] != (Entry{}) {
			continue
		}
		old, err := s.Lookup(tree, folder)
		if err != nil {
			return Hash{}, err
		} else if _, removed := here[folder]; removed {
			old = Entry{}
		}
		inner, err := s.withPaths(old.subtree(), inside)
		if err != nil {
			return Hash{}, err
		}
		here[folder] = Entry{filemode.Dir, inner}
	}
	return s.withEntries(tree, here)
}

// withEntries returns a folder with those entries by name. The zero Entry and an empty folder remove one.
func (s *Store) withEntries(tree Hash, wanted map[string]Entry) (Hash, error) {
	entries, err := s.entries(tree)
	if err != nil {
		return Hash{}, err
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e object.TreeEntry) bool { _, replaced := wanted[e.Name]; return replaced })
	for name, entry := range wanted {
		if entry != (Entry{}) && entry.Hash != EmptyTree {
			entries = append(entries, object.TreeEntry{Name: name, Mode: entry.Mode, Hash: entry.Hash})
		}
	}
	sort.Sort(object.TreeEntrySorter(entries))
	return s.write(&object.Tree{Entries: entries})
}
