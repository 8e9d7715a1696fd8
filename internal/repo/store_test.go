package repo

import (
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

func emptyStore(t testing.TB) *Store {
	t.Helper()
	s := NewStore(t.TempDir(), nil)
	require.NoError(t, s.Create())
	return s
}

// files is a tree as a flat list.
type files map[string]Entry

// set puts an entry at a path, in place of any file above it and any folder there.
func (f files) set(path string, entry Entry) {
	maps.DeleteFunc(f, func(other string, _ Entry) bool { return within(other, path) || within(path, other) })
	f[path] = entry
}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

// randomPath draws on few names, which git sorts differently as files and as folders.
func randomPath(random *rand.Rand) string {
	names := []string{"a", "a.b", "a-", "a0", "é \n"}
	parts := make([]string, 1+random.IntN(3))
	for i := range parts {
		parts[i] = names[random.IntN(len(names))]
	}
	return strings.Join(parts, "/")
}

// changed returns a copy with some random files set.
func (f files) changed(t *testing.T, s *Store, random *rand.Rand) files {
	t.Helper()
	modes := []filemode.FileMode{filemode.Regular, filemode.Executable, filemode.Symlink, filemode.Submodule}
	f = maps.Clone(f)
	for range random.IntN(20) {
		hash, err := s.write(blob(fmt.Sprint(random.IntN(3))))
		require.NoError(t, err)
		f.set(randomPath(random), Entry{modes[random.IntN(len(modes))], hash})
	}
	return f
}

// tree has the git program write the files.
func (f files) tree(t *testing.T, s *Store) Hash {
	t.Helper()
	var list strings.Builder
	for path, entry := range f {
		fmt.Fprintf(&list, "%o %s\t%s\x00", entry.Mode, entry.Hash, path)
	}
	g := s.git.with("GIT_INDEX_FILE=" + t.TempDir() + "/index")
	_, err := g.feed(t.Context(), list.String(), "update-index", "-z", "--index-info")
	require.NoError(t, err)
	tree, err := g.run(t.Context(), "write-tree")
	require.NoError(t, err)
	return ParseHash(tree)
}

func TestDiffAndRestoreAgreeWithGit(t *testing.T) {
	t.Parallel()
	s := emptyStore(t)
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		before := files{}.changed(t, s, random)
		after := before.changed(t, s, random)
		from, to := before.tree(t, s), after.tree(t, s)

		raw, err := s.git.run(t.Context(), "diff-tree", "-r", "-z", "--no-renames", from.String(), to.String())
		require.NoError(t, err)
		var want []Change
		for record := range slices.Chunk(strings.FieldsFunc(raw, func(r rune) bool { return r == 0 }), 2) {
			want = append(want, Change{record[1], before[record[1]], after[record[1]]})
		}
		diff, err := s.Diff(from, to)
		require.NoError(t, err)
		assert.ElementsMatch(t, want, diff, "seed %d", seed)

		name := randomPath(random)
		maps.DeleteFunc(after, func(path string, _ Entry) bool { return within(path, name) })
		for path, entry := range before {
			if within(path, name) {
				after.set(path, entry)
			}
		}
		restored, differed, err := s.Restore(to, from, []string{name})
		require.NoError(t, err)
		assert.Equal(t, after.tree(t, s), restored, "seed %d", seed)
		assert.Equal(t, restored != to, len(differed) == 1, "seed %d", seed)
	}
}
