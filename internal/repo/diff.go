package repo

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// Change is a file that differs between two trees. Old or New is zero where it does not exist.
type Change struct {
	Path     string
	Old, New Entry
}

// Diff lists the files that differ between two trees, and reads only the folders that do.
func (s *Store) Diff(from, to Hash) ([]Change, error) {
	d := differ{store: s}
	err := d.walk("", from, to)
	return d.changes, err
}

type differ struct {
	store   *Store
	changes []Change
	visited int
}

func (d *differ) walk(prefix string, from, to Hash) error {
	if from == to {
		return nil
	}
	if d.visited++; d.visited+len(d.changes) > maxObjects {
		return tooMany()
	}
	pairs, err := d.store.differences(from, to)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		if pair.Old.leaf() != pair.New.leaf() {
			d.changes = append(d.changes, Change{prefix + pair.Path, pair.Old.leaf(), pair.New.leaf()})
		}
		if err := d.walk(prefix+pair.Path+"/", pair.Old.subtree(), pair.New.subtree()); err != nil {
			return err
		}
	}
	return nil
}

// differences lists by name the files and folders that differ at the top of two trees.
func (s *Store) differences(from, to Hash) ([]Change, error) {
	before, beforeErr := s.entries(from)
	after, afterErr := s.entries(to)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	// Both lists are nearly sorted by name, so walking them in step skips most equal entries. The map pairs the rest, in any order.
	pairs := map[string]Change{}
	for len(before)+len(after) > 0 {
		switch both := len(before) > 0 && len(after) > 0; {
		case both && before[0] == after[0]:
			before, after = before[1:], after[1:]
		case len(after) == 0 || both && before[0].Name < after[0].Name:
			old := before[0]
			pairs[old.Name], before = Change{old.Name, Entry{old.Mode, old.Hash}, pairs[old.Name].New}, before[1:]
		default:
			now := after[0]
			pairs[now.Name], after = Change{now.Name, pairs[now.Name].Old, Entry{now.Mode, now.Hash}}, after[1:]
		}
	}
	maps.DeleteFunc(pairs, func(_ string, pair Change) bool { return pair.Old == pair.New })
	return slices.SortedFunc(maps.Values(pairs), func(a, b Change) int { return strings.Compare(a.Path, b.Path) }), nil
}
