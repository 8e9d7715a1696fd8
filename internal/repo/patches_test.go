package repo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPatchesLeaveOutOneFileByItsExactName(t *testing.T) {
	t.Parallel()
	s, tree := emptyStore(t), EmptyTree
	for _, name := range []string{"plan*.md", "plans.md"} {
		var err error
		tree, err = s.WithFile(tree, name, []byte("in "+name+"\n"))
		require.NoError(t, err)
	}
	commit, err := s.NewCommit(Hash{}, tree, DefaultIdentity, "test\n")
	require.NoError(t, err)
	patch := func(except string) string {
		patches, err := s.Patches(t.Context(), []Hash{commit.Hash}, except, 1<<10, 1<<10)
		require.NoError(t, err)
		return string(patches[commit.Hash].Text)
	}
	assert.Contains(t, patch(""), "+in plan*.md")
	assert.NotContains(t, patch("plan*.md"), "+in plan*.md")
	assert.Contains(t, patch("plan*.md"), "+in plans.md")
}
