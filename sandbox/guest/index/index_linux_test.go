package index

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type repository struct {
	testing.TB
	dir string
}

func newRepository(t testing.TB, files ...string) repository {
	r := repository{t, t.TempDir() + "/"}
	r.run("git init -q")
	for _, name := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(r.dir+name), 0o755))
		require.NoError(t, os.WriteFile(r.dir+name, []byte(name), 0o644))
	}
	r.run("git add -A")
	return r
}

func (r repository) run(script string) string {
	r.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = r.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := cmd.CombinedOutput()
	require.NoError(r, err, "%s", output)
	return strings.TrimSpace(string(output))
}

func (r repository) index() Index {
	r.Helper()
	x, err := Parse([]byte(r.run("cat .git/index; echo .")))
	require.NoError(r, err)
	return x
}

// randomPaths have names that sort on both sides of a slash.
func randomPaths(random *rand.Rand, count int) (paths []string) {
	folders, files := []string{"a/", "a.b/", "a0/", "é/", "a b/"}, []string{"a-", "a.c", "a1", "z", "\n", "*"}
	for range count {
		var path strings.Builder
		for range random.IntN(4) {
			path.WriteString(folders[random.IntN(len(folders))])
		}
		paths = append(paths, path.String()+files[random.IntN(len(files))])
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func TestTreesAndSplicesAgreeWithGit(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		old, added := randomPaths(random, int(seed)*8), randomPaths(random, 10)
		before, after := newRepository(t, append(old, "kept")...), newRepository(t, slices.Concat(old[len(old)/2:], added, []string{"kept"})...)
		assert.Equal(t, before.run("git write-tree"), before.index().Trees(nil).Root.String())

		paths := slices.Compact(slices.Sorted(slices.Values(slices.Concat(old[:len(old)/2], added))))
		spliced := before.index().Splice(paths, after.index().Select(paths))
		trees := spliced.Trees(paths)
		require.Equal(t, after.run("git write-tree"), trees.Root.String())
		for line := range strings.SplitSeq(after.run("git ls-tree -r -d --object-only "+trees.Root.String()), "\n") {
			sent := false
			for hash := range trees.Changed {
				sent = sent || hash.String() == line
			}
			if !sent {
				before.run("git cat-file -e " + line)
			}
		}

		var written bytes.Buffer
		require.NoError(t, spliced.Write(&written, trees))
		listing := after.run("git ls-files --stage")
		require.NoError(t, os.WriteFile(after.dir+".git/index", written.Bytes(), 0o644))
		assert.Equal(t, listing, after.run("git ls-files --stage"))
		// Git checks the index's checksum in the first, and each of its trees in the second.
		after.run("git fsck --no-dangling; GIT_TEST_CHECK_CACHE_TREE=1 git update-index --force-write-index")
		assert.Equal(t, trees.Root.String(), after.run("git write-tree"))
	}
}

func TestParseLeavesOtherIndexesToGit(t *testing.T) {
	for _, change := range []string{
		"git update-index --index-version 4", "git update-index --assume-unchanged a", "touch n; git add -N n", "truncate -s 40 .git/index",
	} {
		r := newRepository(t, "a")
		assert.Len(t, r.index(), 1)
		_, err := Parse([]byte(r.run(change + "; cat .git/index")))
		assert.ErrorIs(t, err, ErrUnreadable, change)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(newRepository(f, "a/b/c", "a/d", "e").run("cat .git/index")))
	f.Fuzz(func(t *testing.T, data []byte) {
		x, err := Parse(data)
		if err != nil {
			return
		}
		var written bytes.Buffer
		require.NoError(t, x.Write(&written, x.Trees([]string{"a/b/c"})))
		again, err := Parse(written.Bytes())
		require.NoError(t, err)
		assert.Equal(t, x, again)
	})
}

func TestScanSeesEachKindOfChange(t *testing.T) {
	for script, want := range map[string]Changes{
		"cat a/b/c; ls -R":   {},
		"echo more >> a/b/c": {Touched: []string{"a/b/c"}},
		"cp -p a/d .git/d; printf xxx > a/d; touch -r .git/d a/d": {Touched: []string{"a/d"}},
		"chmod +x e":                     {Touched: []string{"e"}},
		"ln -sf a e":                     {Touched: []string{"e"}},
		"rm -r a/b":                      {Gone: []string{"a/b/c"}},
		"mkdir -p a/b/new/deep; touch n": {Untracked: []string{"a/b/new", "n"}},
		"rm e; mkdir e":                  {Gone: []string{"e"}, Untracked: []string{"e"}},
		"mv a x; ln -s x a":              {Gone: []string{"a/b/c", "a/d"}, Untracked: []string{"a", "x"}},
		"mv a x; mv f a; mv x f":         {Touched: []string{"a/b/c", "f/b/c"}, Gone: []string{"a/d"}, Untracked: []string{"f/d"}},
		"mv a .git/a; echo > .git/a/b/c; mv .git/a a": {Touched: []string{"a/b/c"}},
		"git init -q a": {},
	} {
		t.Run(script, func(t *testing.T) {
			r := newRepository(t, "a/b/c", "a/d", "e", "f/b/c")
			scan := r.scanner()
			require.Zero(t, scan())
			r.run(script)
			assert.Equal(t, want, scan())
		})
	}
}

// scanner waits for the file system's clock to pass that of the files, so that none counts as changed in the index's own tick.
func (r repository) scanner() func() Changes {
	r.run("until touch .git/now; test .git/now -nt .git/index; do :; done")
	now, err := os.Stat(r.dir + ".git/now")
	require.NoError(r, err)
	x := r.index()
	return func() Changes {
		changes, err := Scan(r.dir, x, now.ModTime())
		require.NoError(r, err)
		return changes
	}
}

func TestScanDoubtsAFileAsNewAsTheIndex(t *testing.T) {
	r := newRepository(t, "a")
	changes, err := Scan(r.dir, r.index(), time.Time{})
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, changes.Touched)
}
