package repo

import "fmt"

const (
	maxDepth = 256
	maxPaths = 10_000_000
)

// extent is how many files and folders a tree has in all, and how deep they go.
type extent struct{ paths, depth int }

// measure refuses a tree that nothing could walk: a few small trees that name
// one another many times can describe billions of files. It reads each tree once
// in the store's life. above counts the folders that hold this one.
func (s *Store) measure(tree Hash, above int) (extent, error) {
	s.mu.Lock()
	size, known := s.extents[tree]
	s.mu.Unlock()
	if !known && above <= maxDepth {
		entries, err := s.entries(tree)
		if err != nil {
			return extent{}, err
		}
		size.paths = len(entries)
		for _, entry := range entries {
			if subtree := (Entry{entry.Mode, entry.Hash}).subtree(); !subtree.IsZero() {
				inner, err := s.measure(subtree, above+1)
				if err != nil {
					return extent{}, err
				}
				size = extent{size.paths + inner.paths, max(size.depth, inner.depth+1)}
			}
		}
	}
	if size.paths > maxPaths || above+size.depth > maxDepth {
		return extent{}, &RejectedError{fmt.Sprintf("the snapshot has more than %d files, or folders more than %d deep", maxPaths, maxDepth)}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.extents[tree], s.mostPaths = size, max(s.mostPaths, size.paths)
	return size, nil
}
