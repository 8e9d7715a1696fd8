package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/ui"
)

var tenNightTasks = strings.Fields("1 2 3 4 5 6 7 8 9 10")

// nightSettings adds to the repository's configuration, and trusts it.
func nightSettings(p *testutil.Project, yaml string) {
	p.T.Helper()
	p.Config(p.Read(".ralph/ralph.yml") + yaml + "\n")
	p.Commit()
	p.Run(0, "trust")
}

// manyAttempts is for tests with short timeouts, which a loaded machine can make a sound agent miss too.
const manyAttempts = "\nlimits: {attempts_per_task: 30, no_progress_threshold: 30, same_error_threshold: 30}"

// keptWorkRef returns the ref with a task's unfinished work.
func keptWorkRef(p *testutil.Project, id string) string {
	p.T.Helper()
	ref := p.Task(id).Ref
	require.NotEmpty(p.T, ref)
	return ref
}

func TestAnAgentThatCommitsItsOwnWorkMakesProgress(t *testing.T) {
	t.Parallel()
	p := newProject(t, `echo step >> steps; git add -A; git commit -qm step || exit 1
if [ "$RALPH_ATTEMPT" -lt 4 ]; then `+testutil.Claim("IN_PROGRESS")+"fi", "a")
	result := p.Run(0, "run", "--json")
	assert.Empty(t, p.Events(result, journal.BreakerChanged))
	assert.Equal(t, "step\nstep\nstep\nstep", p.Show("steps"))
	assert.Equal(t, []string{"a"}, p.Landed())
}

func TestTheSameOutputWithDifferentDiffsKeepsTheBreakerClosed(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+"echo 'Error: all done'", tenNightTasks...)
	result := p.Run(0, "run", "--json", "--overnight", "--safety-level", "strict")
	assert.Empty(t, p.Events(result, journal.BreakerChanged))
	assert.Equal(t, tenNightTasks, p.Landed())
}

func TestOneTaskThatChangesNothingFailsAndNineLand(t *testing.T) {
	t.Parallel()
	p := newProject(t, `[ "$RALPH_TASK_ID" = 2 ] && exit 0; `+writesOwnFile, tenNightTasks...)
	result := p.Run(3, "run")
	assert.Equal(t, strings.Fields("1 3 4 5 6 7 8 9 10"), p.Landed())
	assert.Equal(t, journal.Failed, p.Task("2").State)
	assert.Equal(t, journal.BreakerClosed, p.Status().Breaker)
	assert.Regexp(t, `(?s)Circuit breaker HALF_OPEN.*Circuit breaker CLOSED`, result.Stdout)
	assert.Regexp(t, `11 iterations, 9 tasks completed in \S+
\[ralph\] Tasks: 9 of 10 done. Commits: 9. Cost: \$0.00 .*
\[ralph\] Evidence: gates for 9
\[ralph\]   2 \(Task 2\) is failed: no progress in 2 attempts.*
\[ralph\] Next steps:
.*git log --stat HEAD..ralph/test
.*ralph retry
.*Carry on: ralph run
`, result.Stdout)
}

func TestAnOpenBreakerLastsUntilItIsReset(t *testing.T) {
	t.Parallel()
	p := newProject(t, "true", "a", "b", "c")
	// The second run opens what the first left half open.
	p.Run(2, "run", "--max-iterations", "2")
	assert.Equal(t, journal.BreakerHalfOpen, p.Status().Breaker)
	assert.Contains(t, p.Run(1, "run").Stderr, "--reset-circuit")
	assert.Equal(t, 1, p.Status().Iterations)

	p.Agent(writesOwnFile)
	refused := p.Run(1, "run")
	assert.Contains(t, refused.Stderr, "[ralph] ERROR: The circuit breaker is OPEN")
	assert.NotContains(t, refused.Stdout, "Iteration")
	assert.NotContains(t, p.Run(3, "run", "--reset-circuit").Stdout, "--reset-circuit")
	assert.Equal(t, []string{"b", "c"}, p.Landed())
	assert.Equal(t, journal.BreakerClosed, p.Status().Breaker)
}

func TestBreakerThresholds(t *testing.T) {
	t.Parallel()
	const failsAlike = `echo "$RALPH_TASK_ID $RALPH_ATTEMPT" > bad`
	for name, tc := range map[string]struct {
		agent, variable, level string
		code, iterations       int
	}{
		"the same error":          {failsAlike, "", "moderate", 1, 5},
		"fewer of the same error": {failsAlike, "CB_SAME_ERROR_THRESHOLD=2", "moderate", 1, 2},
		"less without progress":   {"true", "CB_NO_PROGRESS_THRESHOLD=1", "moderate", 1, 1},
		"more without progress":   {"true", "CB_NO_PROGRESS_THRESHOLD=6 CB_SAME_ERROR_THRESHOLD=99", "moderate", 1, 6},
		"off at minimal":          {"true", "", "minimal", 3, 8},
		"not a number":            {"true", "CB_NO_PROGRESS_THRESHOLD=many", "moderate", 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, tc.agent, "a", "b")
			p.Env = append(p.Env, strings.Fields(tc.variable)...)
			result := p.Run(tc.code, "run", "--json", "--safety-level", tc.level)
			assert.Len(t, p.Events(result, journal.IterationStarted), tc.iterations)
			assert.Equal(t, tc.code == 1 && tc.iterations > 0, strings.Contains(result.Stderr, "breaker is OPEN"), result.Stderr)
		})
	}
}

