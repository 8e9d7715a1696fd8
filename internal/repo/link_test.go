package repo

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportLinksLargeObjectsOnlyWhereTheyAreAllTheBases(t *testing.T) {
	const (
		large   = "head -c 1000000 /dev/urandom > large; git add large; git commit -qm large;"
		private = "echo private | git hash-object -w --stdin;"
	)
	for name, c := range map[string]struct {
		script string
		linked bool
	}{
		"loose":                 {large, true},
		"packed":                {large + "git repack -adq", true},
		"a stray object":        {large + private, false},
		"another packed branch": {large + "git switch -qc other; echo private > p; git add p; git commit -qm p; git switch -q main; git repack -adq", false},
		"unreadable to others":  {large + "chmod -R o-r .git/objects", false},
		"small":                 {"echo > small; git add small; git commit -qm small", false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			cmd := exec.Command("sh", "-ec", "umask 022; git init -q -b main; git config user.name T; git config user.email t@example.test;"+c.script)
			cmd.Dir = dir
			output, err := cmd.CombinedOutput()
			require.NoError(t, err, "%s", output)
			checkout, err := Find(t.Context(), dir)
			require.NoError(t, err)
			s := NewStore(t.TempDir(), checkout)
			require.NoError(t, s.Create())
			require.NoError(t, s.Import(t.Context(), "tip", checkout.Head))

			first := holdingsOf(s.ObjectsDir()).files[0]
			ours, _ := os.Stat(filepath.Join(s.ObjectsDir(), first))
			theirs, _ := os.Stat(filepath.Join(checkout.GitDir, "objects", first))
			assert.Equal(t, c.linked, os.SameFile(ours, theirs))
			require.NoError(t, os.RemoveAll(checkout.GitDir))
			_, err = s.git.run(t.Context(), "fsck", "--full")
			require.NoError(t, err)
			all, err := s.git.run(t.Context(), "cat-file", "--batch-all-objects", "--batch")
			require.NoError(t, err)
			assert.NotContains(t, all, "private\n")
		})
	}
}
