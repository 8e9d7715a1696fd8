package agent

import (
	"errors"
	"slices"

	"ralph/internal/bounded"
	"ralph/internal/gateway"
)

// command is any program that reads a prompt on stdin and answers on stdout.
type command struct {
	args  []string
	model string
}

func newCommand(settings Settings) (Backend, error) {
	if len(settings.Command) == 0 || settings.Command[0] == "" {
		return nil, errors.New(`the command backend has no program: set agent.command, for example to ["./my-agent"]`)
	}
	return command{args: settings.Command, model: settings.Model}, nil
}

func (command) Name() string { return "Agent" }

func (c command) Program() string { return c.args[0] }

func (command) Helpers() []string { return nil }

func (command) Resumes() bool { return false }

func (command) Reads() string { return "" }

func (command) Needs() gateway.Needs { return gateway.Needs{Clouds: true} }

func (c command) Invocation(request Request) Invocation {
	invocation := Invocation{Args: slices.Clone(c.args), Stdin: request.Prompt}
	if c.model != "" {
		invocation.Env = []string{"RALPH_MODEL=" + c.model}
	}
	return invocation
}

func (command) NewReader(onAction func(Action)) Reader {
	actions := announcer{onAction: onAction}
	return &commandReader{tail: bounded.Tail{Limit: maxAnswerBytes}, lines: lineSplitter{limit: maxAnswerBytes, onLine: func(line []byte) {
		if onAction != nil {
			actions.message(string(line))
		}
	}}}
}

// maxAnswerBytes is how much of the end of a command's output is its answer.
const maxAnswerBytes = 1 << 20

type commandReader struct {
	lines lineSplitter
	tail  bounded.Tail
}

func (r *commandReader) Write(p []byte) (int, error) {
	_, _ = r.tail.Write(p) // It never fails.
	return r.lines.Write(p)
}

func (r *commandReader) Result() Result {
	r.lines.flush()
	return Result{Final: r.tail.String()}
}
