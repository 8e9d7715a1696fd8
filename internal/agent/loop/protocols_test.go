package loop

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"ralph/internal/testutil/scripted"
)

// playback is a scripted server that answers each request with the next stream, and with the last from then on.
type playback struct {
	streams [][]string
	bodies  []gjson.Result
}

func (p *playback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	events := p.streams[min(len(p.bodies), len(p.streams)-1)]
	p.bodies = append(p.bodies, gjson.ParseBytes(body))
	for _, event := range events {
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

func chatStream(finish string, deltas ...string) (events []string) {
	for _, delta := range deltas {
		events = append(events, `{"choices":[{"delta":`+delta+`}]}`)
	}
	return append(events, `{"choices":[{"delta":{},"finish_reason":"`+finish+`"}]}`, "[DONE]")
}

func responsesStream(items ...string) (events []string) {
	for _, item := range items {
		events = append(events, `{"type":"response.output_item.done","item":`+item+`}`)
	}
	return append(events, `{"type":"response.completed","response":{}}`)
}

const (
	echoArguments = `"name":"shell","arguments":"{\"command\":\"echo hi\"}"`
	echoCall      = `"id":"call_0123456789","type":"function","function":{` + echoArguments + `}`
	signature     = `{"google":{"thought_signature":"c2lnbmF0dXJl"}}`
	reasoningItem = `{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"gAAAAB"}`
	messageItem   = `{"id":"msg_1","type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"On it"}]}`
	callItem      = `{"id":"fc_1","type":"function_call","call_id":"call_0123456789",` + echoArguments + `}`
)

func TestTheModelDecidesWhichAPIIsUsed(t *testing.T) {
	for path, models := range map[string][]string{
		"/responses":        {"gpt-6.2-sol", "gpt-5.6", "openai/gpt-6-luna", "global.openai.gpt-6-sol", "o3", "o4-mini"},
		"/chat/completions": {"gpt-4.1", "gpt-35-turbo", "gpt-oss:20b", "openai/gpt-oss-120b", "gemini-3.8-flash", "qwen3.5:9b", "olmo3"},
	} {
		for _, name := range models {
			server := scripted.New(scripted.Steps(scripted.Shell("echo hi"), scripted.Say("done")))
			final, err := newAgentOn(t, name, server, "").work(t.Context(), "task")
			require.NoError(t, err, name)
			assert.Equal(t, "done", final, name)
			assert.Equal(t, path, server.Requests()[0].Path, name)
		}
	}
}

func TestReasoningGoesBackWithTheNextChatRequest(t *testing.T) {
	for name, tc := range map[string]struct {
		deltas     []string
		path, want string
	}{
		"Gemini": {
			[]string{`{"tool_calls":[{"extra_content":` + signature + `,` + echoCall + `}]}`, `{"tool_calls":[{"extra_content":null}]}`},
			"tool_calls.0.extra_content", signature,
		},
		"DeepSeek": {
			[]string{`{"content":null,"reasoning_content":"Let me "}`, `{"reasoning_content":"look."}`, `{"tool_calls":[{` + echoCall + `}]}`},
			"reasoning_content", `"Let me look."`,
		},
		"OpenRouter": {
			[]string{
				`{"reasoning_details":[{"type":"reasoning.text","text":"Let me "}]}`,
				`{"reasoning_details":[{"type":"reasoning.text","text":"look.","signature":"s"},{"type":"reasoning.encrypted","data":"d"}]}`,
				`{"tool_calls":[{` + echoCall + `}]}`,
			},
			"reasoning_details", `[{"type":"reasoning.text","text":"Let me look.","signature":"s"},{"type":"reasoning.encrypted","data":"d"}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "conversation.json")
			server := &playback{streams: [][]string{chatStream("tool_calls", tc.deltas...), chatStream("stop", `{"content":"done"}`)}}
			for _, model := range []string{"first", "first", "second"} {
				_, err := newAgentOn(t, model, server, file).work(t.Context(), "task")
				require.NoError(t, err)
			}
			require.Len(t, server.bodies, 4)
			assert.JSONEq(t, tc.want, server.bodies[1].Get("messages.2."+tc.path).Raw)
			assert.JSONEq(t, tc.want, server.bodies[2].Get("messages.2."+tc.path).Raw, "in a resumed conversation")
			assert.JSONEq(t, `{"role":"assistant","tool_calls":[{`+echoCall+`}]}`, server.bodies[3].Get("messages.2").Raw, "for another model")
		})
	}
}

func TestEncryptedReasoningGoesBackWithTheNextResponsesRequest(t *testing.T) {
	server := &playback{streams: [][]string{responsesStream(reasoningItem, messageItem, callItem), responsesStream(messageItem)}}

	final, err := newAgentOn(t, "gpt-6.2-sol", server, "").work(t.Context(), "task")

	require.NoError(t, err)
	assert.Equal(t, "On it", final)
	second := server.bodies[1]
	assert.JSONEq(t, `[false,["reasoning.encrypted_content"],"read",false]`, second.Get("[store,include,tools.0.name,tools.0.strict]").Raw)
	assert.JSONEq(t, `[{"role":"user","content":"task"},`+reasoningItem+`,`+messageItem+`,
		{"type":"function_call","call_id":"call_0123456789",`+echoArguments+`},
		{"type":"function_call_output","call_id":"call_0123456789","output":"hi\n"}]`,
		second.Get("[input.1,input.2,input.3,input.4,input.5]").Raw)
}

func TestOnlyPassingFailuresOfAStreamAreRetried(t *testing.T) {
	failed := func(code string) []string {
		return []string{`{"type":"response.failed","response":{"error":{"code":"` + code + `","message":"scripted"}}}`}
	}
	for _, tc := range []struct {
		model    string
		events   []string
		says     string
		requests int
	}{
		{"o3", failed("server_error"), "server_error scripted", maxTries},
		{"o3", responsesStream(callItem)[:1], "broke off", maxTries},
		{"o3", failed("cyber_policy"), "cyber_policy scripted", 1},
		{"o3", failed("context_length_exceeded"), "too long for the model's context window", 1},
		{"o3", []string{`{"type":"error","code":"invalid_prompt","message":"scripted"}`}, "invalid_prompt scripted", 1},
		{"o3", []string{`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`}, "content filter", 1},
		{"m", chatStream("content_filter"), "content filter", 1},
		{"m", []string{`{"id":"1","error":{"code":502,"message":"scripted"},"choices":[{"finish_reason":"error"}]}`}, "scripted", maxTries},
	} {
		server := &playback{streams: [][]string{tc.events}}
		_, err := newAgentOn(t, tc.model, server, "").work(t.Context(), "task")
		require.ErrorContains(t, err, tc.says)
		assert.Len(t, server.bodies, tc.requests, tc.says)
	}
}

func TestTheCallsOfAResponseThatWasCutOffAreNotRun(t *testing.T) {
	cutOff := slices.Concat(responsesStream(reasoningItem, callItem)[:2], []string{`{"type":"response.incomplete","response":{}}`})
	server := &playback{streams: [][]string{cutOff, responsesStream(messageItem)}}
	_, err := newAgentOn(t, "o3", server, "").work(t.Context(), "task")
	require.NoError(t, err)
	assert.JSONEq(t, `["system","user","assistant","user"]`, server.bodies[1].Get("input.#.role").Raw)
	assert.Len(t, server.bodies[1].Get("input").Array(), 4)
}

func TestARefusalToRetryIsObeyed(t *testing.T) {
	server := scripted.New(scripted.Steps(scripted.Fail(429, "insufficient_quota", "scripted", http.Header{"X-Should-Retry": {"false"}})))
	_, err := newAgent(t, server, "").work(t.Context(), "task")
	require.ErrorContains(t, err, "scripted")
	assert.Len(t, server.Requests(), 1)
}

func TestAChatReplyIsTheSameHoweverItIsDivided(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.String(), 1, 8).Draw(t, "pieces")
		var d draft
		for _, piece := range pieces {
			text, _ := json.Marshal(piece)
			require.NoError(t, d.read(fmt.Appendf(nil, `{"choices":[{"finish_reason":"stop","delta":{"reasoning_content":%s,`+
				`"reasoning_details":[{"type":"reasoning.text","text":%[1]s}],"tool_calls":[{"function":{"arguments":%[1]s}}]}}]}`, text)))
		}
		r, err := d.reply()
		require.NoError(t, err)
		whole := strings.Join(pieces, "")
		require.Equal(t, whole, r.reasoning.Text)
		require.Equal(t, whole, gjson.GetBytes(r.reasoning.Details[0], "text").Str)
		require.Equal(t, whole, r.calls[0].Function.Arguments)
	})
}

// Whatever a server sends, what is kept of it can be saved and sent back.
func FuzzStreams(f *testing.F) {
	f.Add(strings.Join(responsesStream(reasoningItem, messageItem, callItem), "\n"))
	f.Add(strings.Join(chatStream("stop", `{"extra_content":`+signature+`,"reasoning_details":[{"type":"reasoning.text"}]}`), "\n"))
	f.Fuzz(func(t *testing.T, stream string) {
		var d draft
		var response reply
		for line := range strings.Lines(stream) {
			_ = d.read([]byte(line))
			_, _ = response.readEvent(gjson.Parse(line))
		}
		chat, _ := d.reply()
		for _, r := range []reply{chat, response} {
			_, err := json.Marshal(message{ToolCalls: r.calls, reasoning: r.reasoning})
			require.NoError(t, err)
		}
	})
}
