package loop

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sashabaranov/go-openai"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"ralph/internal/testutil/scripted"
)

func newAgent(t *testing.T, handler http.Handler, file string) *agent {
	return newAgentOn(t, "m", handler, file)
}

func newAgentOn(t *testing.T, name string, handler http.Handler, file string) *agent {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config := openai.DefaultConfig("")
	config.BaseURL = server.URL
	return &agent{model: model{config: config, name: name}, conversation: load(file, name), emit: func(EventType, string) {}}
}

func call(t *testing.T, name, arguments string) string {
	return (&agent{emit: func(EventType, string) {}}).run(t.Context(), &openai.FunctionCall{Name: name, Arguments: arguments})
}

func TestTools(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, exec.Command("sh", "-c", `git init -q; mkfifo pipe; seq 100000 > long; printf 'a\r\nb\r\n' > dos`).Run())
	for _, step := range [][3]string{
		{"edit", `{"path":"src/a.txt","new":"one\ntwo\ntwo\n"}`, `^Done`},
		{"edit", `{"path":"src/a.txt","old":"two","new":"2"}`, `occurs 2 times`},
		{"edit", `{"path":"src/a.txt","old":"one","new":"-1"}`, `^Done`},
		{"edit", `{"path":"src/a.txt","content":"misnamed"}`, `new is missing`},
		{"read", `{"path":"src/a.txt"}`, `^-1\ntwo\ntwo\n$`},
		{"edit", `{"path":"dos","old":"a\nb","new":"a\nc"}`, `^Done`},
		{"read", `{"path":"dos"}`, `^a\r\nc\r\n$`},
		{"read", `{"path":"long","line":7}`, `(?s)^7\n.*\n5139\n\[The file goes on at line 5140\.\]$`},
		{"read", `{"path":"pipe"}`, `not a plain file`},
		{"search", `{"pattern":"-1|none"}`, `^src/a.txt:1:-1\n$`},
		{"search", `{"pattern":"none"}`, `^No line matches`},
		{"shell", `{"command":"echo out; echo err >&2; exit 3"}`, `^out\nerr\n\n\[exit status 3\]$`},
		{"shell", `{"command":"seq 1000000"}`, `(?s)^1\n.*\[\.\.\. \d+ bytes left out \.\.\.\].*\n1000000\n$`},
		{"shell", `{"command":"echo begun; sleep 600","seconds":1}`, `ended after 1 seconds`},
		{"shell", `{"command":"cat pipe & echo started"}`, `^started\n$`},
		{"shell", `{"command":"echo > pipe"}`, `no output`},
		{"shell", `{"command":`, `do not fit`},
		{"browse", `{}`, `no tool "browse"`},
	} {
		result := call(t, step[0], step[1])
		assert.Regexp(t, step[2], result, step[1])
		assert.Less(t, len(result), maxResultBytes+100)
	}
}

func TestRetries(t *testing.T) {
	for status, requests := range map[int]int{500: maxTries, 429: maxTries, 401: 1, 400: 1} {
		server := scripted.New(scripted.Steps(scripted.Fail(status, "error", "scripted", nil)))
		_, err := newAgent(t, server, "").work(t.Context(), "task")
		require.ErrorContains(t, err, "scripted")
		assert.Len(t, server.Requests(), requests, status)
	}
}

// chunks answers the first request with those choices, and leaves the others to next.
func chunks(next http.Handler, choices ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if choices == nil {
			next.ServeHTTP(w, r)
		}
		for _, choice := range choices {
			fmt.Fprintf(w, "data: {\"choices\":[%s]}\n\n", choice)
		}
		choices = nil
	}
}

