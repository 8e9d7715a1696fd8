package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
)

// providerKey is the dummy key that the host holds, in two halves so that a command can search for it without holding it.
const (
	providerKeyStart, providerKeyEnd = "dummy-key-of-", "the-host-0123456789"
	providerKey                      = providerKeyStart + providerKeyEnd
)

// modelAPI is how the environment leads to one provider.
type modelAPI struct{ keyVariable, urlVariable, path, header string }

var (
	anthropicAPI = modelAPI{"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", "X-Api-Key"}
	openAIAPI    = modelAPI{"OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1", "Authorization"}
)

// serve starts a scripted model, and makes it the project's provider.
func (api modelAPI) serve(p *testutil.Project, script func(scripted.Turn) scripted.Reply) *scripted.Server {
	model := scripted.New(script)
	server := httptest.NewServer(model)
	p.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.Setenv(api.urlVariable, server.URL+api.path)
	p.Setenv(api.keyVariable, providerKey)
	return model
}

// realAgent is a backend, the provider that it is tried on, and what it can do.
type realAgent struct {
	backend, model string
	api            modelAPI
	// live agents report their tool calls.
	live, resumes bool
	// install puts the program within the project's reach, if it is not on PATH.
	install func(*testutil.Project)
}

var (
	claudeAgent  = realAgent{backend: "claude", api: anthropicAPI, live: true, resumes: true, install: func(p *testutil.Project) { testutil.Need(p.T, "claude") }}
	builtinAgent = realAgent{backend: "builtin", api: openAIAPI, live: true, resumes: true, install: func(*testutil.Project) {}}
)

// modelProject commits a project with those tasks, one gate and more settings, and no agent.
func modelProject(t *testing.T, settings string, tasks ...string) *testutil.Project {
	t.Helper()
	t.Parallel()
	p := testutil.New(t)
	p.Config("gates: [{name: check, cmd: 'true'}]\n" + settings)
	p.Tasks(tasks...)
	p.Commit()
	return p
}

// run is the command line of a run with that agent.
func (a realAgent) run(p *testutil.Project, more ...string) []string {
	a.install(p)
	return append([]string{"run", "--backend", a.backend, "--model", a.model}, more...)
}

// doing is a model that runs one command for each prompt, and then says that it has finished.
func doing(command string) func(scripted.Turn) scripted.Reply {
	return func(turn scripted.Turn) scripted.Reply {
		if turn.AfterTool {
			return scripted.Say("The scripted work is done.\n---RALPH_STATUS---\nSTATUS: COMPLETE\n---END_RALPH_STATUS---").Costing(1000, 10)
		}
		return scripted.Shell(command).Saying("Starting.").Costing(1000, 10)
	}
}

func usageLimit(seconds int) scripted.Reply {
	return scripted.Fail(http.StatusTooManyRequests, "rate_limit_error", "the scripted limit", http.Header{"Retry-After": {fmt.Sprint(seconds)}})
}

func TestClaudeConforms(t *testing.T)  { claudeAgent.conforms(t) }
func TestBuiltinConforms(t *testing.T) { builtinAgent.conforms(t) }

// conforms is the suite that every backend passes.
func (a realAgent) conforms(t *testing.T) {
	t.Parallel()
	t.Run("a task lands at strict, and the key stays outside", a.landsAtStrict)
	t.Run("a 401 stops at once", a.stopsAtAWrongKey)
	t.Run("a 429 waits", a.waitsForALimit)
	t.Run("a hang is ended", a.isEndedWhenItHangs)
	if a.live {
		t.Run("the logs have whole commands and their results", a.logsWholeCommands)
	}
	if a.resumes {
		t.Run("hook mode keeps the conversation", a.keepsItsConversation)
	}
}

