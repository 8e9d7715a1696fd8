package agent

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/gateway"
)

// usableWith checks needs against an environment in which those variables are set.
func usableWith(t *testing.T, variables string) func(gateway.Needs) error {
	g, err := gateway.New(gateway.Options{Getenv: func(name string) string {
		if slices.Contains(strings.Fields(variables), name) {
			return "http://set.test"
		}
		return ""
	}})
	require.NoError(t, err)
	return func(needs gateway.Needs) error {
		_, err := g.Check(needs)
		return err
	}
}

func TestChoose(t *testing.T) {
	const all = "claude codex gemini opencode openclaw"
	for _, tc := range []struct{ programs, variables, name, says string }{
		{all, "ANTHROPIC_API_KEY OPENAI_API_KEY", "claude", "it is installed"},
		{all, "CLAUDE_CODE_OAUTH_TOKEN", "claude", "anthropic"},
		{all, "OPENAI_API_KEY", "codex", "openai"},
		{all, "GEMINI_API_KEY", "gemini", "gemini"},
		{all, "OPENAI_BASE_URL", "builtin", "openai"},
		{"claude openclaw", "GEMINI_API_KEY", "openclaw", "gemini"},
		{"opencode", "ANTHROPIC_API_KEY", "opencode", "claude is not on PATH"},
		{"", "ANTHROPIC_API_KEY OPENAI_API_KEY", "builtin", "there is a key for anthropic, but claude is not on PATH"},
		{"", "ANTHROPIC_API_KEY", "", "claude: claude is not on PATH\n"},
		{"opencode", "CLAUDE_CODE_OAUTH_TOKEN", "", "opencode: no key"},
		{all, "", "", "builtin: no key for the model provider openai: set OPENAI_API_KEY or OPENAI_BASE_URL"},
		{"codex", "CLAUDE_CODE_USE_FOUNDRY OPENAI_API_KEY", "", "CLAUDE_CODE_USE_FOUNDRY is set"},
		{"gemini", "GOOGLE_GENAI_USE_VERTEXAI OPENAI_API_KEY", "", "GOOGLE_GENAI_USE_VERTEXAI is set"},
	} {
		name, why, err := Choose(func(program string) bool { return strings.Contains(tc.programs, program) }, usableWith(t, tc.variables))
		assert.Equal(t, tc.name, name, tc)
		if tc.name == "" {
			assert.ErrorContains(t, err, tc.says)
		} else {
			assert.Contains(t, why, tc.says)
		}
	}
}

func TestAModelsNameSteersTheChoice(t *testing.T) {
	usable := usableWith(t, "ANTHROPIC_API_KEY OPENAI_BASE_URL GEMINI_API_KEY")
	for model, want := range map[string]string{"": "claude", "sonnet": "claude", "claude-opus-5": "claude", "qwen:9b": "builtin", "gemini-2.5-pro": "gemini"} {
		name, _, err := Choose(func(string) bool { return true }, Serving(model, usable))
		require.NoError(t, err)
		assert.Equal(t, want, name, model)
	}
}

func TestChooseRoute(t *testing.T) {
	const both = "ANTHROPIC_API_KEY OPENAI_API_KEY"
	for _, tc := range []struct {
		model, variables string
		want             route
	}{
		{"", both, route{gateway.Anthropic, DefaultAnthropicModel}},
		{"", "GEMINI_API_KEY", route{gateway.Gemini, DefaultGeminiModel}},
		{"gpt-5", both, route{gateway.OpenAI, "gpt-5"}},
		{"claude-opus-5", "OPENAI_API_KEY", route{gateway.Anthropic, "claude-opus-5"}},
		{"google/gemma", both, route{gateway.Gemini, "gemma"}},
		{"openai/anthropic/claude-opus-5", both, route{gateway.OpenAI, "anthropic/claude-opus-5"}},
		{"qwen:9b", both, route{gateway.OpenAI, "qwen:9b"}},
		{"glm", "ANTHROPIC_API_KEY", route{gateway.Anthropic, "glm"}},
		{"", "CLAUDE_CODE_USE_FOUNDRY OPENAI_API_KEY", route{gateway.Anthropic, DefaultAnthropicModel}},
	} {
		assert.Equal(t, tc.want, chooseRoute(Settings{Model: tc.model, Usable: usableWith(t, tc.variables)}), tc)
	}
}
