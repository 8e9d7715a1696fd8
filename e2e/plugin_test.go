package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/need"
	"ralph/internal/testutil/scripted"
)

const pluginState = ".claude/ralph-loop.local.md"

// withOnlyLoopback runs the test again in a network namespace of its own, and reports whether this is that run.
// These tests start Claude Code outside any sandbox, as its users do.
func withOnlyLoopback(t *testing.T) bool {
	const mark = "RALPH_TEST_NAMESPACE"
	t.Helper()
	if os.Getenv(mark) != "" {
		return true
	}
	t.Parallel()
	for _, program := range []string{"claude", "unshare", "ip"} {
		testutil.Need(t, program)
	}
	args := []string{"--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh", os.Args[0], "-test.v", "-test.run=^" + t.Name() + "$"}
	if os.Geteuid() != 0 {
		need.Missing(t, "only root can make a network namespace in which containers still start")
	}
	cmd := exec.Command("unshare", args...)
	cmd.Env = append(os.Environ(), mark+"=1")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

// pluginUser is the real Claude Code with the plugin, on a scripted model.
type pluginUser struct {
	*testutil.Project
	model *scripted.Server
}

// newPluginUser makes a project whose agent does a task once the test lets it, by sending to proceed.
func newPluginUser(t *testing.T, script func(scripted.Turn) scripted.Reply, tasks ...string) (u pluginUser, proceed chan<- struct{}) {
	permits := make(chan struct{}, len(tasks))
	p := testutil.New(t)
	p.Config("gates: [{name: check, cmd: 'true'}]\nagent: {backend: builtin}\n")
	p.Tasks(tasks...)
	p.Commit()
	work := scripted.New(doing(writesOwnFile))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(work.Requests())%2 == 0 {
			select {
			case <-permits:
			case <-t.Context().Done():
			}
		}
		work.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.Setenv("OPENAI_BASE_URL", server.URL)
	p.Setenv("PATH", filepath.Dir(p.Binary)+":"+os.Getenv("PATH"))
	p.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(p.Base, "claude"))
	p.Setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	u = pluginUser{p, anthropicAPI.serve(p, script)}
	// A run outlives the conversation that started it.
	t.Cleanup(func() { p.Run(0, "cancel") })
	u.claude("plugin", "marketplace", "add", testutil.Source()).succeeds(t)
	u.claude("plugin", "install", "ralph@ralph").succeeds(t)
	return u, permits
}

type claudeProcess struct{ *testutil.Process }

func (u pluginUser) claude(args ...string) claudeProcess {
	asClaude := *u.Project
	asClaude.Binary = "claude"
	return claudeProcess{asClaude.Command(args...).Begin()}
}

func (c claudeProcess) succeeds(t *testing.T) string {
	t.Helper()
	result := c.End()
	require.Zero(t, result.Code, result.String())
	return result.String()
}

func TestThePlugin(t *testing.T) {
	if withOnlyLoopback(t) {
		t.Run("follows a run to its end", pluginFollowsARun)
		t.Run("cancels a run", pluginCancelsARun)
	}
}

func pluginFollowsARun(t *testing.T) {
	// There is more news than Claude Code takes blocks in a row.
	tasks := strings.Fields("a b c d e f g h i j k")
	var u pluginUser
	var proceed chan<- struct{}
	u, proceed = newPluginUser(t, func(turn scripted.Turn) scripted.Reply {
		orders := regexp.MustCompile(`The run (has started|goes on|is complete).*`).FindAllString(turn.Prompt+turn.System, -1)
		switch {
		case len(orders) == 0:
			return scripted.Say("There is no report.")
		case strings.Contains(orders[len(orders)-1], "is complete"):
			return scripted.Say("All done.\n<promise>COMPLETE</promise>")
		case strings.Contains(orders[len(orders)-1], "Read tool") && !turn.AfterTool:
			return scripted.Tool("Read", fmt.Appendf(nil, `{"file_path":%q}`, filepath.Join(u.Dir, pluginState)))
		}
		assert.Empty(t, u.Git("status", "--porcelain"), "the state file is hidden")
		select {
		case proceed <- struct{}{}:
		default:
		}
		return scripted.Say("It goes on.")
	}, tasks...)

	for _, manifest := range []string{"plugin", "."} {
		assert.Contains(t, u.claude("plugin", "validate", "--strict", filepath.Join(testutil.Source(), manifest)).succeeds(t), "Validation passed")
	}
	assert.Contains(t, u.claude("--print", "/ralph prd.json --max-iterations 20").succeeds(t), "<promise>COMPLETE</promise>")

	assert.Equal(t, tasks, u.Landed())
	assert.NoFileExists(t, filepath.Join(u.Dir, pluginState))
	requests := u.model.Requests()
	last := requests[len(requests)-1].Body
	for _, told := range []string{"| [ralph] Max iterations: 20", "| [ralph] Task a is done", "| [ralph] Task k is done", "completion_promise: COMPLETE"} {
		assert.True(t, strings.Contains(string(last), told), told)
	}
}

func pluginCancelsARun(t *testing.T) {
	u, _ := newPluginUser(t, scripted.Steps(scripted.Say("Noted.")), "a")

	refused := u.claude("--print", "/ralph \"$(touch one) `touch two`; !`touch three`\"").End()
	assert.Contains(t, refused.String(), "$(touch one)", "the arguments arrive as text")
	assert.Empty(t, u.Git("status", "--porcelain"))
	assert.Empty(t, u.model.Requests(), "a run that cannot start costs nothing")

	watching := u.claude("--print", "--output-format", "stream-json", "--verbose", "/ralph")
	watching.Await("Noted.")
	assert.Contains(t, u.Read(pluginState), "mode: hook\n")
	assert.Contains(t, u.claude("--print", "/ralph").End().String(), "a run is under way")

	u.claude("--print", "/cancel-ralph").succeeds(t)

	watching.succeeds(t)
	assert.Equal(t, journal.Terminated, u.Status().State)
	assert.NoFileExists(t, filepath.Join(u.Dir, pluginState))
}