func TestOddStreams(t *testing.T) {
	const part = `{"delta":{"tool_calls":[{%s"function":{"name":"shell","arguments":%q}}]}}`
	whole := func(id, word string) string { return fmt.Sprintf(part, id, `{"command":"echo `+word+`"}`) }
	for want, choices := range map[string][]string{
		"in pieces\n": {fmt.Sprintf(part, `"index":0,`, `{"command":"echo in`), fmt.Sprintf(part, `"index":0,`, ` pieces"}`), `{"finish_reason":"stop"}`},
		"one\ntwo\n":  {whole(`"id":"a",`, "one"), whole(`"id":"b",`, "two"), `{"finish_reason":"tool_calls"}`},
		"":            {whole("", "cut off"), `{"finish_reason":"length"}`},
		"retried":     {whole("", "broken off")},
	} {
		echo := scripted.New(func(turn scripted.Turn) scripted.Reply {
			if turn.Step == 0 {
				return scripted.Say("<retried>")
			}
			return scripted.Say("<" + strings.Join(turn.ToolResults, "") + ">")
		})
		final, err := newAgent(t, chunks(echo, choices...), "").work(t.Context(), "task")
		require.NoError(t, err)
		assert.Equal(t, "<"+want+">", final)
	}
}

func TestAModelThatRepeatsItselfIsStopped(t *testing.T) {
	for _, reply := range []scripted.Reply{scripted.Shell("true"), scripted.Say("")} {
		_, err := newAgent(t, scripted.New(scripted.Steps(reply)), "").work(t.Context(), "task")
		assert.ErrorContains(t, err, "round in circles")
	}
}

func TestASmallContextWindowIsLearnt(t *testing.T) {
	steps, refusals := 0, 0
	server := scripted.New(func(turn scripted.Turn) scripted.Reply {
		if len(turn.Prompt)+len(strings.Join(turn.ToolResults, "")) > 10000 {
			refusals++
			return scripted.Fail(400, "exceed_context_size_error", "the request exceeds the available context size", nil)
		}
		if steps++; steps > 20 {
			return scripted.Say(turn.Prompt)
		}
		return scripted.Shell(fmt.Sprint("seq ", 5000+steps))
	})
	final, err := newAgent(t, server, "").work(t.Context(), "the task")
	require.NoError(t, err)
	assert.Equal(t, "the task", final)
	assert.Less(t, refusals, 5)

	_, err = newAgent(t, server, "").work(t.Context(), strings.Repeat("long ", 3000))
	assert.ErrorContains(t, err, "too long for the model's context window")
}

func TestAConversationIsResumedUnlessDamaged(t *testing.T) {
	file := filepath.Join(t.TempDir(), "conversation.json")
	echo := scripted.New(func(turn scripted.Turn) scripted.Reply { return scripted.Say(turn.Prompt) })
	hears := func(prompt string) string {
		final, err := newAgent(t, echo, file).work(t.Context(), prompt)
		require.NoError(t, err)
		return final
	}
	assert.Equal(t, "one", hears("one"))
	assert.Equal(t, "one\ntwo", hears("two"))
	require.NoError(t, os.WriteFile(file, []byte(`{"messages":[{"ro`), 0o600))
	assert.Equal(t, "three", hears("three"))
}

func TestForgettingLeavesAValidConversation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := func() string { return strings.Repeat("x", rapid.IntRange(1, 3000).Draw(t, "length")) }
		c := &conversation{Room: rapid.IntRange(100, 20000).Draw(t, "room")}
		for task := range rapid.IntRange(1, 3).Draw(t, "tasks") {
			prompt := fmt.Sprint("task ", task)
			c.begin(prompt)
			for step := range rapid.IntRange(0, 6).Draw(t, "steps") {
				id := fmt.Sprint(task, step)
				calls := []toolCall{{ID: id, Function: openai.FunctionCall{Arguments: text()}}}
				require.NoError(t, c.add(message{Role: "assistant", ToolCalls: calls}, message{Role: "tool", ToolCallID: id, Content: text()}))
				c.fit()

				shape, _ := json.Marshal(c.Messages)
				require.LessOrEqual(t, c.size(), c.Room)
				require.Equal(t, prompt, c.Messages[c.task].Content)
				require.Equal(t, "user", c.Messages[0].Role)
				for i, m := range c.Messages {
					require.Equal(t, m.Role == "tool", i > 0 && c.Messages[i-1].ToolCalls != nil, "%s", shape)
				}
				require.Nil(t, c.Messages[len(c.Messages)-1].ToolCalls)
			}
		}
	})
}
