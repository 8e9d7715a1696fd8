// Package agent knows the coding agents: how each is started, how its output is
// read, and what its final message claims. It starts nothing itself, and treats
// all that an agent prints as untrusted.
package agent

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"ralph/internal/gateway"
)

// Settings selects and configures a backend.
type Settings struct {
	// Backend is a name from Backends; empty means "claude".
	Backend string
	// Model is empty for the agent's own default.
	Model string
	// Command is the program and arguments of the "command" backend.
	Command []string
	// Usable reports whether a provider is set up, as gateway.Check does. A backend that supports several providers uses it to choose one. Nil
	// accepts any.
	Usable func(gateway.Needs) error
}

// Backend is one agent program.
type Backend interface {
	// Name is what the agent is called in messages.
	Name() string
	// Program is the executable that must exist in the sandbox. It is empty for
	// the built-in agent, which is the ralph binary.
	Program() string
	// Helpers are the other programs that the agent cannot work without.
	Helpers() []string
	// Resumes reports whether the agent honours Request.Conversation.
	Resumes() bool
	// Reads names the project's instruction file that the agent finds by itself, if any.
	Reads() string
	// Needs is the model access that the agent must be given.
	Needs() gateway.Needs
	// Invocation says how to run the agent on a request.
	Invocation(Request) Invocation
	// NewReader returns a Reader for one invocation. onAction may be nil, and is
	// called from the Reader's methods.
	NewReader(onAction func(Action)) Reader
}

// Request is one job for an agent.
type Request struct {
	Prompt string
	// ProviderTools offers the agent web search and fetch.
	ProviderTools bool
	// Self is the command that starts the ralph binary in the sandbox.
	Self []string
	// Conversation, unless empty, is a folder that outlives the container. The
	// agent keeps its conversation there, and nothing else.
	Conversation string
	// Resume says that an earlier invocation was given that folder. It may have
	// ended before it left a conversation there.
	Resume bool
}

// Invocation is a command to run in the sandbox's workspace, with a fresh home.
type Invocation struct {
	// Args starts with the program.
	Args  []string
	Env   []string
	Stdin string
	// Files are written before the command starts.
	Files []File
}

// File is a file of settings for an agent. Its Path is absolute, in the sandbox's home or /tmp.
type File struct{ Path, Content string }

// Reader takes an agent's standard output. It uses bounded memory whatever is
// written, never fails, and is not safe for concurrent use.
type Reader interface {
	io.Writer
	// Result is called once the output has ended.
	Result() Result
}

// Result is what an agent's output says of its run.
type Result struct {
	// Final is the agent's last message.
	Final string
	// Succeeded and Failed are the program's own verdict, whatever its exit
	// code. Both are false if it gave none.
	Succeeded, Failed bool
	// Fault is the provider's failure as the program reported it; see Classify.
	Fault *gateway.Fault
}

var backends = map[string]func(Settings) (Backend, error){
	"builtin":  always(newBuiltin),
	"claude":   always(newClaude),
	"codex":    always(newCodex),
	"command":  newCommand,
	"gemini":   always(newGemini),
	"openclaw": always(newOpenClaw),
	"opencode": always(newOpenCode),
}

// always is for a backend that takes any settings.
func always(build func(Settings) Backend) func(Settings) (Backend, error) {
	return func(settings Settings) (Backend, error) { return build(settings), nil }
}

// Backends returns the names that Settings.Backend accepts, without aliases.
func Backends() []string { return slices.Sorted(maps.Keys(backends)) }

// New returns the backend that settings name.
func New(settings Settings) (Backend, error) {
	if settings.Backend == "" || settings.Backend == "cli" {
		settings.Backend = "claude"
	}
	build, ok := backends[settings.Backend]
	if !ok {
		return nil, fmt.Errorf("unknown agent backend %q: set --backend or agent.backend to one of %s",
			settings.Backend, strings.Join(Backends(), ", "))
	}
	return build(settings)
}
