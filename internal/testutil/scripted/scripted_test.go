package scripted

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func post(s *Server, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return w
}

func TestTheScriptSeesTheConversation(t *testing.T) {
	var got Turn
	s := New(func(turn Turn) Reply {
		got = turn
		return Say("done").Costing(10, 2)
	})
	const body = `{"model":"m","system":"Be brief.","tools":[{"name":"Bash"}],"messages":[
		{"role":"user","content":"List files."},
		{"role":"assistant","content":[{"type":"tool_use","name":"Bash","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","content":"main.go"},{"type":"text","text":"Go on."}]}]}`

	w := post(s, "/base/v1/messages?beta=true", body)

	assert.Equal(t, Turn{Prompt: "List files.\nGo on.", System: "Be brief.", Step: 1, ToolResults: []string{"main.go"}, AfterTool: true, Tools: []string{"Bash"}, Model: "m"}, got)
	assert.JSONEq(t, `{"id":"msg_scripted_1","type":"message","role":"assistant","model":"m","stop_reason":"end_turn",
		"content":[{"type":"text","text":"done"}],"usage":{"input_tokens":10,"output_tokens":2}}`, w.Body.String())
	require.Len(t, s.Requests(), 1)
	assert.Equal(t, "/base/v1/messages", s.Requests()[0].Path)
	assert.Equal(t, body, string(s.Requests()[0].Body))
}

func TestAToolCallIsStreamed(t *testing.T) {
	s := New(Steps(Bash("ls").Saying("Looking."), Say("done")))
	body := post(s, "/v1/messages", `{"stream":true}`).Body.String()
	assert.Regexp(t, `(?s)^event: message_start\n.*"text":"Looking\.".*"name":"Bash".*"partial_json":"{\\"command\\":\\"ls\\"}".*"stop_reason":"tool_use".*"message_stop"}\n\n$`, body)
}

func TestFailures(t *testing.T) {
	s := New(Steps(Fail(http.StatusTooManyRequests, "rate_limit_error", "slow down", http.Header{"retry-after": {"60"}})))
	w := post(s, "/v1/messages", "{}")
	assert.Equal(t, http.StatusTooManyRequests, w.Code)
	assert.Equal(t, "60", w.Header().Get("Retry-After"))
	assert.JSONEq(t, `{"type":"error","error":{"type":"rate_limit_error","message":"slow down"}}`, w.Body.String())

	assert.JSONEq(t, `{"input_tokens":1}`, post(s, "/v1/messages/count_tokens", "{}").Body.String())
	assert.Equal(t, http.StatusBadRequest, post(s, "/v1/messages", "{").Code)
	assert.Equal(t, http.StatusNotFound, post(s, "/v1/files", "{}").Code)
}
