package repo

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Rebase applies work, a commit on an ancestor of tip, to tip. Files that
// conflict are listed, and carry git's markers in the tree.
func (s *Store) Rebase(ctx context.Context, work, tip Commit) (tree Hash, conflicts []string, err error) {
	if work.Parent == tip.Hash {
		return work.Tree, nil, nil
	}
	base, err := s.Commit(work.Parent)
	if err != nil {
		return Hash{}, nil, err
	}
	if tree, err = s.mergeDisjoint(base.Tree, work.Tree, tip.Tree); errors.Is(err, errOverlap) {
		return s.merge(ctx, work, tip)
	}
	return tree, nil, err
}

var errOverlap = errors.New("both sides change one file, or one empties a folder that the other changes")

// mergeDisjoint merges two trees that change different files. It starts no git process, which keeps the merge queue fast. It
// gives errOverlap wherever git would merge a file's text, or could follow a renamed file or folder.
func (s *Store) mergeDisjoint(base, ours, theirs Hash) (Hash, error) {
	switch base {
	case ours:
		return theirs, nil
	case theirs:
		return ours, nil
	}
	changes, err := s.differences(base, ours)
	if err != nil {
		return Hash{}, err
	}
	entries, err := s.entries(theirs)
	if err != nil {
		return Hash{}, err
	}
	their := make(map[string]Entry, len(entries))
	for _, entry := range entries {
		their[entry.Name] = Entry{entry.Mode, entry.Hash}
	}
	wanted := make(map[string]Entry, len(changes))
	for _, change := range changes {
		merged, other := change.New, their[change.Path]
		switch {
		case other == change.Old:
		case change.Old.subtree().IsZero() || merged.subtree().IsZero() || other.subtree().IsZero():
			return Hash{}, errOverlap
		default:
			if merged.Hash, err = s.mergeDisjoint(change.Old.Hash, merged.Hash, other.Hash); err != nil {
				return Hash{}, err
			}
		}
		wanted[change.Path] = merged
	}
	return s.withEntries(theirs, wanted)
}

func (s *Store) merge(ctx context.Context, work, tip Commit) (tree Hash, conflicts []string, err error) {
	// The user may have rewritten the branch since. A stand-in for the tip, on
	// the work's own parent, makes that parent the merge base whatever the history.
	standIn, err := s.NewCommit(work.Parent, tip.Tree, DefaultIdentity, "tip\n")
	if err != nil {
		return Hash{}, nil, err
	}
	out, err := s.git.run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", standIn.Hash.String(), work.Hash.String())
	fields := strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	if len(fields) == 0 || err != nil && !exitedWith(err, 1) {
		return Hash{}, nil, fmt.Errorf("merging %s into %s: %w", work.Hash, tip.Hash, err)
	}
	// Git can find a conflict that is in no one file, such as a folder renamed two ways.
	if err != nil && len(fields) == 1 {
		fields = append(fields, ".")
	}
	return ParseHash(fields[0]), fields[1:], nil
}
