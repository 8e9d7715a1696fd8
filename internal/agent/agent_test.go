package agent

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/gateway"
)

func backend(t *testing.T, settings Settings) Backend {
	b, err := New(settings)
	require.NoError(t, err)
	return b
}

var commandSettings = Settings{Backend: "command", Command: []string{"./agent", "--fast"}}

// read feeds output to a new Reader in pieces that ignore line endings.
func read(b Backend, output string) (result Result, actions []Action) {
	r := b.NewReader(func(a Action) { actions = append(actions, a) })
	for piece := range slices.Chunk([]byte(output), 7) {
		_, _ = r.Write(piece)
	}
	result = r.Result()
	return result, actions
}

// captured returns what Claude Code 2.1 printed against a scripted model, less
// its statistics.
func captured(t *testing.T, name string) string {
	output, err := os.ReadFile("testdata/claude-" + name + ".jsonl")
	require.NoError(t, err)
	return string(output)
}

func TestNew(t *testing.T) {
	for _, name := range []string{"", "cli", "claude"} {
		assert.Equal(t, "claude", backend(t, Settings{Backend: name}).Program())
	}
	_, err := New(Settings{Backend: "hal"})
	require.ErrorContains(t, err, "one of builtin, claude, ")
	_, err = New(Settings{Backend: "command"})
	require.ErrorContains(t, err, "set agent.command")
}

func TestClaudeInvocation(t *testing.T) {
	claude := backend(t, Settings{Model: "sonnet"})
	plain := claude.Invocation(Request{Prompt: "fix @main.go"})
	assert.Equal(t, "fix @main.go", plain.Stdin)
	assert.Contains(t, plain.Args, "--model=sonnet")
	assert.NotContains(t, strings.Join(plain.Args, " "), "WebSearch")

	other := claude.Invocation(Request{Prompt: "\n/clear", ProviderTools: true})
	assert.Regexp(t, `^\w[^/]*/clear$`, other.Stdin)
	assert.Contains(t, strings.Join(other.Args, " "), "WebSearch")
}

func TestClaudeSuccess(t *testing.T) {
	result, actions := read(backend(t, Settings{}), "a stray line\n{broken\n"+strings.TrimSpace(captured(t, "success")))

	assert.True(t, result.Succeeded)
	assert.False(t, result.Failed)
	assert.Equal(t, Claim{Status: Complete, Notes: "Wrote hello.txt."}, ReadClaim(result.Final, "do the task"))
	require.Len(t, actions, 6)
	assert.Equal(t, []Action{
		{ActionMessage, "I will look first.", ""}, {ActionTool, "Bash echo hello", ""},
		{ActionResult, "hello", ""}, {ActionTool, "Write hello.txt", ""},
	}, actions[:4])
}

func TestClaudeFailures(t *testing.T) {
	for name, want := range map[string]gateway.Fault{
		"wrong-key":    {Kind: gateway.FaultKey},
		"empty-credit": {Kind: gateway.FaultKey},
		"rate-limit":   {Kind: gateway.FaultLimit},
		"usage-limit":  {Kind: gateway.FaultLimit, ResetAt: time.Unix(4102444800, 0)},
		"overloaded":   {Kind: gateway.FaultPassing},
		"budget":       {},
		"too-long":     {},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := read(backend(t, Settings{}), captured(t, name))
			assert.True(t, result.Failed)
			var got gateway.Fault
			if result.Fault != nil {
				got = gateway.Fault{Kind: result.Fault.Kind, ResetAt: result.Fault.ResetAt}
			}
			assert.Equal(t, want, got)
		})
	}
}

func TestClaudeWithoutAResultClaimsNothing(t *testing.T) {
	output := strings.TrimSpace(captured(t, "success"))
	result, _ := read(backend(t, Settings{}), output[:strings.LastIndex(output, "\n")])
	assert.Zero(t, result)
}

func TestTalkOfALimitIsNoFault(t *testing.T) {
	talk := strings.ReplaceAll(captured(t, "success"), "hello", "usage_limit_reached 429 rate_limit")
	result, _ := read(backend(t, Settings{}), talk)
	assert.Nil(t, Classify(result, nil))

	result, _ = read(backend(t, commandSettings), captured(t, "usage-limit"))
	assert.Nil(t, Classify(result, nil), "a command's output is never structured")
}

func TestCommand(t *testing.T) {
	command := backend(t, commandSettings)
	assert.Equal(t, Invocation{Args: []string{"./agent", "--fast"}, Stdin: "/task"}, command.Invocation(Request{Prompt: "/task"}))

	const output = "one\r\n\n\x1b[2Jtwo\u202e"
	result, actions := read(command, output)
	assert.Equal(t, Result{Final: output}, result)
	assert.Equal(t, []Action{{ActionMessage, "one\r", ""}, {ActionMessage, "\x1b[2Jtwo\u202e", ""}}, actions)
	assert.Equal(t, "[2Jtwo", Summary(actions[1].Text))
}

func TestReadersUseBoundedMemory(t *testing.T) {
	megabyte := bytes.Repeat([]byte("x"), 1<<20)
	lines := bytes.Repeat([]byte(`{"type":"user","text":"`+strings.Repeat("x", 4070)+"\"}\n"), 256)
	for _, settings := range []Settings{{}, commandSettings} {
		r := backend(t, settings).NewReader(nil)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _ = io.WriteString(r, `{"type":"assistant","text":"`)
		for range 64 {
			_, _ = r.Write(megabyte)
		}
		for range 1024 {
			_, _ = r.Write(lines)
		}
		_, _ = io.WriteString(r, captured(t, "success"))
		runtime.ReadMemStats(&after)

		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32<<20), settings.Backend)
		assert.Contains(t, r.Result().Final, "Wrote hello.txt.")
	}
}

func TestClassify(t *testing.T) {
	reset := time.Unix(4102444800, 0)
	key := &gateway.Fault{Kind: gateway.FaultKey}
	limit := &gateway.Fault{Kind: gateway.FaultLimit}
	timedLimit := &gateway.Fault{Kind: gateway.FaultLimit, ResetAt: reset}
	budget := &gateway.Fault{Kind: gateway.FaultBudget}

	assert.Nil(t, Classify(Result{Failed: true}, nil))
	assert.Nil(t, Classify(Result{Succeeded: true}, key))
	assert.Equal(t, key, Classify(Result{}, key))
	assert.Equal(t, key, Classify(Result{Failed: true, Fault: key}, nil))
	assert.Equal(t, budget, Classify(Result{Failed: true, Fault: key}, budget))
	assert.Equal(t, timedLimit, Classify(Result{Failed: true, Fault: timedLimit}, limit))
}
