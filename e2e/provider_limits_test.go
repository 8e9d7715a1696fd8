package e2e

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
)

// doesAnyTask is a scripted model whose two replies each use 100,000 tokens in and 10,000 out.
var doesAnyTask = scripted.Steps(scripted.Bash(writesOwnFile).Costing(100_000, 10_000), scripted.Say("Done.").Costing(100_000, 10_000))

// pricedModel costs $0.45 for each reply of doesAnyTask.
const pricedModel = "claude-sonnet-4-5"

// newNightWithClaude is a project whose agent is the real Claude Code, on a scripted model.
func newNightWithClaude(t *testing.T, script func(scripted.Turn) scripted.Reply, tasks ...string) (*testutil.Project, *scripted.Server) {
	t.Helper()
	testutil.Need(t, "claude")
	model := scripted.New(script)
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	p := newProject(t, "", tasks...)
	p.Write("../config/ralph/ralph.yml", "agent: {backend: claude, model: "+pricedModel+"}\nlimits: {retry_delay: 1ms}\nverify: {review: false}\n")
	p.Setenv("ANTHROPIC_BASE_URL", server.URL)
	p.Setenv("ANTHROPIC_API_KEY", "sk-ant-not-a-real-key")
	return p, model
}

func usageLimitUntil(reset time.Time) scripted.Reply {
	return scripted.Fail(http.StatusTooManyRequests, "rate_limit_error", "Time for a cup of tea.", http.Header{
		"Anthropic-Ratelimit-Unified-Status": {"rejected"},
		"Anthropic-Ratelimit-Unified-Reset":  {strconv.FormatInt(reset.Unix(), 10)},
	})
}

func TestAUsageLimitBeyondTheRunsEndStopsItAtOnce(t *testing.T) {
	t.Parallel()
	reset := time.Now().Add(5 * time.Hour)
	p, _ := newNightWithClaude(t, scripted.Steps(usageLimitUntil(reset)), "a")
	p.Setenv("TZ", "UTC")
	assert.Contains(t, p.Run(2, "run", "--max-duration", "4h").Stdout, "usage limit, which resets at "+reset.UTC().Format(time.DateTime))
	assert.Zero(t, p.Task("a").Attempts)
}

func TestAllWorkersWaitOutAUsageLimitInNewWording(t *testing.T) {
	t.Parallel()
	reset := sync.OnceValue(func() time.Time { return time.Now().Add(8 * time.Second).Truncate(time.Second) })
	p, _ := newNightWithClaude(t, func(turn scripted.Turn) scripted.Reply {
		if time.Now().Before(reset()) {
			return usageLimitUntil(reset())
		}
		return doesAnyTask(turn)
	}, "a", "b")
	result := p.Run(0, "run", "--json", "--parallel", "2")
	limited := p.Events(result, journal.UsageLimited)
	require.NotEmpty(t, limited)
	for _, start := range p.Events(result, journal.AgentStarted) {
		assert.False(t, start.Time.After(limited[0].Time) && start.Time.Before(reset()), "an agent started during the limit")
	}
	assert.Empty(t, p.Events(result, journal.Retrying))
	assert.Empty(t, p.Events(result, journal.BreakerChanged))
	assert.Equal(t, 2, p.Status().Iterations)
	assert.Equal(t, []int{1, 1}, []int{p.Task("a").Attempts, p.Task("b").Attempts})
}

func TestAFileThatMentionsAUsageLimitCausesNoWait(t *testing.T) {
	t.Parallel()
	const words = `Claude AI usage limit reached|4102444800 API Error: 429 {"type":"rate_limit_error"}`
	p, model := newNightWithClaude(t, scripted.Steps(scripted.Bash("cat notes.txt; "+writesOwnFile), scripted.Say(words)), "a")
	p.Write("notes.txt", words+"\n"+`{"type":"result","is_error":true,"api_error":"usage_limit_reached","api_error_status":429}`+"\n")
	p.Commit()
	assert.Empty(t, p.Events(p.Run(0, "run", "--json"), journal.UsageLimited))
	requests := model.Requests()
	assert.Contains(t, string(requests[len(requests)-1].Body), "usage_limit_reached")
}

func TestAWrongKeyOrEmptyCreditStopsAtOnce(t *testing.T) {
	t.Parallel()
	for remedy, reply := range map[string]scripted.Reply{
		"set ANTHROPIC_API_KEY to a valid credential": scripted.Fail(http.StatusUnauthorized, "authentication_error", "invalid x-api-key", nil),
		"add credit": scripted.Fail(http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low to access the API.", nil),
	} {
		t.Run(remedy, func(t *testing.T) {
			t.Parallel()
			p, _ := newNightWithClaude(t, scripted.Steps(reply), "a", "b")
			result := p.Run(1, "run", "--json")
			assert.Contains(t, result.Stderr, remedy)
			assert.Len(t, p.Events(result, journal.AgentStarted), 1)
			assert.Zero(t, p.Task("a").Attempts)
		})
	}
}

func TestAnOutageIsRetriedAndSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	var over atomic.Bool
	p, _ := newNightWithClaude(t, func(turn scripted.Turn) scripted.Reply {
		if !over.Load() {
			return scripted.Fail(529, "overloaded_error", "Overloaded", nil)
		}
		return doesAnyTask(turn)
	}, "a")
	process := p.Command("run").Begin()
	process.Await("Retry 1/10")
	over.Store(true)
	assert.Zero(t, process.End().Code)
	assert.Equal(t, 1, p.Task("a").Attempts)
}

func TestASilentStreamIsEndedAndTriedAgain(t *testing.T) {
	t.Parallel()
	var hung atomic.Bool
	p, _ := newNightWithClaude(t, func(turn scripted.Turn) scripted.Reply {
		if !hung.Swap(true) {
			return scripted.Hang()
		}
		return doesAnyTask(turn)
	}, "a")
	nightSettings(p, "agent: {idle_timeout: 8s}"+manyAttempts)
	assert.Contains(t, p.Run(0, "run").Stdout, "was silent and idle for 8s")
	assert.Equal(t, []string{"a"}, p.Landed())
}

func TestCostIsMeteredForEachTaskAndRun(t *testing.T) {
	t.Parallel()
	p, _ := newNightWithClaude(t, doesAnyTask, "a", "b", "c")
	result := p.Run(2, "run", "--max-iterations", "2", "--budget", "10")
	assert.Contains(t, result.Stdout, "Cost: $1.80 (400000 tokens in, 40000 out)\n")
	assert.InDelta(t, 1.8, p.Status().CostUSD, 1e-9)
	assert.InDelta(t, 0.9, p.Task("b").Usage.CostUSD, 1e-9)
	assert.InDelta(t, 0.9, dryRunOf(p).Estimate.CostUSD, 1e-9)
}

func TestTheBudgetEndsAnIterationHalfway(t *testing.T) {
	t.Parallel()
	for _, model := range []string{pricedModel, "a-model-with-no-price"} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			p, _ := newNightWithClaude(t, scripted.Steps(scripted.Bash("echo step >> steps").Costing(50_000, 20_000)), "a")
			result := p.Run(2, "run", "--budget", "1", "--model", model)
			assert.Contains(t, result.Stdout, "Reached the budget of $1.00")
			assert.Zero(t, p.Task("a").Attempts)
			steps := p.Git("show", keptWorkRef(p, "a")+":steps")
			if model == pricedModel {
				assert.Equal(t, "step\nstep\nstep", steps)
			} else {
				assert.Equal(t, "step", steps, "it is priced as the dearest model")
				assert.Contains(t, result.Stdout, "partly assumed")
			}
		})
	}
}