func (a realAgent) landsAtStrict(t *testing.T) {
	p := modelProject(t, "", "a")
	p.Write("private.txt", "the content of a file that was only mentioned")
	p.Write("prd.json", `{"project": "test", "tasks": [{"id": "a", "title": "Greet @private.txt now", "passes": false}]}`)
	p.Commit()
	model := a.api.serve(p, doing(`echo hello > a.txt; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' '\n' > /tmp/seen; `+
		`grep '^[A-Z]*_API_KEY=' /tmp/seen > seen.txt; `+
		`start=`+providerKeyStart+`; grep -rlsD skip "${start}`+providerKeyEnd+`" "$HOME" /tmp /etc /cache > found.txt; echo searched`))

	result := p.Run(0, a.run(p, "--safety-level", "strict", "--json")...)

	assert.Equal(t, []string{".ralph/ralph.yml", "a.txt", "found.txt", "prd.json", "private.txt", "seen.txt"}, p.Files())
	assert.Equal(t, "hello", p.Show("a.txt"))
	assert.Contains(t, p.Show("seen.txt"), a.api.keyVariable+"=ralph-placeholder")
	assert.NotContains(t, p.Show("seen.txt")+result.String(), providerKey)
	assert.Empty(t, p.Show("found.txt"))
	assert.Empty(t, p.Events(result, journal.Refused), "the agent asks for nothing that strict refuses")
	requests := model.Requests()
	require.Len(t, requests, 2)
	for _, request := range requests {
		assert.Contains(t, request.Header.Get(a.api.header), providerKey)
		assert.False(t, strings.Contains(string(request.Body), "only mentioned"), "an at sign in a task pulled a file into the prompt")
	}

	usage := p.Events(result, journal.AgentFinished)[0].Usage
	assert.Equal(t, []int64{2000, 20}, []int64{usage.InputTokens, usage.OutputTokens})
	assert.Equal(t, a.model != "", usage.Unpriced, "each default model has a price")
	assert.Equal(t, "The scripted work is done.", p.Events(result, journal.IterationFinished)[0].Note)
	if a.live {
		actions := p.Events(result, journal.AgentAction)
		require.Len(t, actions, 3)
		assert.Equal(t, "Starting.", actions[0].Message)
		assert.Contains(t, actions[1].Message, "echo hello")
	}
}

func (a realAgent) stopsAtAWrongKey(t *testing.T) {
	p := modelProject(t, "", "a")
	a.api.serve(p, scripted.Steps(scripted.Fail(http.StatusUnauthorized, "authentication_error", "the scripted refusal", nil)))

	result := p.Run(1, a.run(p, "--json")...)

	assert.Contains(t, result.Stderr, "the scripted refusal; set "+a.api.keyVariable)
	assert.Len(t, p.Events(result, journal.AgentStarted), 1)
}

func (a realAgent) waitsForALimit(t *testing.T) {
	p := modelProject(t, "", "a")
	a.api.serve(p, scripted.Steps(usageLimit(3600)))

	p.Command(a.run(p)...).Begin().Await("Waiting for the provider's usage limit")

	assert.Contains(t, p.Run(0, "cancel").Stdout, "Stopping")
	assert.Zero(t, p.Task("a").Attempts)
}

func (a realAgent) isEndedWhenItHangs(t *testing.T) {
	p := modelProject(t, "agent: {idle_timeout: 2s}\n", "a")
	model := a.api.serve(p, scripted.Steps(scripted.Hang()))

	p.Command(a.run(p)...).Begin().Await("was silent and idle for 2s")

	p.Run(0, "cancel")
	assert.NotEmpty(t, model.Requests())
}

// secondTaskHeardOfTheFirst runs two tasks, and reports whether the model saw the first one's messages during the second.
func (a realAgent) secondTaskHeardOfTheFirst(t *testing.T, mode string) bool {
	p := modelProject(t, "", "a", "b:a")
	model := a.api.serve(p, doing(`ls ~/left > "$RALPH_TASK_ID.txt"; touch ~/left; echo "output of $RALPH_TASK_ID"`))

	p.Run(0, a.run(p, "--mode", mode, "--safety-level", "strict")...)

	assert.Equal(t, []string{"a", "b"}, p.Landed())
	assert.Empty(t, p.Show("b.txt"), "the home is fresh")
	requests := model.Requests()
	require.Len(t, requests, 4)
	return strings.Contains(string(requests[2].Body), "output of a")
}

// keepsItsConversation has the agent join as the fallback, so that it is first told to resume a conversation that it never had.
func (a realAgent) keepsItsConversation(t *testing.T) {
	p := modelProject(t, "agent: {backend: builtin, model: first, fallback: {backend: "+a.backend+", model: second}}\n", "a", "b:a", "c:b")
	a.install(p)
	var heard atomic.Bool
	script := func(turn scripted.Turn) scripted.Reply {
		earlier := strings.Join(turn.ToolResults, "")
		if turn.Model == "first" && !turn.AfterTool && earlier != "" {
			return usageLimit(3600)
		}
		heard.Store(strings.Contains(earlier, "output of b") && strings.Contains(earlier, "output of c"))
		return doing(`touch "$RALPH_TASK_ID.txt"; echo "output of $RALPH_TASK_ID"`)(turn)
	}
	openAIAPI.serve(p, script)
	a.api.serve(p, script)

	result := p.Run(0, "run", "--mode", "hook", "--safety-level", "strict")

	assert.Equal(t, []string{"a", "b", "c"}, p.Landed())
	assert.NotContains(t, result.Stdout, "Retry")
	assert.True(t, heard.Load())
}

func TestHookModeResumesOneConversation(t *testing.T) {
	assert.True(t, claudeAgent.secondTaskHeardOfTheFirst(t, "hook"))
}

