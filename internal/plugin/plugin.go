// Package plugin answers the hooks of the Claude Code plugin. It starts a run
// beside the user's conversation, and keeps that conversation informed until
// the run ends. It does none of the work, and passes nothing to a shell.
package plugin

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"ralph/internal/journal"
)

// Input is what Claude Code tells a hook.
type Input struct {
	Event   string `json:"hook_event_name"`
	Session string `json:"session_id"`
	// Command and Arguments are what the user typed.
	Command   string `json:"command_name"`
	Arguments string `json:"command_args"`
	// LastMessage is the model's last message of the turn. Continued is set if a Stop hook had kept the turn going.
	LastMessage string `json:"last_assistant_message"`
	Continued   bool   `json:"stop_hook_active"`
}

// Output is a hook's answer. The zero value lets Claude Code go on as it would have.
type Output struct {
	// Decision "block" keeps a command from the model, or a turn from ending, for that Reason.
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
	// Notice is shown to the user alone.
	Notice  string  `json:"systemMessage,omitempty"`
	Context Context `json:"hookSpecificOutput,omitzero"`
}

// Context is text for the model that goes with a command.
type Context struct {
	Event string `json:"hookEventName"`
	Text  string `json:"additionalContext"`
}

// Block returns the Output that blocks for that reason.
func Block(reason string) Output { return Output{Decision: "block", Reason: reason} }

const commandEvent = "UserPromptExpansion"

func report(text string) Output { return Output{Context: Context{commandEvent, text}} }

// Hooks answers the hooks for one project.
type Hooks struct {
	// Ralph is the binary, and Dir the folder in which Claude Code was started.
	Ralph, Dir string
	Runs       journal.Runs
	// Log takes what the run prints. The run holds a lock on it for as long as it lives.
	Log string
	// Hide keeps the files that match a pattern out of git's sight.
	Hide func(pattern string) error
}

// Answer handles one event. It may wait for as long as the run lasts.
func (h Hooks) Answer(ctx context.Context, in Input) (Output, error) {
	if in.Event == commandEvent {
		switch strings.TrimPrefix(in.Command, "ralph:") {
		case "ralph":
			return h.start(ctx, in)
		case "cancel-ralph":
			return h.cancel(ctx)
		}
		return Output{}, nil
	}
	// Ignore a state file that belongs to another conversation or another tool.
	loop, ours := h.load()
	if !ours || loop.Session != in.Session {
		return Output{}, nil
	}
	switch in.Event {
	case "Stop":
		return h.stop(ctx, in, loop)
	case "PostToolUse":
		loop.Blocks = 0
		return Output{}, h.save(loop)
	}
	return Output{}, nil
}

// forget removes the state file, so that the hooks stop following the run.
func (h Hooks) forget() error {
	if err := os.Remove(h.statePath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
