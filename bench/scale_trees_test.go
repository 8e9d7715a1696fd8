package bench

import (
	"bufio"
	"errors"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/memory"

	"ralph/internal/repo"
)

// simulatedTrees stands in for the files of every container. It reads trees where they
// lie in ralph's store, which spares the processors that it shares with ralph.
type simulatedTrees struct {
	// dir returns the store's folder, once there is one.
	dir func() string

	mu    sync.Mutex
	store *filesystem.Storage
}

func (t *simulatedTrees) entries(tree repo.Hash) ([]object.TreeEntry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if tree.IsZero() {
		return nil, nil
	} else if t.store == nil {
		t.store = filesystem.NewStorage(osfs.New(t.dir()), cache.NewObjectLRUDefault())
	}
	found, err := object.GetTree(t.store, tree)
	if errors.Is(err, plumbing.ErrObjectNotFound) { // An earlier run may have packed the store as it ended.
		t.store.Reindex()
		found, err = object.GetTree(t.store, tree)
	}
	if err != nil {
		return nil, err
	}
	return found.Entries, nil
}

func (t *simulatedTrees) has(tree repo.Hash, name string) (bool, error) {
	entries, err := t.entries(tree)
	return slices.ContainsFunc(entries, func(e object.TreeEntry) bool { return e.Name == name }), err
}

// snapshot returns tree with those files, and writes a pack of what is new in it. An empty text removes a file.
func (t *simulatedTrees) snapshot(tree repo.Hash, files map[string]string, pack io.Writer) (string, error) {
	made := memory.NewStorage()
	tree, err := t.with(tree, files, made)
	if err != nil {
		return "", err
	}
	buffered := bufio.NewWriter(pack)
	_, err = packfile.NewEncoder(buffered, made, false).Encode(slices.Collect(maps.Keys(made.Objects)), 0)
	return tree.String(), errors.Join(err, buffered.Flush())
}

func (t *simulatedTrees) with(tree repo.Hash, files map[string]string, made *memory.Storage) (repo.Hash, error) {
	entries, err := t.entries(tree)
	for name, text := range files {
		first, rest, nested := strings.Cut(name, "/")
		entry := object.TreeEntry{Name: first, Mode: filemode.Regular}
		if i := slices.IndexFunc(entries, func(e object.TreeEntry) bool { return e.Name == first }); i >= 0 {
			entry.Hash = entries[i].Hash
			entries = slices.Delete(entries, i, i+1)
		}
		switch {
		case err != nil || text == "":
			continue
		case nested:
			entry.Mode = filemode.Dir
			entry.Hash, err = t.with(entry.Hash, map[string]string{rest: text}, made)
		default:
			blob := &plumbing.MemoryObject{}
			blob.SetType(plumbing.BlobObject)
			_, _ = io.WriteString(blob, text)
			entry.Hash, err = made.SetEncodedObject(blob)
		}
		entries = append(entries, entry)
	}
	sort.Sort(object.TreeEntrySorter(entries))
	encoded := &plumbing.MemoryObject{}
	if err := errors.Join(err, (&object.Tree{Entries: entries}).Encode(encoded)); err != nil {
		return repo.Hash{}, err
	}
	return made.SetEncodedObject(encoded)
}
