package repo

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// EmptyTree is the tree with no entries.
var EmptyTree = plumbing.NewHash("4b825dc642cb6eb9a060e54bf8d69288fbee4904")

// Entry is what a path of a tree holds. The zero Entry is nothing.
type Entry struct {
	Mode filemode.FileMode
	Hash Hash
}

// subtree is the entry's tree, or the zero hash if it is no folder.
func (e Entry) subtree() Hash {
	if e.Mode != filemode.Dir {
		return Hash{}
	}
	return e.Hash
}

// leaf is the entry itself, or nothing if it is a folder.
func (e Entry) leaf() Entry {
	if e.Mode == filemode.Dir {
		return Entry{}
	}
	return e
}

// listings keeps the trees that were read last, since one tree shares most of its folders with the next.
type listings = recentCache[Hash, []object.TreeEntry]

// maxCachedEntries bounds the tree entries in listings to about a megabyte.
const maxCachedEntries = 16 << 10

// entries lists a tree. The zero hash is an empty one. The caller must not change the list.
func (s *Store) entries(tree Hash) ([]object.TreeEntry, error) {
	if tree.IsZero() || tree == EmptyTree {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	weigh := func(entries []object.TreeEntry) int { return 1 + len(entries) }
	return s.listings.load(tree, maxCachedEntries, weigh, func() ([]object.TreeEntry, error) {
		decoded, err := object.GetTree(s.objects, tree)
		if err != nil {
			return nil, fmt.Errorf("reading the tree %s: %w", tree, err)
		}
		return decoded.Entries, nil
	})
}

// Lookup returns what tree holds at a path with slashes. It follows no symlink.
func (s *Store) Lookup(tree Hash, name string) (Entry, error) {
	entry := Entry{filemode.Dir, tree}
	for part := range strings.SplitSeq(name, "/") {
		if part == "." {
			continue
		}
		entries, err := s.entries(entry.subtree())
		i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == part })
		if i < 0 {
			return Entry{}, err
		}
		entry = Entry{entries[i].Mode, entries[i].Hash}
	}
	return entry, nil
}

// Read returns up to limit bytes from the start of a blob.
func (s *Store) Read(blob Hash, limit int64) ([]byte, error) {
	return s.content(plumbing.BlobObject, blob, limit)
}

func (s *Store) content(kind plumbing.ObjectType, hash Hash, limit int64) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	encoded, err := s.objects.EncodedObject(kind, hash)
	if err != nil {
		return nil, fmt.Errorf("reading the %s %s: %w", kind, hash, err)
	}
	reader, err := encoded.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	content := make([]byte, min(encoded.Size(), limit))
	_, err = io.ReadFull(reader, content)
	return content, err
}

// Digest hashes the files of a tree, at any depth, whose paths match. It caches the result for each folder, so all calls on one
// store must pass the same match function.
func (s *Store) Digest(tree Hash, match func(path string) bool) (Hash, error) {
	return s.digest(folder{tree: tree}, match)
}

type folder struct {
	path string
	tree Hash
}

func (s *Store) digest(dir folder, match func(path string) bool) (Hash, error) {
	s.mu.Lock()
	digest, known := s.digests[dir]
	s.mu.Unlock()
	if known {
		return digest, nil
	}
	entries, err := s.entries(dir.tree)
	if err != nil {
		return Hash{}, err
	}
	var matched []byte
	for _, entry := range entries {
		if entry.Mode == filemode.Dir {
			if entry.Hash, err = s.digest(folder{dir.path + entry.Name + "/", entry.Hash}, match); err != nil {
				return Hash{}, err
			}
		} else if !match(dir.path + entry.Name) {
			continue
		}
		if !entry.Hash.IsZero() {
			matched = fmt.Appendf(matched, "%s\x00%s", entry.Name, entry.Hash)
		}
	}
	if len(matched) > 0 {
		digest = plumbing.ComputeHash(plumbing.BlobObject, matched)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.digests[dir] = digest
	return digest, nil
}
