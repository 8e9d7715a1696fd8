package agent

import (
	"cmp"
	"fmt"
	"strings"

	"ralph/internal/gateway"
	"ralph/sandbox/guest"
)

// gemini is Google's Gemini CLI.
type gemini struct{ model string }

// newGemini always names a model: without one, the CLI spends a request on choosing it.
func newGemini(settings Settings) Backend {
	return gemini{model: cmp.Or(settings.Model, DefaultGeminiModel)}
}

func (gemini) Name() string { return "Gemini" }

func (gemini) Program() string { return "gemini" }

func (gemini) Helpers() []string { return []string{"node"} }

func (gemini) Resumes() bool { return true }

func (gemini) Reads() string { return "GEMINI.md" }

func (gemini) Needs() gateway.Needs {
	return gateway.Needs{Provider: gateway.Gemini, RetriesForever: true}
}

const geminiSettings = `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 2},
  "privacy": {"usageStatisticsEnabled": false},
  "advanced": {"autoConfigureMemory": false, "ignoreLocalEnv": true},
  "hooksConfig": {"enabled": false},
  "tools": {"shell": {"enableInteractiveShell": false}, "exclude": [%s]}
}`

func (g gemini) Invocation(request Request) Invocation {
	excluded := `"google_web_search", "web_fetch"`
	if request.ProviderTools {
		excluded = ""
	}
	args := []string{
		g.Program(), "--output-format=stream-json", "--approval-mode=yolo", "--skip-trust", "--model=" + g.model,
		// Allowing only a made-up name disables every MCP server.
		"--allowed-mcp-server-names=ralph-none",
	}
	if request.Resume {
		args = append(args, "--resume=latest")
	}
	return Invocation{
		Args: request.withConversation(".gemini/tmp/workspace/chats", args),
		Env:  []string{"GEMINI_CLI_NO_RELAUNCH=true"},
		Files: []File{
			{guest.Home + "/.gemini/settings.json", fmt.Sprintf(geminiSettings, excluded)},
			{guest.Home + "/.gemini/commands/ralph-task.toml", `prompt = "Your instructions follow."`},
		},
		// In a plain prompt, "@path" pulls in that file. The arguments of a slash command are left alone, so the prompt is passed as those.
		Stdin: "/ralph-task\n" + request.Prompt,
	}
}

type geminiEvent struct {
	Type, Role, Content, Status, Output string
	ID                                  string    `json:"tool_id"`
	Tool                                string    `json:"tool_name"`
	Parameters                          toolInput `json:"parameters"`
	Error                               struct{ Message string }
}

func (gemini) NewReader(onAction func(Action)) Reader {
	// A message comes in pieces, and ends with whatever follows it.
	var message strings.Builder
	return newEventReader(onAction, func(r *eventReader, event geminiEvent) {
		if event.Type == "message" && event.Role == "assistant" && message.Len() < maxEventBytes {
			message.WriteString(event.Content)
		}
		if event.Type == "tool_result" {
			r.returned(event.ID, cmp.Or(event.Output, event.Error.Message), event.Status != "success")
		}
		if event.Type != "tool_use" && event.Type != "result" {
			return
		}
		text := message.String()
		message.Reset()
		r.message(text)
		switch {
		case event.Type == "tool_use":
			r.call(event.ID, event.Tool+" "+event.Parameters.subject())
		case event.Status == "success":
			r.result = Result{Final: text, Succeeded: true}
		default:
			r.result = Result{Final: event.Error.Message, Failed: true}
		}
	})
}
