package repo

import "github.com/go-git/go-git/v5/plumbing/object"

// keptEntries is the size of each half of a listings, which is about a megabyte.
const keptEntries = 16 << 10

// listings keeps the entries of the trees that were read last, since one tree shares most of its folders with the next.
// The zero value is empty.
type listings struct {
	newer, older map[Hash][]object.TreeEntry
	// size counts the entries in newer.
	size int
}

func (l *listings) get(tree Hash) ([]object.TreeEntry, bool) {
	entries, found := l.newer[tree]
	if !found {
		if entries, found = l.older[tree]; found {
			l.put(tree, entries)
		}
	}
	return entries, found
}

func (l *listings) put(tree Hash, entries []object.TreeEntry) {
	if l.newer == nil || l.size > keptEntries {
		*l = listings{newer: map[Hash][]object.TreeEntry{}, older: l.newer}
	}
	l.newer[tree] = entries
	l.size += 1 + len(entries)
}
