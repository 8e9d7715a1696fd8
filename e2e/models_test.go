package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/journal"
	"ralph/internal/testutil/scripted"
)

const namesModels = `{"project": "test", "tasks": [
  {"id": "easy", "title": "Task easy", "passes": false},
  {"id": "named", "title": "Task named", "model": "gpt-6-sol", "passes": false},
  {"id": "hard", "title": "Task hard", "model": "gpt-6.1-terra", "passes": false}
]}`

func TestEachTaskGetsItsModelAndAStrongerOneTakesOver(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", "a")
	p.Write("prd.json", namesModels)
	p.Commit()
	p.Write("../config/ralph/ralph.yml",
		"agent: {backend: builtin, model: gpt-6-luna, escalate: {model: gpt-6-astra}}\nverify: {review: false}")
	openAIAPI.serve(p, func(turn scripted.Turn) scripted.Reply {
		command := "rm -f bad; echo " + turn.Model + ` > "$RALPH_TASK_ID.txt"`
		if turn.Model == "gpt-6.1-terra" {
			command += "; touch bad"
		}
		return doing(command)(turn).Costing(100_000, 0)
	})

	// The run ends after the rejection, so the next one must know of it.
	assert.NotContains(t, p.Run(2, "run", "--max-iterations", "3").Stdout, "agent.escalate")
	assert.Equal(t, []string{"gpt-6-luna", "gpt-6-sol", "gpt-6.1-terra"}, slices.Sorted(maps.Keys(p.Status().Models)))
	assert.Regexp(t, `Model gpt-6-sol: \$0.40 \(200000 tokens in, 0 out\)\n.*Model gpt-6.1-terra: \$0.20`, p.Run(0, "status").Stdout)
	assert.Contains(t, p.Run(0, "run").Stdout, "An attempt at task hard was rejected, so agent.escalate has it now")

	assert.Equal(t, []string{"gpt-6-luna", "gpt-6-sol", "gpt-6-astra"}, []string{p.Show("easy.txt"), p.Show("named.txt"), p.Show("hard.txt")})
	assert.InDelta(t, 2, p.Status().Models["gpt-6-astra"].CostUSD, 1e-9)
}

func TestAnAgentThatCouldNotTakeOverIsReportedFirst(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", "a")
	model := openAIAPI.serve(p, doing(writesOwnFile))
	for settings, want := range map[string]string{
		"{command: [no-such-agent]}}":                     "agent.escalate: the agent's program no-such-agent was not found",
		"{model: gpt-6}}\nlimits: {attempts_per_task: 1}": "raise limits.attempts_per_task",
	} {
		p.Write("../config/ralph/ralph.yml", "agent: {backend: builtin, escalate: "+settings)
		assert.Contains(t, p.Run(1, "run").Stderr, want)
	}
	assert.Empty(t, model.Requests())
}

func TestARefusalOnPolicyFailsOnlyItsTask(t *testing.T) {
	t.Parallel()
	for _, a := range []realAgent{claudeAgent, builtinAgent} {
		t.Run(a.backend, a.isRefusedOneTask)
	}
}

func (a realAgent) isRefusedOneTask(t *testing.T) {
	p := modelProject(t, "verify: {review: false}\nlimits: {attempts_per_task: 1}\n", "a")
	p.Write("prd.json", `{"project": "test", "tasks": [
		{"id": "refused", "title": "A", "description": "Something unwelcome", "passes": false},
		{"id": "allowed", "title": "B", "passes": false}]}`)
	p.Commit()
	a.api.serve(p, func(turn scripted.Turn) scripted.Reply {
		if strings.Contains(turn.Prompt, "Something unwelcome") {
			return scripted.Refuse()
		}
		return doing(writesOwnFile)(turn)
	})

	result := p.Run(3, a.run(p, "--json")...)

	assert.Equal(t, []string{"allowed"}, p.Landed())
	assert.Equal(t, journal.Failed, p.Task("refused").State)
	assert.Contains(t, p.Task("refused").Reason, "refused the request on policy")
	assert.Empty(t, p.Events(result, journal.Retrying))
}

func TestASpendingLimitStopsTheRunAtOnce(t *testing.T) {
	p := modelProject(t, "", "a")
	model := openAIAPI.serve(p, scripted.Steps(scripted.Fail(429, "project_spend_limit_exceeded", "The scripted limit", nil)))

	assert.Contains(t, p.Run(1, builtinAgent.run(p)...).String(), "raise the spending limit of the account behind OPENAI_API_KEY")
	assert.Len(t, model.Requests(), 1)
	assert.Zero(t, p.Task("a").Attempts)
}
