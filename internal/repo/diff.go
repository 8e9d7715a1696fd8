package repo

import (
	"errors"
	"maps"
	"slices"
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
	before, beforeErr := d.store.entries(from)
	after, afterErr := d.store.entries(to)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return err
	}
	pairs := make(map[string]Change, len(before))
	for _, entry := range before {
		pairs[entry.Name] = Change{Old: Entry{entry.Mode, entry.Hash}}
	}
	for _, entry := range after {
		pairs[entry.Name] = Change{Old: pairs[entry.Name].Old, New: Entry{entry.Mode, entry.Hash}}
	}
	maps.DeleteFunc(pairs, func(_ string, pair Change) bool { return pair.Old == pair.New })
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		pair := pairs[name]
		if pair.Old.leaf() != pair.New.leaf() {
			d.changes = append(d.changes, Change{prefix + name, pair.Old.leaf(), pair.New.leaf()})
		}
		if err := d.walk(prefix+name+"/", pair.Old.subtree(), pair.New.subtree()); err != nil {
			return err
		}
	}
	return nil
}
