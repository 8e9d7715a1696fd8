package repo

import "fmt"

const (
	maxDepth = 256
	maxPaths = 10_000_000
)

// treeSize is how many files and folders a tree has in all, and how deep they go.
type treeSize struct{ paths, depth int }

// measure rejects a tree that is too large to walk: a few small trees that name one another many times can describe billions of
// files. Sizes are remembered, so each tree is read once. above is the depth at which this tree lies.
func (s *Store) measure(tree Hash, above int) (treeSize, error) {
	s.mu.Lock()
	size, known := s.sizes[tree]
	s.mu.Unlock()
	if !known && above <= maxDepth {
		entries, err := s.entries(tree)
		if err != nil {
			return treeSize{}, err
		}
		size.paths = len(entries)
		for _, entry := range entries {
			if subtree := (Entry{entry.Mode, entry.Hash}).subtree(); !subtree.IsZero() {
				inner, err := s.measure(subtree, above+1)
				if err != nil {
					return treeSize{}, err
				}
				size = treeSize{size.paths + inner.paths, max(size.depth, inner.depth+1)}
			}
		}
	}
	if size.paths > maxPaths || above+size.depth > maxDepth {
		return treeSize{}, &RejectedError{fmt.Sprintf("the snapshot has more than %d files, or folders more than %d deep", maxPaths, maxDepth)}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sizes[tree] = size
	return size, nil
}
