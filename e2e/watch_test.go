package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// keepsPrompt is an agent that does a task by saving its prompt.
const keepsPrompt = `cat > "$RALPH_TASK_ID.txt"; echo "I saved the prompt of $RALPH_TASK_ID"` + "\n"

// addOwnSettings adds lines to the user's own ralph.yml.
func addOwnSettings(p *testutil.Project, yaml string) {
	const path = "../config/ralph/ralph.yml"
	p.Write(path, p.Read(path)+yaml+"\n")
}

// pauseAtStart has every run of the project pause before its first iteration.
func pauseAtStart(p *testutil.Project) {
	addOwnSettings(p, "hooks: {session_init: "+p.Binary+" pause}")
}

func TestPauseSteerAndResume(t *testing.T) {
	t.Parallel()
	p := newProject(t, keepsPrompt, "a", "b")
	assert.Contains(t, p.Run(1, "pause").Stderr, "there has been no run here yet")
	addOwnSettings(p, `hooks: {iteration: 'if grep -q "Task a"; then `+p.Binary+` pause; fi'}`)
	p.Setenv("GH_TOKEN", "a-dummy-token-0123456789")
	run := p.Command("run").Begin()
	run.Await("Task a is done")
	watch, logs := p.Command("watch").Begin(), p.Command("logs", "b", "--follow", "--only", "agent").Begin()
	watch.Await("Task a is done")
	logs.Await("no attempt yet")

	assert.True(t, p.Status().Paused)
	assert.Contains(t, p.Run(1, "steer", " ").Stderr, "give either the guidance")
	p.Run(0, "steer", "Use tabs")
	p.Run(0, "steer", "--clear")
	p.Run(0, "steer", "Keep the {{old}} API, a-dummy-token-0123456789")
	assert.Equal(t, journal.Pending, p.Task("b").State)
	p.Run(0, "resume")

	require.Zero(t, run.End().Code)
	assert.NotContains(t, p.Show("a.txt"), "Guidance")
	assert.Contains(t, p.Show("b.txt"), "Keep the {{old}} API")
	assert.NotRegexp(t, "Use tabs|a-dummy-token", p.Show("b.txt"))
	for text, result := range map[string]testutil.Result{"[ralph] Complete!": watch.End(), "message: I saved the prompt of b": logs.End()} {
		assert.Zero(t, result.Code)
		assert.Contains(t, result.Stdout, text)
		assert.NotRegexp(t, "\x1b|prompt of a|a-dummy-token", result.Stdout)
	}
	assert.Empty(t, p.Status().Guidance)
	assert.Contains(t, p.Run(1, "resume").Stderr, "no run is under way")
}

func TestAPausedRunStillEnds(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	pauseAtStart(p)
	run := p.Command("run").Begin()
	run.Await("Gate check passed")
	require.NoError(t, run.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, 143, run.End().Code)
	p.Run(0, "steer", "For the next run")
	assert.Contains(t, p.Run(2, "run", "--max-duration", "2s").Stdout, "Reached the maximum duration of 2s. 0 iterations")
	assert.Equal(t, []string{"For the next run"}, p.Status().Guidance)
}

func TestLiveViewInATerminal(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "tmux")
	p := newProject(t, keepsPrompt, "a")
	pauseAtStart(p)
	tmux := func(args ...string) string {
		cmd := exec.Command("tmux", append([]string{"-u", "-f", "/dev/null", "-S", filepath.Join(p.Base, "tmux")}, args...)...)
		cmd.Dir, cmd.Env = p.Dir, p.Env
		output, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%s", output)
		return string(output)
	}
	await := func(session, text string) (screen string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			screen = tmux("capture-pane", "-p", "-e", "-t", session)
			assert.Contains(c, screen, text)
		}, 5*time.Minute, 100*time.Millisecond)
		return screen
	}
	start := func(session, command string) {
		tmux("new-session", "-d", "-s", session, "-x", "80", "-y", "40",
			"sh", "-c", `mode=$(stty -g); `+command+`; code=$?; test "$mode" = "$(stty -g)" && echo "as it was"; echo "exit code $code"; read end`)
	}
	start("own", p.Binary+" run")
	t.Cleanup(func() { tmux("kill-server") })
	assert.Contains(t, await("own", "paused: iterations in hand finish"), "\x1b[")
	start("other", "NO_COLOR=1 "+p.Binary+" watch")
	assert.NotContains(t, await("other", "0/1 done"), "\x1b[")

	tmux("send-keys", "-t", "other", "s")
	await("other", "steer: _")
	tmux("send-keys", "-t", "other", "Keep the old API", "Enter")
	await("other", "guidance 1, last: Keep the old API")
	tmux("send-keys", "-t", "other", "q")
	assert.Contains(t, await("other", "exit code 0"), "as it was")

	tmux("send-keys", "-t", "own", "r")
	screen := await("own", "exit code 0")
	assert.Contains(t, screen, "[ralph] Complete! 1 iterations")
	assert.Contains(t, screen, "as it was")
	assert.NotContains(t, screen, "p pause")
	assert.Contains(t, p.Show("a.txt"), "Keep the old API")
}

func TestLogsReportAndNoticesOfARunWithAFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+`printf '\033[31mred\033[0m \033]0;title\007words\n' >&2
if [ "$RALPH_TASK_ID" = b ]; then echo "$RALPH_ATTEMPT" > bad; su --version; fi; true`, "a", "b")
	p.Config("limits: {attempts_per_task: 2}\n" + p.Read(".ralph/ralph.yml"))
	notices := make(chan string, 10)
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		notices <- gjson.GetBytes(body, "text").Str
		w.WriteHeader(http.StatusInternalServerError)
	}))
	defer webhook.Close()
	p.Setenv("RALPH_NOTIFY_WEBHOOK", webhook.URL)
	assert.Contains(t, p.Run(2, "run", "--max-iterations", "2").Stdout, "WARNING: A notice did not reach notify.webhook: it answered 500")
	p.Run(3, "run")
	p.Run(0, "retry")
	p.Run(1, "run", "--image", "Not An Image")
	require.Len(t, notices, 4)
	for _, want := range []string{"repo, ralph/test: The run has ended: limit. 1 of 2 tasks done", "Task b failed", "ended: incomplete", "Stopped by an error"} {
		assert.Contains(t, <-notices, want)
	}
	p.Run(3, "run")

	logs := p.Run(0, "logs", "b").Stdout
	assert.Equal(t, 4, strings.Count(logs, "): prompt\n"), "the attempts of three runs")
	assert.Regexp(t, `(?s)# The task: b.*: agent\n.*  red words\n.*: gates\n.*found a bad file.*: rejected: the gate check exited with 1`, logs)
	assert.NotRegexp(t, `\x1b|x1b|The task: a`, logs)
	assert.Contains(t, p.Run(1, "logs", "c").Stderr, `the run has no task "c"`)
	assert.Contains(t, p.Run(1, "logs", "--only", "all").Stderr, "choose one of prompt, agent")

	assert.Regexp(t, `(?s)1 of 2 tasks done, 1 failed.*Needs you:.*failed   b .*found a bad file.*Refused.* su: .*Done:.*evidence: gates`,
		p.Run(0, "report", "--html", "../report.html").Stdout)
	assert.Regexp(t, `(?s)Needs you.*class="added">&#43;b\n.*<td>su<.*Worker 1.*class="added">&#43;a\n`, p.Read("../report.html"))
	assert.Contains(t, p.Run(0, "report", "--markdown").Stdout, "| failed | b Task b |")
	assert.Contains(t, p.Run(1, "report", "--html", "no/such/folder").Stderr, "--html: ")
}
