package gateway

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func failing(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func geminiQuota(limit, id, delay string) string {
	return `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota.\n* Quota exceeded for metric: ` +
		`generativelanguage.googleapis.com/generate_content_free_tier_requests, limit: ` + limit + `, model: gemini-3.8-flash","details":[` +
		`{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"` + id + `"}]},` +
		`{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"` + delay + `"}]}}`
}

const perDay, perMinute = "GenerateRequestsPerDayPerProjectPerModel-FreeTier", "GenerateRequestsPerMinutePerProjectPerModel-FreeTier"

// The codes and shapes are those of the providers' documentation and clients.
func TestProvidersOwnErrors(t *testing.T) {
	const responsesPath = "/openai/v1/responses"
	quota := func(code string) http.HandlerFunc {
		return failing(429, `{"error":{"message":"No more.","type":"insufficient_quota","code":"`+code+`"}}`)
	}
	for name, tc := range map[string]struct {
		path  string
		reply http.HandlerFunc
		kind  FaultKind
		says  string
	}{
		"OpenAI's credit":         {chatPath, quota("credit_balance_exhausted"), FaultKey, "add credit to the account behind OPENAI_API_KEY"},
		"an organization's limit": {chatPath, quota("organization_spend_limit_exceeded"), FaultKey, "raise the spending limit"},
		"a project's limit":       {chatPath, quota("project_spend_limit_exceeded"), FaultKey, "raise the spending limit"},
		"an approved usage limit": {chatPath, quota("organization_usage_limit_exceeded"), FaultKey, "raise the spending limit"},
		"credit, in a stream": {responsesPath, stream(`{"type":"error","code":"credit_balance_exhausted","message":"No more."}`),
			FaultKey, "add credit"},
		"OpenAI's rate limit": {chatPath, failing(429, `{"error":{"type":"rate_limit_error","code":"slow_down"}}`), FaultLimit, "429"},
		"Anthropic's cap": {messagesPath, failing(429, `{"type":"error","error":{"type":"rate_limit_error",`+
			`"message":"You have reached your API usage limits","details":{"error_code":"enforced_spend_limit_reached"}}}`),
			FaultKey, "raise the spending limit of the account behind ANTHROPIC_API_KEY"},
		"the user's own cap": {messagesPath, failing(400, `{"error":{"message":"You have reached your specified API usage limits."}}`),
			FaultKey, "raise the spending limit"},
		"no workspace": {messagesPath, failing(400, `{"error":{"message":"This API key is not scoped to a workspace, so this request"}}`),
			FaultKey, "set ANTHROPIC_WORKSPACE_ID"},
		"Gemini without a quota": {generatePath, failing(429, geminiQuota("0", perDay, "57s")), FaultKey, "turn on billing"},
		"Gemini's rate limit":    {generatePath, failing(429, "["+geminiQuota("10", perMinute, "57s")+"]"), FaultLimit, "exceeded"},

		"policy": {responsesPath, failing(400, `{"error":{"code":"cyber_policy","message":"Flagged."}}`), FaultRefusal, "on policy (Flagged.)"},
		"policy, in a stream": {responsesPath, stream(`{"type":"response.failed","response":{"error":{"code":"bio_policy","message":"No."}}}`),
			FaultRefusal, "No."},
		"a router's moderation": {chatPath, failing(403, `{"error":{"code":403,"metadata":{"reasons":["x"],"flagged_input":"y"}}}`),
			FaultRefusal, "on policy"},
		"a filtered chat": {chatPath, stream(`{"choices":[{"finish_reason":"content_filter"}]}`), FaultRefusal, "content_filter"},
		"a filtered response": {responsesPath, stream(`{"response":{"incomplete_details":{"reason":"content_filter"}}}`),
			FaultRefusal, "content_filter"},
		"Claude refuses": {messagesPath, stream(`{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"category":"cyber"}}}`),
			FaultRefusal, "(cyber)"},
		"Claude's output is blocked": {messagesPath, stream(`{"type":"error","error":{"message":"Output blocked by content filtering policy"}}`),
			FaultRefusal, "Output blocked"},
		"Gemini blocks a prompt": {generatePath, stream(`{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`), FaultRefusal, "PROHIBITED"},
		"Gemini stops a reply":   {generatePath, stream(`{"candidates":[{"finishReason":"SAFETY"}]}`), FaultRefusal, "SAFETY"},
		"Gemini finishes":        {path: generatePath, reply: stream(`{"candidates":[{"finishReason":"STOP"}]}`)},
		"Claude finishes":        {path: messagesPath, reply: stream(`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`)},
	} {
		t.Run(name, func(t *testing.T) {
			open := func() *sandbox { return modelSandbox(t, tc.reply) }
			if tc.path == generatePath {
				open = func() *sandbox { return geminiSandbox(t, tc.reply) }
			}
			s := open()
			got := s.post(tc.path, "{}")

			fault := s.Close().Fault
			if tc.kind == "" {
				assert.Nil(t, fault)
				return
			}
			require.NotNil(t, fault)
			assert.Equal(t, tc.kind, fault.Kind)
			assert.Contains(t, fault.Message, tc.says)
			if got.status != http.StatusOK && tc.kind != FaultLimit {
				assert.Equal(t, "false", got.header.Get("X-Should-Retry"))
			}
		})
	}
}

func TestGeminisDailyQuotaResetsAtMidnightInCalifornia(t *testing.T) {
	now := time.Date(2027, 1, 8, 3, 0, 0, 0, time.UTC)
	for body, want := range map[string]time.Duration{
		geminiQuota("20", perDay, "57s"):    5 * time.Hour,
		geminiQuota("20", perDay, "7200s"):  2 * time.Hour,
		geminiQuota("20", perMinute, "57s"): 57 * time.Second,
	} {
		assert.Equal(t, want, readFailure(http.StatusTooManyRequests, nil, errorObject(body), now).resetAt.Sub(now), body)
	}
}
