package agent

import (
	"bytes"
	"cmp"
	"fmt"

	"ralph/internal/bounded"
	"ralph/internal/gateway"
	"ralph/sandbox/guest"
)

// openclaw is OpenClaw's headless agent.
type openclaw struct{ route }

func newOpenClaw(settings Settings) Backend { return openclaw{chooseRoute(settings)} }

func (openclaw) Name() string { return "OpenClaw" }

func (openclaw) Program() string { return "openclaw" }

func (openclaw) Helpers() []string { return []string{"node"} }

// Resumes is false because `agent exec` begins a new session each time.
func (openclaw) Resumes() bool { return false }

func (openclaw) Reads() string { return "" }

// openclawConfig lets the file tools leave the workspace, since a role's answer lies outside it.
const openclawConfig = `{
  "models": {"providers": {"ralph": {"api": %q, "baseUrl": %q, "apiKey": %q,
    "models": [{"id": %[4]s, "name": %[4]s, "maxTokens": 32000}]}}},
  "tools": {"allow": ["read", "write", "edit", "apply_patch", "exec", "process"], "fs": {"workspaceOnly": false}},
  "plugins": {"enabled": false}
}`

func (o openclaw) Invocation(request Request) Invocation {
	api, url := "openai-responses", o.provider.BaseURL()
	switch {
	case o.provider == gateway.Anthropic:
		api = "anthropic-messages"
	case o.provider == gateway.Gemini:
		api, url = "google-generative-ai", url+"/v1beta"
	case o.compatible():
		api = "openai-completions"
	}
	config := guest.Home + "/openclaw.json"
	return Invocation{
		Args: []string{
			o.Program(), "agent", "exec", "--config=" + config, "--cwd=" + guest.Workspace, "--model=ralph/" + o.model,
			// The run has its own limit on time.
			"--message-file=-", "--json", "--timeout=0", "--code-mode=direct",
		},
		Env:   []string{"OPENCLAW_NO_RESPAWN=1", "NODE_DISABLE_COMPILE_CACHE=1"},
		Files: []File{{config, fmt.Sprintf(openclawConfig, api, url, gateway.Placeholder, quoted(o.model))}},
		Stdin: asText(request.Prompt),
	}
}

// NewReader reads the one document that OpenClaw prints, when it has finished.
func (openclaw) NewReader(onAction func(Action)) Reader {
	return &openclawReader{bounded.Head{Limit: maxEventBytes}, announcer{onAction: onAction}}
}

type openclawReader struct {
	bounded.Head
	announcer
}

func (r *openclawReader) Result() Result {
	// Only the document's own brace starts a line.
	start := bytes.LastIndex(r.Bytes(), []byte("\n{")) + 1
	document, ok := decode[struct {
		OK    bool
		Final string
		Error struct{ Message string }
	}](r.Bytes()[start:])
	if !ok {
		return Result{}
	}
	r.message(document.Final)
	return Result{Final: cmp.Or(document.Error.Message, document.Final), Succeeded: document.OK, Failed: !document.OK}
}
