//go:build heavy

package e2e

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil/scripted"
)

func TestHeavyAgentsLeaveARefusalToItsTask(t *testing.T) {
	t.Parallel()
	for _, a := range []realAgent{codexAgent, geminiAgent} {
		t.Run(a.backend, a.isRefusedOneTask)
	}
}

// OpenCode compacts a conversation only if it knows the model's context window.
func TestHeavyOpenCodeKnowsTheDefaultModels(t *testing.T) {
	t.Parallel()
	for name, api := range map[string]modelAPI{"anthropic": anthropicAPI, "openai": openAIAPI} {
		t.Run(name, func(t *testing.T) {
			p := modelProject(t, "verify: {review: false}\n", "a")
			var compacted atomic.Bool
			api.serve(p, func(turn scripted.Turn) scripted.Reply {
				switch {
				case len(turn.Tools) == 0:
					compacted.Store(true)
					return scripted.Say("A scripted summary.")
				case turn.Step == 0 && !compacted.Load():
					return scripted.Shell(writesOwnFile).Costing(990_000, 10)
				}
				return scripted.Say("Done.")
			})

			p.Run(0, opencodeAgent.run(p)...)

			assert.True(t, compacted.Load())
		})
	}
}

func TestHeavyCodexMaySearchItsOwnTools(t *testing.T) {
	p := modelProject(t, "verify: {review: false}\n", "a")
	model := openAIAPI.serve(p, doing(writesOwnFile))
	codex := codexAgent
	codex.model = "gpt-5.5"

	p.Run(0, codex.run(p)...)

	assert.Contains(t, string(model.Requests()[0].Body), `"type":"tool_search"`)
}
