package agent

import (
	"strings"

	"ralph/internal/gateway"
)

// claude is the Claude Code CLI.
type claude struct{ model string }

func newClaude(settings Settings) Backend { return claude{model: settings.Model} }

func (claude) Name() string { return "Claude" }

func (claude) Program() string { return "claude" }

func (claude) Helpers() []string { return nil }

func (claude) Resumes() bool { return true }

func (claude) Reads() string { return "CLAUDE.md" }

func (claude) Needs() gateway.Needs {
	return gateway.Needs{Provider: gateway.Anthropic, Subscription: true, Clouds: true}
}

func (c claude) Invocation(request Request) Invocation {
	tools := "Bash,Read,Edit,Write,Glob,Grep"
	if request.ProviderTools {
		tools += ",WebSearch,WebFetch"
	}
	args := []string{
		c.Program(), "--print", "--output-format", "stream-json", "--verbose",
		// Permission prompts are off: the container confines the agent, and nobody is there to answer them.
		"--dangerously-skip-permissions",
		// The repository's settings are ignored, since they could run hooks and MCP servers. That also drops its CLAUDE.md, so the folder is
		// added explicitly to bring that back.
		"--setting-sources", "user", "--strict-mcp-config", "--add-dir", "/workspace",
		"--tools", tools,
	}
	if c.model != "" {
		args = append(args, "--model="+c.model)
	}
	if request.Resume {
		args = append(args, "--continue")
	}
	return Invocation{
		Args: request.withConversation(".claude/projects", args),
		Env: []string{
			"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1",
			"CLAUDE_CODE_NO_MODEL_FALLBACK=1",
			// Claude Code saves memories beside the conversation, where they would outlive the container.
			"CLAUDE_CODE_DISABLE_AUTO_MEMORY=1",
			// Otherwise "@path" in a task's text pulls that file into the prompt.
			"CLAUDE_CODE_DISABLE_FILE_MENTIONS=1",
			// ralph does the long retries itself, so that the user can see and interrupt them.
			"CLAUDE_CODE_MAX_RETRIES=2",
			// Under a rootless engine the sandbox's user is uid 0, and Claude Code will not skip permissions as root without this.
			"IS_SANDBOX=1",
		},
		Stdin: asText(request.Prompt),
	}
}

// asText keeps the CLI from running a prompt as one of its slash commands.
func asText(prompt string) string {
	if strings.HasPrefix(strings.TrimSpace(prompt), "/") {
		return "Your instructions follow.\n\n" + prompt
	}
	return prompt
}

func (claude) NewReader(onAction func(Action)) Reader { return newClaudeReader(onAction) }
