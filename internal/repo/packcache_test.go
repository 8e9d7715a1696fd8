package repo

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// receive adds a pack to a copy of a store as a guest does, and has git check that the copy then has all that was wanted.
func receive(t *testing.T, copied *Store, pack *bytes.Buffer, wanted ...Hash) {
	t.Helper()
	require.NoError(t, copied.git.stream(t.Context(), pack, nil, "index-pack", "--stdin", "--fix-thin"))
	args := []string{"rev-list", "--objects", "--quiet"}
	for _, hash := range wanted {
		args = append(args, hash.String())
	}
	_, err := copied.git.run(t.Context(), args...)
	require.NoError(t, err)
}

func TestPackCacheBringsACopyAllThatItLacks(t *testing.T) {
	t.Parallel()
	s := emptyStore(t)
	cache := s.NewPackCache()
	for seed := range uint64(10) {
		random, copied := rand.New(rand.NewPCG(seed, 0)), emptyStore(t)
		// Few names and contents make files come back, and change places with folders and submodules.
		versions := []files{{}}
		next := func() Hash {
			version := versions[random.IntN(len(versions))]
			if random.IntN(3) > 0 {
				version = versions[len(versions)-1].changed(t, s, random)
			}
			versions = append(versions, version)
			tree := EmptyTree
			for path, entry := range version {
				var err error
				tree, err = s.with(tree, path, entry)
				require.NoError(t, err)
			}
			return tree
		}
		tip, err := s.FirstCommit(DefaultIdentity)
		require.NoError(t, err)
		var pack bytes.Buffer
		require.NoError(t, s.WritePack(t.Context(), &pack, []Hash{tip.Hash}, nil, nil))
		receive(t, copied, &pack, tip.Hash)
		for range 4 {
			has := []Hash{tip.Hash, tip.Tree}
			// As in the merge queue, the commits that come next may not be built on the last.
			if random.IntN(2) == 0 && !tip.Parent.IsZero() {
				tip, err = s.Commit(tip.Parent)
				require.NoError(t, err)
			}
			for range random.IntN(8) {
				tip, err = s.NewCommit(tip.Hash, next(), DefaultIdentity, "test\n")
				require.NoError(t, err)
			}
			wanted := []Hash{tip.Hash, tip.Tree, next()}
			require.NoError(t, cache.WritePack(&pack, wanted, has, nil), "seed %d", seed)
			receive(t, copied, &pack, wanted...)
		}
	}
}

func TestPackCacheSendsOnlyWhatChangedInAFile(t *testing.T) {
	t.Parallel()
	s, copied := emptyStore(t), emptyStore(t)
	var tip Commit
	commit := func(content []byte) Hash {
		tree, err := s.WithFile(EmptyTree, "list", content)
		require.NoError(t, err)
		tip, err = s.NewCommit(tip.Hash, tree, DefaultIdentity, "test\n")
		require.NoError(t, err)
		return tip.Hash
	}
	noise := make([]byte, maxPackSize+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	content := bytes.Clone(noise[:100_000])
	first := commit(content)
	var pack bytes.Buffer
	cache := s.NewPackCache()
	require.ErrorIs(t, cache.WritePack(&pack, []Hash{first}, nil, nil), ErrTooFar, "the reader has nothing")
	require.NoError(t, s.WritePack(t.Context(), &pack, []Hash{first}, nil, nil))
	receive(t, copied, &pack, first)

	for i := range 20 {
		copy(content[i*1000:], fmt.Sprint("done ", i))
		commit(content)
	}
	commit(nil)
	last := commit([]byte("short"))
	require.NoError(t, cache.WritePack(&pack, []Hash{last}, []Hash{first}, nil))
	assert.Less(t, pack.Len(), 10_000)
	receive(t, copied, &pack, last)

	require.ErrorIs(t, cache.WritePack(&pack, []Hash{first}, []Hash{last}, []Hash{tip.Parent}), ErrTooFar, "beyond a cut")
	merge, err := s.write(&object.Commit{TreeHash: tip.Tree, ParentHashes: []Hash{last, first}})
	require.NoError(t, err)
	require.ErrorIs(t, cache.WritePack(&pack, []Hash{merge}, []Hash{last}, nil), ErrTooFar, "a merge")
	require.ErrorIs(t, cache.WritePack(&pack, []Hash{commit(noise)}, []Hash{last}, nil), ErrTooFar, "a large change")
	assert.Zero(t, pack.Len())
}
