package tasks

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"ralph/internal/textfile"
)

// A prompt is a file whose whole text is one task. It has no place for a done flag.
type prompt struct{ file }

func (*prompt) Path() string { return "" }

func (*prompt) MarkDone(context.Context, []Task) error { return nil }

func (*prompt) MarkOpen(context.Context, []Task) error { return nil }

// parsePrompt puts a hash of the text in the id, so that a new prompt in an old file is a new task.
func parsePrompt(name string, data []byte) (*List, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, fmt.Errorf("the prompt %s is empty; write into it what the agent should do", name)
	}
	base := filepath.Base(name)
	title := titleFrom(strings.TrimLeft(text, "#- \t\n"))
	if title == "" {
		title = base
	}
	task := Task{ID: "prompt-" + digest([]string{text})[:6], Title: title, Description: text, UntilSignal: true}
	return &List{Name: strings.TrimSuffix(base, filepath.Ext(base)), Tasks: []Task{task}, Keys: []string{task.Key()}}, nil
}
