package e2e

import (
	"cmp"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
)

// TestClaudeCodeFinishesATaskAtStrict runs the real CLI on a scripted model.
// RALPH_TEST_IMAGE names an image to use in place of the host's, such as the one that `ralph image build` prints.
func TestClaudeCodeFinishesATaskAtStrict(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "claude")
	onEachLocalEngine(t, func(t *testing.T, engine string) {
		provider := httptest.NewServer(scripted.New(scripted.Steps(
			scripted.Bash("git log --format=%s | tail -n 1 >piped.txt"),
			scripted.Bash("unshare --version; echo $? >denied.txt; perl -e 1; echo $? >>denied.txt"),
			scripted.Write("/workspace/hello.txt", "hello\n"),
			scripted.Say("Done."),
		)))
		defer provider.Close()
		p := testutil.New(t)
		p.Setenv("ANTHROPIC_BASE_URL", provider.URL)
		p.Setenv("ANTHROPIC_API_KEY", "dummy-key")
		p.Setenv("HOME", filepath.Join(p.Base, "home"))
		// The hook would leave its mark whether it ran on the host or in the sandbox.
		hook := `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook-ran ` + p.Base + `/hook-ran"}]}]}}`
		for _, name := range []string{"../home/.claude/settings.json", "../home/.claude/plugins/own/hooks/hooks.json", ".claude/settings.json"} {
			p.Write(name, hook)
		}
		p.Config("agent: {backend: claude}\ngates: ['test ! -e bad']\n")
		p.Tasks("a")
		p.Commit()

		result := p.Run(0, "run", "--engine", engine, "--safety-level", "strict", "--image", cmp.Or(os.Getenv("RALPH_TEST_IMAGE"), "host"))
		assert.Equal(t, "hello", p.Show("hello.txt"))
		assert.Equal(t, "Set up", p.Show("piped.txt"))
		assert.Equal(t, "126\n126", p.Show("denied.txt"))
		assert.Contains(t, result.Stdout, "Refused unshare: ")
		assert.NotContains(t, p.Files(), "hook-ran")
		assert.NoFileExists(t, filepath.Join(p.Base, "hook-ran"))
	})
}
