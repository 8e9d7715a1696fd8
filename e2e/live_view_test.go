package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
)

// onScreen runs a ralph command in a terminal, and returns a function that waits for the screen to match a pattern.
func onScreen(t *testing.T, p *testutil.Project, args ...string) (await func(pattern string)) {
	testutil.Need(t, "tmux")
	tmux := func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-u", "-f", "/dev/null", "-S", filepath.Join(p.Base, "tmux")}, args...)...)
		cmd.Dir, cmd.Env = p.Dir, p.Env
		output, _ := cmd.CombinedOutput() // A failure shows in place of the screen.
		return string(output)
	}
	tmux(append([]string{"new-session", "-d", "-x", "120", "-y", "40", p.Binary}, args...)...)
	t.Cleanup(func() {
		p.Run(0, "cancel")
		tmux("kill-server")
	})
	return func(pattern string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.Regexp(c, pattern, tmux("capture-pane", "-p"))
		}, 2*time.Minute, 100*time.Millisecond)
	}
}

func TestTheLiveViewLeavesSetupWhenItEnds(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	p.Config("gates: []\nsetup: ['sleep 3']\n")
	p.Commit()
	pauseAtStart(p)
	await := onScreen(t, p, "run")
	await(`the whole branch +setup +\S+ +sleep 3`)
	await(`breaker CLOSED\npaused: `)
}

func TestTheLiveViewShowsACallOnOneLineHoweverLongItsResult(t *testing.T) {
	p := modelProject(t, "", "a")
	openAIAPI.serve(p, func(turn scripted.Turn) scripted.Reply {
		if turn.AfterTool {
			return scripted.Hang()
		}
		return scripted.Shell("true\nseq 4000")
	})
	onScreen(t, p, "run", "--backend", "builtin")(`a Task a +implement +\S+ +tool: shell true seq 4000\n`)
}