func TestCallsAnHourAreCountedAcrossRuns(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b", "c")
	p.Run(2, "run", "--calls", "2", "--max-iterations", "1")
	waiting := p.Command("run", "--calls", "2").Begin()
	waiting.Await("Waiting for the limit of 2 calls an hour (--calls): ")
	assert.WithinDuration(t, time.Now().Add(time.Hour), p.Status().WaitingUntil, 15*time.Minute)
	p.Run(0, "cancel")
	assert.Equal(t, 143, waiting.End().Code)
	assert.Equal(t, []string{"a", "b"}, p.Landed())

	assert.Contains(t, p.Run(2, "run", "--calls", "2", "--max-duration", "30m").Stdout, "which resets at")
	p.Run(0, "run", "--calls", "3")
	assert.Equal(t, 1, p.Task("c").Attempts)
}

func TestAnAgentThatCannotWorkIsRetriedTenTimes(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo cannot start >&2; exit 7", "a")
	result := p.Run(1, "run", "--json")
	retries := p.Events(result, journal.Retrying)
	require.Len(t, retries, 10)
	for i, milliseconds := range []float64{1, 2, 4, 8, 16, 32, 64, 128, 256, 300} {
		assert.InDelta(t, 1.125, 1000*retries[i].Seconds/milliseconds, 0.1251, "the delay, with up to a quarter more")
		assert.Contains(t, ui.Describe(retries[i]), fmt.Sprintf("Retry %d/10 in ", i+1))
	}
	assert.Len(t, p.Events(result, journal.AgentFinished), 11)
	assert.Regexp(t, `ERROR: Agent invocation failed after 10 retries.*cannot start`, result.Stderr)
	assert.Equal(t, journal.Pending, p.Task("a").State)
	assert.Zero(t, p.Task("a").Attempts)
	assert.Equal(t, journal.BreakerClosed, p.Status().Breaker)
}

func TestAnAgentsTimeoutsKeepItsWorkAndSpendAnAttempt(t *testing.T) {
	t.Parallel()
	for setting, tc := range map[string]struct{ hang, reason string }{
		"timeout: 3s":      {"while sleep 0.2; do echo working; done", "ran out of time after 3s"},
		"idle_timeout: 3s": {"sleep 600", "was silent and idle for 3s"},
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "test -e half && touch rest && exit 0; echo half > half; "+testutil.Claim("COMPLETE")+tc.hang, "a")
			nightSettings(p, "agent: {"+setting+"}"+manyAttempts)
			assert.Contains(t, p.Run(0, "run").Stdout, "Not accepted: the agent "+tc.reason)
			assert.Equal(t, "half", p.Show("half"))
			assert.GreaterOrEqual(t, p.Task("a").Attempts, 2)
		})
	}
}

func TestAQuietButBusyBuildSurvives(t *testing.T) {
	t.Parallel()
	// It speaks only when the machine is too loaded to let it be busy.
	p := newProject(t, `bash -c 'TIMEFORMAT=%P; while ((SECONDS < 7)); do
share=$({ time for ((i = 0; i < 20000; i++)); do :; done; } 2>&1); ((${share%.*} > 15)) || echo starved
done' && `+writesOwnFile, "a")
	nightSettings(p, "agent: {idle_timeout: 4s}")
	assert.NotContains(t, p.Run(0, "run").Stdout, "silent")
	assert.Equal(t, 1, p.Task("a").Attempts)
}

func TestTheRunsTimeoutEndsAnAgent(t *testing.T) {
	t.Parallel()
	p := newProject(t, "sleep 3600", "a")
	assert.Contains(t, p.Run(2, "run", "--max-duration", "3s").Stdout, "Reached the maximum duration of 3s")
	assert.Equal(t, journal.Pending, p.Task("a").State)
	assert.Zero(t, p.Task("a").Attempts)
}

func TestAChildThatHoldsTheOutputOpenStopsNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+testutil.Claim("COMPLETE")+"setsid sleep 3600 &", "a", "b")
	p.Run(0, "run")
	assert.Equal(t, []string{"a", "b"}, p.Landed())
	assert.Equal(t, 2, p.Status().Iterations)
}

