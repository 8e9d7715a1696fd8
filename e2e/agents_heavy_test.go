//go:build heavy

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ralph/internal/testutil"
)

var (
	geminiAPI = modelAPI{"GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "", "X-Goog-Api-Key"}

	codexAgent    = realAgent{backend: "codex", api: openAIAPI, live: true, resumes: true, install: installAgents}
	geminiAgent   = realAgent{backend: "gemini", api: geminiAPI, live: true, resumes: true, install: installAgents}
	opencodeAgent = realAgent{backend: "opencode", api: anthropicAPI, live: true, resumes: true, install: installAgents}
	openclawAgent = realAgent{backend: "openclaw", api: anthropicAPI, install: installAgents}
)

// installAgents puts what scripts/tools/agents.sh installs on the project's PATH.
func installAgents(p *testutil.Project) {
	tools := os.Getenv("RALPH_TEST_TOOLS")
	programs := filepath.Join(tools, "agents-1", "node_modules", ".bin")
	testutil.Need(p.T, filepath.Join(programs, "openclaw"))
	p.Setenv("PATH", strings.Join([]string{programs, filepath.Join(tools, "agents-node-24", "bin"), os.Getenv("PATH")}, ":"))
}

func TestHeavyCodexConforms(t *testing.T)    { codexAgent.conforms(t) }
func TestHeavyGeminiConforms(t *testing.T)   { geminiAgent.conforms(t) }
func TestHeavyOpenCodeConforms(t *testing.T) { opencodeAgent.conforms(t) }
func TestHeavyOpenClawConforms(t *testing.T) { openclawAgent.conforms(t) }

func TestHeavyAgentsServeEveryProvider(t *testing.T) {
	t.Parallel()
	for _, a := range []realAgent{opencodeAgent, openclawAgent} {
		for name, route := range map[string]struct {
			api   modelAPI
			model string
		}{"openai": {api: openAIAPI}, "compatible": {openAIAPI, "vendor/local:7b"}, "gemini": {api: geminiAPI}} {
			a.api, a.model = route.api, route.model
			t.Run(a.backend+" on "+name, a.landsAtStrict)
		}
	}
}

func TestHeavyCodexReviewsClaude(t *testing.T) { claudeAgent.implementsForReviewer(t, codexAgent) }
