package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// outputs are in the shapes that the programs print, less the fields that are not read.
var outputs = []struct {
	backend, output string
	want            Result
}{
	{"codex", `{"type":"error","message":"Reconnecting"}` + "\n" + `{"type":"item.completed","item":{"type":"agent_message","text":"done"}}` + "\n" + `{"type":"turn.completed"}`, Result{Final: "done", Succeeded: true}},
	{"codex", `{"type":"item.completed","item":{"type":"agent_message","text":"done"}}` + "\n" + `{"type":"turn.failed","error":{"message":"no"}}`, Result{Final: "no", Failed: true}},
	{"gemini", `{"type":"message","role":"user","content":"task"}` + "\n" + `{"type":"message","role":"assistant","content":"do"}` + "\n" +
		`{"type":"message","role":"assistant","content":"ne"}` + "\n" + `{"type":"result","status":"success"}`, Result{Final: "done", Succeeded: true}},
	{"gemini", `{"type":"result","status":"error","error":{"message":"no"}}`, Result{Final: "no", Failed: true}},
	{"opencode", `{"type":"text","part":{"text":"first"}}` + "\n" + `{"type":"step_finish","part":{"reason":"tool-calls"}}` + "\n" + `{"type":"step_start"}`, Result{}},
	{"opencode", `{"type":"error","error":{"name":"APIError","data":{"message":"no"}}}`, Result{Final: "no", Failed: true}},
	{"openclaw", "a warning\n{\n  \"ok\": true,\n  \"final\": \"done\"\n}\n", Result{Final: "done", Succeeded: true}},
	{"openclaw", `{"ok":false,"final":"","error":{"message":"no"}}`, Result{Final: "no", Failed: true}},
	{"openclaw", `{"ok":true,"final":"cut of`, Result{}},
	{"builtin", `{"type":"failed","text":"no"}`, Result{Final: "no", Failed: true}},
}

func TestReaders(t *testing.T) {
	for _, tc := range outputs {
		result, _ := read(backend(t, Settings{Backend: tc.backend}), tc.output)
		assert.Equal(t, tc.want, result, tc.output)
	}
}

func TestReadersPairCallsWithResults(t *testing.T) {
	call, failed := Action{ActionTool, "shell a\nb", ""}, Action{ActionError, "no\n[exit code 3]", ""}
	for _, c := range []struct {
		backend string
		lines   []string
		want    []Action
	}{
		{"claude", []string{
			`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"shell","input":{"command":"a\nb"}}]}}`,
			`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"2","name":"Read","input":{"file_path":"c"}}]}}`,
			`{"type":"user","message":{"content":"no result"}}`,
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"no","is_error":true}]}}`,
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"2","content":[{"text":"d"},{"type":"image"}]}]}}`,
		}, []Action{call, {ActionTool, "Read c", ""}, {ActionError, "no", "shell a\nb"}, {ActionResult, "d\n[image]", "Read c"}}},
		{"codex", []string{
			`{"type":"item.started","item":{"id":"1","type":"command_execution","command":"a\nb","exit_code":null}}`,
			`{"type":"item.completed","item":{"id":"1","type":"command_execution","aggregated_output":"no\n",` +
				`"exit_code":3,"status":"failed"}}`,
		}, []Action{call, failed}},
		{"gemini", []string{
			`{"type":"tool_use","tool_id":"1","tool_name":"shell","parameters":{"command":"a\nb"}}`,
			`{"type":"tool_result","tool_id":"1","status":"error","error":{"message":"no"}}`,
		}, []Action{call, {ActionError, "no", ""}}},
		{"opencode", []string{
			`{"type":"tool_use","part":{"tool":"shell","state":{"input":{"command":"a\nb"},"output":"no","metadata":{"exit":3}}}}`,
		}, []Action{call, failed}},
		{"builtin", []string{`{"type":"tool","text":"shell a\nb"}`, `{"type":"result","text":""}`}, []Action{call, {ActionResult, "", ""}}},
	} {
		_, actions := read(backend(t, Settings{Backend: c.backend}), strings.Join(c.lines, "\n"))
		assert.Equal(t, c.want, actions, c.backend)
	}
}

func FuzzReaders(f *testing.F) {
	for _, tc := range outputs {
		f.Add(tc.output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		for _, name := range Backends() {
			_, actions := read(backend(t, Settings{Backend: name, Command: []string{"agent"}}), output)
			for _, action := range actions {
				assert.LessOrEqual(t, len(Summary(action.Text)), maxSummaryBytes)
				assert.NotContains(t, Summary(action.Text), "\x1b")
			}
		}
	})
}
