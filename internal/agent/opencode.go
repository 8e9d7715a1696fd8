package agent

import (
	"cmp"
	"fmt"

	"ralph/internal/gateway"
	"ralph/sandbox/guest"
)

// opencode is the OpenCode CLI.
type opencode struct{ route }

func newOpenCode(settings Settings) Backend { return opencode{chooseRoute(settings)} }

func (opencode) Name() string { return "OpenCode" }

func (opencode) Program() string { return "opencode" }

func (opencode) Helpers() []string { return []string{"rg"} }

func (opencode) Resumes() bool { return true }

// Reads is empty because turning off the project's settings turns off its AGENTS.md too.
func (opencode) Reads() string { return "" }

const opencodeConfig = `{
  "enabled_providers": [%[1]q], "share": "disabled", "snapshot": false, "lsp": false,
  "permission": {"*": "allow", "question": "deny", "webfetch": %[5]q, "websearch": "deny"},
  "provider": {%[1]q: {"npm": "@ai-sdk/%[1]s", "options": {"baseURL": %[2]q, "apiKey": %[3]q}, "models": {%[4]s: %[6]s}}}
}`

// opencodeModels describes ralph's default models that are newer than OpenCode's own catalogue, which it may not download. With a model
// that it does not know, OpenCode never compacts the conversation and does not ask for reasoning.
var opencodeModels = map[string]string{
	DefaultAnthropicModel: `{"reasoning": true, "limit": {"context": 1000000, "output": 128000}}`,
	DefaultOpenAIModel:    `{"reasoning": true, "limit": {"context": 1050000, "input": 922000, "output": 128000}}`,
}

// opencodeLock keeps OpenCode from downloading its plugin SDK at every start. No plugins run here.
const opencodeLock = `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`

func (o opencode) Invocation(request Request) Invocation {
	provider, url := "openai", o.provider.BaseURL()
	switch {
	case o.provider == gateway.Anthropic:
		provider, url = "anthropic", url+"/v1"
	case o.provider == gateway.Gemini:
		provider, url = "google", url+"/v1beta"
	case o.compatible():
		provider = "openai-compatible"
	}
	fetch, described := "deny", cmp.Or(opencodeModels[o.model], "{}")
	if request.ProviderTools {
		fetch = "allow"
	}
	// Without a title, OpenCode spends a model request on making one up.
	args := []string{
		o.Program(), "run", "--format=json", "--pure", "--title=ralph", "--dir=" + guest.Workspace, "--model=" + provider + "/" + o.model,
	}
	database := ":memory:"
	if request.Conversation != "" {
		database = guest.Home + "/.conversation/opencode.db"
	}
	if request.Resume {
		args = append(args, "--continue")
	}
	return Invocation{
		Args: request.withConversation(".conversation", args),
		Env: []string{
			"OPENCODE_CONFIG_CONTENT=" + fmt.Sprintf(opencodeConfig, provider, url, gateway.Placeholder, quoted(o.model), fetch, described),
			"OPENCODE_DB=" + database,
			"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		},
		Files: []File{
			{guest.Home + "/.config/opencode/node_modules/.keep", ""},
			{guest.Home + "/.config/opencode/package-lock.json", opencodeLock},
		},
		Stdin: request.Prompt,
	}
}

type opencodeEvent struct {
	Type string
	Part struct {
		Text, Tool, Reason string
		State              struct {
			Input                 toolInput
			Status, Output, Error string
			Metadata              struct{ Exit int }
		}
	}
	Error struct {
		Name string
		Data struct{ Message string }
	}
}

// NewReader takes the end of the last step for the verdict, as there is no closing event.
func (opencode) NewReader(onAction func(Action)) Reader {
	return newEventReader(onAction, func(r *eventReader, event opencodeEvent) {
		switch part := event.Part; event.Type {
		case "step_start":
			r.result = Result{}
		case "text":
			r.result.Final = part.Text
			r.message(part.Text)
		case "tool_use":
			// A call is reported only once it has ended.
			state := part.State
			r.call("", part.Tool+" "+state.Input.subject())
			failed := state.Status == "error" || state.Metadata.Exit != 0
			r.returned("", withExitCode(cmp.Or(state.Output, state.Error), state.Metadata.Exit), failed)
		case "step_finish":
			r.result.Succeeded = part.Reason == "stop" && !r.result.Failed
		case "error":
			r.result = Result{Final: cmp.Or(event.Error.Data.Message, event.Error.Name), Failed: true}
		}
	})
}
