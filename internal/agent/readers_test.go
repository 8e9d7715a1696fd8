package agent

import (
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

func FuzzReaders(f *testing.F) {
	for _, tc := range outputs {
		f.Add(tc.output)
	}
	f.Fuzz(func(t *testing.T, output string) {
		for _, name := range Backends() {
			_, actions := read(backend(t, Settings{Backend: name, Command: []string{"agent"}}), output)
			for _, action := range actions {
				assert.LessOrEqual(t, len(action.Text), maxActionBytes)
				assert.NotContains(t, action.Text, "\x1b")
			}
		}
	})
}
