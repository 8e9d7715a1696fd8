package orchestrator

import (
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"ralph/internal/repo"
	"ralph/policy"
)

// maxScanned is how much of a file the guard reads.
const maxScanned = 8 << 20

// describe puts a diff in the terms of package policy.
func describe(store *repo.Store, diff []repo.Change) []policy.Change {
	content := func(entry repo.Entry) func() ([]byte, error) {
		if !entry.Mode.IsFile() {
			return nil
		}
		return func() ([]byte, error) { return store.Read(entry.Hash, maxScanned) }
	}
	changes := make([]policy.Change, len(diff))
	for i, d := range diff {
		change := policy.Change{Path: d.Path, Kind: policy.Modified, Mode: modeOf(d.New), Old: content(d.Old), New: content(d.New)}
		if d.Old.Hash.IsZero() {
			change.Kind = policy.Added
		} else if d.New.Hash.IsZero() {
			change.Kind, change.Mode = policy.Deleted, modeOf(d.Old)
		}
		changes[i] = change
	}
	return changes
}

func modeOf(entry repo.Entry) policy.Mode {
	switch entry.Mode {
	case filemode.Executable:
		return policy.Executable
	case filemode.Symlink:
		return policy.Symlink
	case filemode.Submodule:
		return policy.Gitlink
	default:
		return policy.File
	}
}

func linksOf(store *repo.Store, tree repo.Hash) func(path string) (string, bool) {
	return func(path string) (string, bool) {
		entry, err := store.Lookup(tree, path)
		if err != nil || entry.Mode != filemode.Symlink {
			return "", false
		}
		target, err := store.Read(entry.Hash, 4096)
		return string(target), err == nil
	}
}
