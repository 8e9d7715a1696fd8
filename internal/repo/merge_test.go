package repo

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// edited returns a copy in which a few files are written, removed or moved, or a folder is moved.
func (f files) edited(t *testing.T, s *Store, random *rand.Rand, edits int) files {
	t.Helper()
	f = maps.Clone(f)
	for range edits {
		to := randomPath(random) + "/" + fmt.Sprint(random.IntN(3))
		paths := slices.Sorted(maps.Keys(f))
		if len(paths) == 0 || edits > 2 || random.IntN(2) == 0 {
			hash, err := s.write(blob(strings.Repeat(fmt.Sprintln(random.Int()), 5)))
			require.NoError(t, err)
			f.set(to, Entry{filemode.Regular, hash})
			continue
		}
		from := paths[random.IntN(len(paths))]
		if random.IntN(2) == 0 {
			from = from[:strings.LastIndex(from, "/")]
		}
		before, move := maps.Clone(f), random.IntN(3) > 0
		maps.DeleteFunc(f, func(path string, _ Entry) bool { return within(path, from) })
		for _, path := range paths {
			if move && within(path, from) {
				f.set(to+path[len(from):], before[path])
			}
		}
	}
	return f
}

func TestMergeWithoutGitAgreesWithGit(t *testing.T) {
	t.Parallel()
	const seeds = 100
	s, combined := emptyStore(t), 0
	commit := func(parent Hash, f files) Commit {
		tree := EmptyTree
		for path, entry := range f {
			var err error
			tree, err = s.with(tree, path, entry)
			require.NoError(t, err)
		}
		made, err := s.NewCommit(parent, tree, DefaultIdentity, "test\n")
		require.NoError(t, err)
		return made
	}
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		start := files{}.edited(t, s, random, 5)
		base := commit(Hash{}, start)
		work, tip := commit(base.Hash, start.edited(t, s, random, 2)), commit(base.Hash, start.edited(t, s, random, 2))
		tree, err := s.mergeDisjoint(base.Tree, work.Tree, tip.Tree)
		if errors.Is(err, errOverlap) {
			continue
		}
		require.NoError(t, err)
		combined++
		want, conflicts, err := s.merge(t.Context(), work, tip)
		require.NoError(t, err)
		require.Empty(t, conflicts, "seed %d", seed)
		require.Equal(t, want, tree, "seed %d", seed)
	}
	assert.InDelta(t, seeds/2, combined, seeds/3, "both ways are taken often")
}