func TestParkedTasksKeepTheirWorkAndLaterPromptsKnow(t *testing.T) {
	t.Parallel()
	p := newProject(t, `case $RALPH_TASK_ID in
stuck) echo half > half; `+testutil.Claim("BLOCKED")+`;;
broken) echo "$RALPH_ATTEMPT" > bad;;
*) cat > "$RALPH_TASK_ID.txt";;
esac`, "stuck", "broken", "after:stuck", "free")
	nightSettings(p, "limits: {attempts_per_task: 2}")
	result := p.Run(3, "run")
	assert.Equal(t, []string{"free"}, p.Landed())
	assert.Contains(t, p.Show("free.txt"), "[blocked] stuck: Task stuck (the agent says BLOCKED)")
	assert.Contains(t, p.Show("free.txt"), "[failed] broken: Task broken (after 2 attempts, the gate check exited with 1)")
	assert.Equal(t, "half", p.Git("show", keptWorkRef(p, "stuck")+":half"))
	assert.Equal(t, "2", p.Git("show", keptWorkRef(p, "broken")+":bad"))
	assert.Contains(t, result.Stdout, "Its work: git show "+keptWorkRef(p, "stuck"))
	assert.NotContains(t, p.Run(3, "run").Stdout, "Iteration", "parked tasks stay parked")

	assert.Contains(t, p.Run(1, "retry", "nothing").Stderr, `no task "nothing"`)
	assert.Contains(t, p.Run(1, "retry", "free").Stderr, "task free is done")
	assert.Contains(t, p.Run(1, "retry", "stuck", "--allow-deps").Stderr, "leave out --allow-deps")
	p.Agent(`rm -f bad; cat > "$RALPH_TASK_ID.txt"`)
	assert.Contains(t, p.Run(0, "retry", "stuck").Stdout, "Carry on: ralph run")
	p.Run(3, "run")
	assert.Equal(t, "half", p.Show("half"))
	p.Run(0, "retry")
	p.Run(0, "run")
	assert.Contains(t, p.Show("broken.txt"), "found a bad file")
	assert.Equal(t, []string{"free", "stuck", "after", "broken"}, p.Landed())
	assert.Empty(t, p.Git("for-each-ref", "refs/ralph"))
	assert.Contains(t, p.Run(0, "retry").Stdout, "No task has failed or is blocked")
}

func TestRetryReachesARunThatIsUnderWay(t *testing.T) {
	t.Parallel()
	p := newProject(t, `if [ "$RALPH_TASK_ID" = a ] && [ ! -e half ]; then echo half > half; `+testutil.Claim("BLOCKED")+"else "+writesOwnFile+"fi", "a", "b")
	nightSettings(p, fmt.Sprintf(`hooks: {iteration: 'if grep -q "Task b"; then %s retry a; fi'}`, p.Binary))
	result := p.Run(0, "run")
	assert.Equal(t, []string{"b", "a"}, p.Landed())
	assert.Contains(t, result.Stdout, "[ralph] Task a will be tried again")
	assert.NotContains(t, result.Stdout, "Carry on")
}

func TestHooksGetTheirEventsAndCannotStopARun(t *testing.T) {
	t.Parallel()
	const key = "sk-ant-not-a-real-key"
	p := newProject(t, writesOwnFile, "a", "b", "c")
	p.Setenv("ANTHROPIC_API_KEY", key)
	nightSettings(p, `hooks: {session_init: 'cat >> ../events; echo "$ANTHROPIC_API_KEY"', iteration: 'cat >> ../events; echo broken; exit 9', stop: 'cat >> ../events'}`)
	p.Run(2, "run", "--max-iterations", "1", "--no-hooks")
	assert.NoFileExists(t, filepath.Join(p.Base, "events"))

	result := p.Run(0, "run")
	var events []string
	for line := range strings.Lines(p.Read("../events")) {
		var e journal.Event
		require.NoError(t, json.Unmarshal([]byte(line), &e))
		events = append(events, string(e.Kind)+" "+e.Task)
	}
	assert.Equal(t, []string{"run_started ", "iteration_finished b", "iteration_finished c", "run_finished "}, events)
	assert.Contains(t, result.Stdout, "The iteration hook failed: exit status 9\n[ralph] broken")
	assert.Contains(t, result.Stdout, "The session_init hook says: [redacted]")
	assert.NotContains(t, result.String()+p.Run(0, "run").String(), key)
}

func TestADryRunSaysWhenItsEstimateIsAGuess(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b", "c")
	assert.Contains(t, p.Run(0, "run", "--dry-run").Stdout, "(a guess, ")
	took := p.Events(p.Run(2, "run", "--json", "--max-iterations", "1"), journal.IterationFinished)[0].Seconds
	assert.NotContains(t, p.Run(0, "run", "--dry-run").Stdout, "guess")
	assert.InDelta(t, 2*took, dryRunOf(p).Estimate.Seconds, 1e-6)
}
