package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// TestARunOfFormatOneIsCarriedOnWhole starts from what the ralph of format 1 left when it was killed at its third task:
// a commit that had not yet reached the branch, a blocked task with its work, and a worktree with work that is nowhere else.
func TestARunOfFormatOneIsCarriedOnWhole(t *testing.T) {
	t.Parallel()
	p := testutil.New(t)
	p.Setenv("XDG_CACHE_HOME", p.Base+"/cache")
	// The folders for a checkout are named after its path.
	p.Run(0, "clean")
	own, _ := filepath.Glob(p.Base + "/state/ralph/checkouts/*")
	require.Len(t, own, 1)
	unpack := exec.Command("sh", "-ec", `tar -xzf "$1" -C "$2"; cd "$2"; rm -r "$3/repo" "$4"; mkdir -p "$3/cache/ralph/checkouts"
chmod -R a+rwX cache/worktrees/*/*; mv repo "$3"; mv state "$4"; mv cache "$3/cache/ralph/checkouts/${4##*/}"`,
		"sh", "../testdata/format-1-half-done.tar.gz", t.TempDir(), p.Base, own[0])
	output, err := unpack.CombinedOutput()
	require.NoError(t, err, string(output))

	assert.Equal(t, "landed done, blocked blocked, killed pending, open pending", statesOf(p))
	first, blocked := p.Task("landed"), p.Task("blocked")
	p.Agent(keepsItsPrompt)
	p.Run(3, "run")
	assert.Equal(t, []string{"landed", "killed", "open"}, p.Landed())
	assert.Equal(t, "begun", p.Show("killed.half"))
	assert.Contains(t, p.Show("open.prompt"), "A note from the first task")
	assert.Contains(t, p.Show("open.prompt"), "Keep it small")
	for _, before := range []journal.Task{first, blocked} {
		now := p.Task(before.ID)
		now.Key = before.Key
		assert.Equal(t, before, now)
	}
	assert.Contains(t, p.Run(0, "logs", "landed").Stdout, "A note from the first task")

	p.Run(0, "retry")
	p.Run(0, "run")
	assert.Equal(t, "begun", p.Show("blocked.half"))
	p.Run(0, "drop", "landed")
	assert.NotContains(t, p.Files(), "landed.txt")
}
