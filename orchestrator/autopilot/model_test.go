package autopilot

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/config"
	"ralph/internal/testutil/scripted"
)

// withKeys is an environment in which those variables hold keys, and every provider is at address.
func withKeys(address string, keys ...string) func(string) string {
	return func(name string) string {
		if strings.HasSuffix(name, "_URL") {
			return address
		} else if slices.Contains(keys, name) {
			return "dummy-" + name
		}
		return ""
	}
}

func TestProvidersAreDetectedInOrderAndGivenNoTools(t *testing.T) {
	keys := []string{"VERCEL_OIDC_TOKEN", "AI_GATEWAY_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"}
	for i, want := range []string{"gateway", "gateway", "anthropic", "anthropic", "openai", "openrouter"} {
		var calls atomic.Int32
		model := scripted.New(func(scripted.Turn) scripted.Reply {
			if calls.Add(1) == 1 {
				return scripted.Fail(http.StatusServiceUnavailable, "overloaded_error", "busy", nil)
			}
			return scripted.Say("hello").Costing(10, 5)
		})
		server := httptest.NewServer(model)
		t.Cleanup(server.Close)
		m, err := DetectModel(config.Analysis{}, 0, withKeys(server.URL+"/v1", keys[i:]...))
		require.NoError(t, err)
		assert.Equal(t, want, m.provider.name)
		reply, err := m.complete(t.Context(), "hi")
		require.NoError(t, err)
		assert.Equal(t, completion{text: "hello", inputTokens: 10, outputTokens: 5}, reply)
		assert.Contains(t, fmt.Sprint(model.Requests()[1].Header), "dummy-"+keys[i])
		assert.NotContains(t, string(model.Requests()[1].Body), "tools")
	}
}

func TestNamedProvider(t *testing.T) {
	m, err := DetectModel(config.Analysis{Provider: "openai", Model: "small"}, 0, withKeys("", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"))
	require.NoError(t, err)
	assert.Equal(t, "small at api.openai.com", m.Name+" at "+m.base.Host)
	_, err = DetectModel(config.Analysis{Provider: "openrouter"}, 0, withKeys("", "ANTHROPIC_API_KEY"))
	assert.ErrorContains(t, err, "set OPENROUTER_API_KEY")
	m, err = DetectModel(config.Analysis{Provider: "anthropic"}, 0, withKeys("", "CLAUDE_CODE_OAUTH_TOKEN"))
	require.NoError(t, err)
	assert.Nil(t, m, "a subscription is for the agent alone")
}

func TestProviderFailuresNameTheRemedy(t *testing.T) {
	for _, key := range []string{"ANTHROPIC_API_KEY", "OPENAI_API_KEY"} {
		for status, want := range map[int]string{401: "Check the key in " + key, 404: "autopilot.analysis.model", 413: "too long", 500: "Try again"} {
			server := httptest.NewServer(scripted.New(scripted.Steps(scripted.Fail(status, "error", "no, dummy-"+key, nil))))
			t.Cleanup(server.Close)
			m, err := DetectModel(config.Analysis{}, 0, withKeys(server.URL+"/v1", key))
			require.NoError(t, err)
			_, err = m.complete(t.Context(), "hi")
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "dummy-")
		}
	}
}

func TestAnthropicRequestAndRefusal(t *testing.T) {
	model := scripted.New(scripted.Steps(scripted.Fail(404, "not_found_error", "no such model", http.Header{"Request-Id": {"r1"}})))
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	m, err := DetectModel(config.Analysis{Model: "small"}, 0, withKeys(server.URL, "ANTHROPIC_API_KEY"))
	require.NoError(t, err)
	_, err = m.complete(t.Context(), "hi")
	assert.ErrorContains(t, err, "anthropic: 404 no such model (request_id: r1, path: /v1/messages, type: not_found_error)")
	request := model.Requests()[0]
	assert.Equal(t, "dummy-ANTHROPIC_API_KEY", request.Header.Get("X-Api-Key"))
	assert.Equal(t, anthropicVersion, request.Header.Get("Anthropic-Version"))
	assert.JSONEq(t, `{"model":"small","max_tokens":8192,"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]}]}`, string(request.Body))
}

func TestOnlyARefusedRequestIsTooLong(t *testing.T) {
	for status, want := range map[int]bool{0: false, 400: true, 413: true, 422: true, 429: false, 504: false} {
		assert.Equal(t, want, saysTooLong(status, "that was too long"), status)
	}
	assert.False(t, saysTooLong(400, "no such model"))
}

func TestTheAnalysisFollowsTheUsersAnthropicSettings(t *testing.T) {
	model := scripted.New(scripted.Steps(scripted.Say("Scripted.")))
	server := httptest.NewServer(model)
	defer server.Close()
	env := map[string]string{"ANTHROPIC_API_KEY": "k", "ANTHROPIC_BASE_URL": server.URL, "ANTHROPIC_WORKSPACE_ID": "wrkspc_1"}
	getenv := func(name string) string { return env[name] }

	m, err := DetectModel(config.Analysis{}, 0, getenv)
	require.NoError(t, err)
	_, err = m.complete(t.Context(), "hello")
	require.NoError(t, err)
	assert.Equal(t, "wrkspc_1", model.Requests()[0].Header.Get("Anthropic-Workspace-Id"))

	env["CLAUDE_CODE_USE_BEDROCK"] = "1"
	m, err = DetectModel(config.Analysis{}, 0, getenv)
	require.NoError(t, err)
	assert.Nil(t, m, "a report must not go past the user's cloud")
}
