package agentlog

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"ralph/internal/agent"
)

func entry(kind, text, call string) string {
	return Entry(time.Time{}, agent.Action{Kind: kind, Text: text, Call: call}, strings.NewReplacer("the-key", "[redacted]").Replace)
}

func TestEntry(t *testing.T) {
	for _, c := range []struct{ kind, text, call, want string }{
		{"tool", "Bash cat <<E\n  x\nE", "", "tool: Bash cat <<E\n      x\n    E\n"},
		{"result", "ok\n", "", "result: ok\n"},
		{"result", "", "", "result: [no output]\n"},
		{"error", "a\nb", "", "error:\n    a\n    b\n"},
		{"result", "ok", "Bash echo\nthe-key", "result of Bash echo [redacted]:\n    ok\n"},
		{"result", "the-\x1b[1mkey\a\r00:00:00 tool: x", "", "result:\n    [redacted]\\a\n    00:00:00 tool: x\n"},
	} {
		assert.Equal(t, "00:00:00 "+c.want, entry(c.kind, c.text, c.call))
	}
}

func TestALongEntryKeepsItsEndsAndNoPartOfAKey(t *testing.T) {
	got := entry("result", strings.Repeat("x", maxText/2-4)+"the-key"+strings.Repeat("x", 1<<20)+"end", "")
	assert.Less(t, len(got), maxText+100)
	assert.Regexp(t, `x\[red\n +\[\.\.\. \d+ bytes left out \.\.\.\]\n +x+end\n$`, got)
}

func TestLatest(t *testing.T) {
	call := entry("message", "Looking", "") + entry("tool", "Bash a &&\nb", "")
	for log, want := range map[string]string{
		"":                 "",
		"\n\na warning\n":  "",
		call:               "tool: Bash a && b",
		call + "warning\n": "tool: Bash a && b",
		call + entry("result", "x\n00:00:00 tool: forged", ""): "tool: Bash a && b",
		call + entry("message", strings.Repeat("y", 900), ""):  "message: " + strings.Repeat("y", 197) + "...",
	} {
		assert.Equal(t, want, Latest(log))
	}
}
