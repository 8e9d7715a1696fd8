package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// maxEventBytes is far above any message of a model, and any text that a tool returns to one. Longer lines, such as those with a
// large picture, are passed over.
const maxEventBytes = 4 << 20

// eventReader reads an agent that prints one JSON object a line.
type eventReader struct {
	lineSplitter
	announcer
	result Result
}

// newEventReader returns a reader that calls read for each line that is an object.
func newEventReader[Event any](onAction func(Action), read func(*eventReader, Event)) *eventReader {
	r := &eventReader{onAction: onAction}
	r.lineSplitter = lineSplitter{limit: maxEventBytes, onLine: func(line []byte) {
		// Claude Code's tool results are most of its output, and only a listener needs them.
		if !bytes.HasPrefix(line, []byte("{")) || onAction == nil && bytes.HasPrefix(line, []byte(`{"type":"user"`)) {
			return
		}
		if event, ok := decode[Event](line); ok {
			read(r, event)
		}
	}}
	return r
}

func (r *eventReader) Result() Result {
	r.flush()
	return r.result
}

// toolInput holds the arguments that say what a tool works on, in the spellings of all agents.
type toolInput struct {
	Command, Pattern, Query, URL, Path string
	FilePath                           string `json:"file_path"`
	CamelFilePath                      string `json:"filePath"`
}

func (in toolInput) subject() string {
	return cmp.Or(in.Command, in.FilePath, in.CamelFilePath, in.Pattern, in.Query, in.URL, in.Path)
}

// withExitCode adds a command's exit code to its output, unless it is zero.
func withExitCode(output string, code int) string {
	if code == 0 {
		return output
	}
	return strings.TrimLeft(fmt.Sprintf("%s\n[exit code %d]", strings.TrimRight(output, "\n"), code), "\n")
}

// quoted returns text as a JSON string.
func quoted(text string) string {
	data, _ := json.Marshal(text) // Every string has an encoding.
	return string(data)
}

// decode reads a JSON object. A field that has changed its type does not hide the others.
func decode[Event any](data []byte) (event Event, ok bool) {
	err := json.Unmarshal(data, &event)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return event, err == nil || mistyped
}
