// Package agentlog is the format of the actions in an agent's log. An entry starts with its time and kind, and its further lines
// are indented, so that no text in it can pass for another entry:
//
//	03:15:07 tool: Bash go vet ./... &&
//	    go test ./...
//	03:15:09 result: ok  shop 0.4s
package agentlog

import (
	"io"
	"regexp"
	"strings"
	"sync"
	"time"

	"ralph/internal/agent"
	"ralph/internal/bounded"
	"ralph/internal/ui"
)

const (
	indent = "    "
	// maxText keeps one huge result from using up the room that the log has for all entries.
	maxText = 64 << 10
)

// Entry returns an action as plain text with no keys in it. Of a very long one it keeps the start and the end.
func Entry(at time.Time, action agent.Action, redact func(string) string) string {
	heading := at.Format(time.TimeOnly) + " " + action.Kind
	if action.Call != "" {
		heading += " of " + agent.Summary(redact(action.Call))
	}
	// Redact after removing colour codes, which may split a key, and before shortening, which may cut one in half.
	text := strings.TrimRight(redact(ui.Plain(action.Text)), " \t\n")
	if len(text) > maxText {
		excerpt := bounded.Excerpt{Start: maxText / 2, End: maxText / 2}
		_, _ = io.WriteString(&excerpt, text) // It never fails.
		text = excerpt.Text()
	}
	switch {
	case text == "":
		text = " [no output]"
	case action.IsResult() && (action.Call != "" || strings.Contains(text, "\n")):
		text = "\n" + text // Columns stay in line.
	default:
		text = " " + text
	}
	return heading + ":" + strings.ReplaceAll(text, "\n", "\n"+indent) + "\n"
}

var callOrMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\d\d:\d\d:\d\d (` + agent.ActionTool + `|` + agent.ActionMessage + `): `)
})

// Latest returns the last message or tool call in a part of a log as one short line, such as "tool: Bash go test", or else "".
func Latest(log string) string {
	// end is that of the entry which the line at start belongs to.
	end := len(log)
	for start := len(log); start > 0; {
		start = strings.LastIndexByte(log[:start-1], '\n') + 1
		if strings.HasPrefix(log[start:], indent) {
			continue
		} else if found := callOrMessage().FindStringSubmatch(log[start:min(end, start+32)]); found != nil {
			return found[1] + ": " + agent.Summary(log[start+len(found[0]):end])
		}
		end = start
	}
	return ""
}
