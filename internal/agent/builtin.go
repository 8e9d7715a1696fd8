package agent

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"

	"ralph/internal/agent/loop"
	"ralph/internal/gateway"
)

// BuiltinArg is the first argument that makes the ralph binary act as the built-in agent.
const BuiltinArg = loop.Arg

// BuiltinMain is the built-in agent's process, given the arguments after BuiltinArg. It returns the exit code.
func BuiltinMain(args []string) int {
	return loop.Main(context.Background(), args, os.Stdin, os.Stdout, os.Stderr)
}

// builtin is ralph's own tool loop, which runs in the sandbox like any other agent.
type builtin struct{ model string }

func newBuiltin(settings Settings) Backend {
	return builtin{model: cmp.Or(settings.Model, DefaultOpenAIModel)}
}

func (builtin) Name() string { return "Built-in agent" }

func (builtin) Program() string { return "" }

func (builtin) Helpers() []string { return nil }

func (builtin) Resumes() bool { return true }

func (builtin) Reads() string { return "" }

func (builtin) Needs() gateway.Needs { return gateway.Needs{Provider: gateway.OpenAI, Keyless: true} }

func (b builtin) Invocation(request Request) Invocation {
	args := slices.Concat(request.Self, []string{BuiltinArg, "-model=" + b.model})
	if request.Conversation != "" {
		args = append(args, "-conversation="+path.Join(request.Conversation, "builtin.json"))
	}
	return Invocation{Args: args, Stdin: request.Prompt}
}

func (builtin) NewReader(onAction func(Action)) Reader {
	return newEventReader(onAction, func(r *eventReader, event loop.Event) {
		switch event.Type {
		case loop.Said:
			r.message(event.Text)
		case loop.Called:
			r.call("", event.Text)
		case loop.Returned:
			r.returned("", event.Text, false)
		case loop.Finished, loop.Failed:
			r.result = Result{Final: event.Text, Succeeded: event.Type == loop.Finished, Failed: event.Type == loop.Failed}
		}
	})
}
