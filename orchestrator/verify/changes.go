package verify

import (
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"ralph/internal/repo"
	"ralph/policy"
)

// maxScanned is how much of a file the guard reads.
const maxScanned = 8 << 20

// Describe puts a diff in the terms of package policy.
func Describe(store *repo.Store, diff []repo.Change) []policy.Change {
	content := func(entry repo.Entry) func() ([]byte, error) {
		if !entry.Mode.IsFile() {
			return nil
		}
		return func() ([]byte, error) { return store.Read(entry.Hash, maxScanned) }
	}
	changes := make([]policy.Change, len(diff))
	for i, d := range diff {
		change := policy.Change{Path: d.Path, Kind: policy.Modified, Mode: ModeOf(d.New), Old: content(d.Old), New: content(d.New)}
		if d.Old.Hash.IsZero() {
			change.Kind = policy.Added
		} else if d.New.Hash.IsZero() {
			change.Kind, change.Mode = policy.Deleted, ModeOf(d.Old)
		}
		changes[i] = change
	}
	return changes
}

// ModeOf puts an entry's mode in the terms of package policy.
func ModeOf(entry repo.Entry) policy.Mode {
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
