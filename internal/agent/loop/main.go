// Package loop is the built-in agent: a conversation with an OpenAI-compatible
// server, and the few tools that it may call. It runs in the sandbox, so it has
// no guard of its own and holds only the placeholder key.
package loop

import (
	"context"
	"encoding/json"
	"flag"
	"io"
	"os"
	"time"

	"github.com/sashabaranov/go-openai"
)

// Arg is the first argument that makes the ralph binary act as the built-in agent.
const Arg = "__agent"

// EventType says what an Event reports.
type EventType string

// The types of Event. The last event is Finished or Failed.
const (
	Said     EventType = "message"
	Called   EventType = "tool"
	Returned EventType = "result"
	Finished EventType = "finished"
	Failed   EventType = "failed"
)

// Event is a line of the agent's output.
type Event struct {
	Type EventType `json:"type"`
	Text string    `json:"text"`
}

// Main works on the prompt in stdin, in the current folder, and returns the exit code.
// The server is that of OPENAI_BASE_URL.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("agent", flag.ContinueOnError)
	flags.SetOutput(stderr)
	name := flags.String("model", "", "the model's name")
	file := flags.String("conversation", "", "the file that keeps the conversation")
	if flags.Parse(args) != nil {
		return 2
	}
	config := openai.DefaultConfig(os.Getenv("OPENAI_API_KEY"))
	config.BaseURL = os.Getenv("OPENAI_BASE_URL")
	events := json.NewEncoder(stdout)
	a := agent{
		model:        model{config: config, name: *name, delay: time.Second},
		conversation: load(*file, *name),
		// The host has gone if this fails, and the container goes with it.
		emit: func(kind EventType, text string) { _ = events.Encode(Event{kind, text}) },
	}
	prompt, err := io.ReadAll(stdin)
	var final string
	if err == nil {
		final, err = a.work(ctx, string(prompt))
	}
	if err != nil {
		a.emit(Failed, err.Error())
		return 1
	}
	a.emit(Finished, final)
	return 0
}