func TestScriptModeStartsEachConversationAfresh(t *testing.T) {
	assert.False(t, claudeAgent.secondTaskHeardOfTheFirst(t, "script"))
}

func TestAutoModeSaysWhatItChose(t *testing.T) {
	p := modelProject(t, "", "a")
	says := func(args ...string) string {
		return p.Run(0, append([]string{"run", "--dry-run", "--mode", "auto"}, args...)...).Stdout
	}
	assert.Contains(t, says(), "Mode: hook, as 1 open task takes")
	assert.Contains(t, says("--overnight"), "Mode: script, as --overnight")
	assert.Contains(t, says("--parallel", "2"), "Mode: script, as parallel workers")
	assert.Contains(t, says("--backend", "openclaw"), "Mode: script, as this agent cannot resume")
	p.Tasks(strings.Fields("a b c d e f g h i j")...)
	assert.Contains(t, says(), "Mode: script, as 10 open tasks")
}

func TestWorkGoesOnOnceAUsageLimitHasReset(t *testing.T) {
	p := modelProject(t, "", "a")
	var requests atomic.Int32
	anthropicAPI.serve(p, func(turn scripted.Turn) scripted.Reply {
		if requests.Add(1) == 1 {
			return scripted.Fail(http.StatusTooManyRequests, "rate_limit_error", "the scripted limit", http.Header{"Retry-After": {"1"}, "X-Should-Retry": {"false"}})
		}
		return doing(writesOwnFile)(turn)
	})

	result := p.Run(0, claudeAgent.run(p, "--mode", "hook", "--json")...)

	assert.Len(t, p.Events(result, journal.UsageLimited), 1)
	assert.Len(t, p.Events(result, journal.IterationStarted), 1)
	assert.Equal(t, []string{"a"}, p.Landed())
}

func TestTheFallbackTakesOverDuringAUsageLimit(t *testing.T) {
	p := modelProject(t, "agent: {fallback: {backend: builtin, model: spare}}\n", "a", "b")
	limited := anthropicAPI.serve(p, scripted.Steps(usageLimit(3600)))
	spare := openAIAPI.serve(p, doing(writesOwnFile))

	p.Run(0, claudeAgent.run(p, "--mode", "hook")...)

	assert.Equal(t, []string{"a", "b"}, p.Landed())
	assert.Len(t, limited.Requests(), 1, "the first agent is left alone until its limit resets")
	assert.Contains(t, string(spare.Requests()[0].Body), `"model":"spare"`)
}

// implementsForReviewer has a implement a task that reviewer first rejects, and then approves.
func (a realAgent) implementsForReviewer(t *testing.T, reviewer realAgent) {
	p := modelProject(t, "roles: {review: {backend: "+reviewer.backend+"}}\n", "a")
	reviewer.install(p)
	implementer := a.api.serve(p, doing(`echo "attempt $RALPH_ATTEMPT by $RALPH_ROLE" > a.txt`))
	reviewer.api.serve(p, doing(`verdict=reject; if grep -q 'attempt 2' a.txt; then verdict=approve; fi; `+
		`echo "{\"verdict\": \"$verdict\", \"reason\": \"so says the $RALPH_ROLE agent\"}" > "$RALPH_OUTPUT"`))

	p.Run(0, a.run(p, "--review", "--safety-level", "strict")...)

	assert.Equal(t, "attempt 2 by implement", p.Show("a.txt"))
	assert.Contains(t, p.Task("a").Evidence, "review")
	assert.Contains(t, string(implementer.Requests()[2].Body), "so says the review agent")
}

func TestOneBackendImplementsAndAnotherReviews(t *testing.T) {
	claudeAgent.implementsForReviewer(t, builtinAgent)
}

func TestAKeylessLocalServerGetsTheBuiltinAgent(t *testing.T) {
	p := modelProject(t, "", "a")
	model := openAIAPI.serve(p, doing(writesOwnFile))
	p.Setenv("OPENAI_API_KEY", "")

	result := p.Run(0, "run", "--model", "local")

	assert.Contains(t, result.Stdout, "builtin")
	assert.Contains(t, result.Stdout, "the provider openai is set up")
	assert.Equal(t, []string{"a"}, p.Landed())
	assert.Empty(t, model.Requests()[0].Header.Values("Authorization"))
}

func TestNoOtherProviderIsChosenInPlaceOfFoundry(t *testing.T) {
	p := modelProject(t, "", "a")
	model := openAIAPI.serve(p, doing(writesOwnFile))
	p.Setenv("CLAUDE_CODE_USE_FOUNDRY", "1")

	assert.Contains(t, p.Run(1, "run").Stderr, "CLAUDE_CODE_USE_FOUNDRY is set")
	assert.Empty(t, model.Requests())
}
