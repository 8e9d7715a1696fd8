package agent

import (
	"fmt"

	"ralph/internal/gateway"
	"ralph/sandbox/guest"
)

// codex is OpenAI's Codex CLI.
type codex struct{ model string }

func newCodex(settings Settings) Backend { return codex{model: settings.Model} }

func (codex) Name() string { return "Codex" }

func (codex) Program() string { return "codex" }

// Helpers names the program with which Codex finds out what system it is on.
func (codex) Helpers() []string { return []string{"lsb_release"} }

func (codex) Resumes() bool { return true }

func (codex) Reads() string { return "AGENTS.md" }

func (codex) Needs() gateway.Needs {
	return gateway.Needs{Provider: gateway.OpenAI, RetriesForever: true}
}

// codexConfig names the gateway as a provider, since Codex ignores OPENAI_BASE_URL.
const codexConfig = `model_provider = "ralph"
web_search = %q
check_for_update_on_startup = false
analytics.enabled = false

[features]
unbounded_connection_retries = false
enable_request_compression = false
image_generation = false
plugins = false
apps = false
hooks = false

[model_providers.ralph]
name = "ralph"
base_url = %q
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 2
stream_max_retries = 1
`

func (c codex) Invocation(request Request) Invocation {
	search := "disabled"
	if request.ProviderTools {
		search = "live"
	}
	args := []string{c.Program(), "exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "--skip-git-repo-check"}
	if c.model != "" {
		args = append(args, "--model="+c.model)
	}
	if request.Conversation == "" {
		args = append(args, "--ephemeral")
	} else if request.Resume {
		args = append(args, "resume", "--last")
	}
	return Invocation{
		Args:  request.withConversation(".codex/sessions", append(args, "-")),
		Files: []File{{guest.Home + "/.codex/config.toml", fmt.Sprintf(codexConfig, search, gateway.OpenAI.BaseURL())}},
		Stdin: request.Prompt,
	}
}

type codexEvent struct {
	Type string
	Item struct {
		ID, Type, Text, Command, Query, Status string
		Output                                 string `json:"aggregated_output"`
		ExitCode                               int    `json:"exit_code"`
		Changes                                []struct{ Path string }
	}
	Error struct{ Message string }
}

// NewReader ignores "error" events, because successful runs emit them too.
func (codex) NewReader(onAction func(Action)) Reader {
	return newEventReader(onAction, func(r *eventReader, event codexEvent) {
		switch item := event.Item; event.Type + " " + item.Type {
		case "item.completed agent_message":
			r.result.Final = item.Text
			r.message(item.Text)
		case "item.started command_execution":
			r.call(item.ID, "shell "+item.Command)
		case "item.completed command_execution":
			r.returned(item.ID, withExitCode(item.Output, item.ExitCode), item.Status != "completed")
		case "item.completed web_search":
			r.call("", "search "+item.Query)
		case "item.completed file_change":
			for _, change := range item.Changes {
				r.call("", "edit "+change.Path)
			}
			if item.Status == "failed" {
				r.returned("", "The edit failed", true)
			}
		case "turn.completed ":
			r.result.Succeeded = true
		case "turn.failed ":
			r.result = Result{Final: event.Error.Message, Failed: true}
		}
	})
}
