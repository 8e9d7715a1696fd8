package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// Reply is the server's answer to one Turn.
type Reply struct {
	text    string
	tool    string
	input   json.RawMessage
	usage   *usage
	failure *failure
	hang    bool
	refused bool
	// shell is a command for whichever shell tool is on offer.
	shell string
	// freeform says that input is plain text, and not JSON.
	freeform bool
}

type failure struct {
	status int
	header http.Header
	detail errorDetail
}

// Say ends the model's turn with text.
func Say(text string) Reply { return Reply{text: text} }

// Tool calls any tool, with a JSON object as its input.
func Tool(name string, input json.RawMessage) Reply { return Reply{tool: name, input: input} }

// Bash calls Claude Code's shell tool.
func Bash(command string) Reply {
	return Tool("Bash", encode(struct {
		Command string `json:"command"`
	}{command}))
}

// Shell runs a command with the shell tool of whichever agent asks.
func Shell(command string) Reply { return Reply{shell: command} }

// withShell turns a reply from Shell into a call of one of the turn's tools.
func (r Reply) withShell(turn Turn) Reply {
	if r.shell == "" {
		return r
	}
	command := encode(r.shell)
	if turn.codeMode {
		r.tool, r.freeform, r.input = "exec", true, fmt.Appendf(nil, `text((await tools.exec_command({cmd: %s})).output)`, command)
		return r
	}
	for _, name := range turn.Tools {
		switch name {
		case "Bash", "shell", "exec":
			r.tool, r.input = name, fmt.Appendf(nil, `{"command":%s}`, command)
		case "bash", "run_shell_command":
			r.tool, r.input = name, fmt.Appendf(nil, `{"command":%s,"description":"A scripted step"}`, command)
		case "exec_command":
			r.tool, r.input = name, fmt.Appendf(nil, `{"cmd":%s}`, command)
		}
	}
	if r.tool == "" {
		return Say(fmt.Sprintf("The scripted model finds no shell among the tools %q.", turn.Tools))
	}
	return r
}

// Write calls Claude Code's tool that creates a file.
func Write(path, content string) Reply {
	return Tool("Write", encode(struct {
		Path    string `json:"file_path"`
		Content string `json:"content"`
	}{path, content}))
}

// Fail answers with an API error of the given type, such as "rate_limit_error".
// The header may be nil.
func Fail(status int, errorType, message string, header http.Header) Reply {
	return Reply{failure: &failure{status: status, header: header, detail: errorDetail{errorType, message}}}
}

// Refuse starts a reply, and stops it on policy in the way of whichever API asks.
func Refuse() Reply { return Reply{refused: true} }

// Hang starts a reply, and then stays silent until the client goes away.
func Hang() Reply { return Reply{hang: true} }

// Saying puts text before a tool call.
func (r Reply) Saying(text string) Reply {
	r.text = text
	return r
}

// Costing sets the token counts, which otherwise follow the sizes of the request and the reply.
func (r Reply) Costing(inputTokens, outputTokens int) Reply {
	r.usage = &usage{Input: inputTokens, Output: outputTokens}
	return r
}

func (r Reply) tokens(e exchange) usage {
	if r.usage != nil {
		return *r.usage
	}
	return usage{Input: tokensIn(e.requestBytes), Output: tokensIn(len(r.text) + len(r.input))}
}

func encodeEach[T any](values []T) (all []json.RawMessage) {
	for _, value := range values {
		all = append(all, encode(value))
	}
	return all
}

// encode is for this package's own types, which always have an encoding.
func encode[T any](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
