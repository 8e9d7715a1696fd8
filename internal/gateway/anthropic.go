package gateway

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"
)

var anthropic = provider{
	name:            Anthropic,
	prefix:          "/anthropic",
	baseURLVariable: "ANTHROPIC_BASE_URL",
	defaultBaseURL:  "https://api.anthropic.com",
	// Claude Code's own order, so that the same account pays with and without ralph.
	credentials: []credential{
		{variable: "ANTHROPIC_AUTH_TOKEN", sandboxVariable: "ANTHROPIC_API_KEY", header: "Authorization", scheme: "Bearer "},
		{variable: "ANTHROPIC_API_KEY", sandboxVariable: "ANTHROPIC_API_KEY", header: "X-Api-Key"},
		{
			variable: "CLAUDE_CODE_OAUTH_TOKEN", sandboxVariable: "CLAUDE_CODE_OAUTH_TOKEN",
			header: "Authorization", scheme: "Bearer ", subscription: true,
		},
	},
	unsupported: []string{
		"CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_ANTHROPIC_AWS", "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
	},
	endpoints:   []endpoint{{path: "/v1/messages"}, {path: "/v1/messages/count_tokens", free: true}},
	headers:     []string{"Anthropic-Version", "Anthropic-Beta", "X-App", "X-Claude-Code-Session-Id"},
	userHeaders: AnthropicHeaders,
	opaque:      []string{"input", "input_schema", "input_examples", "schema"},
	reachesOut:  anthropicReachesOut,
	read:        readAnthropic,
}

// anthropicClientTool matches the types of tool that the client runs itself.
var anthropicClientTool = regexp.MustCompile(`^(custom|(bash|text_editor|computer|memory)_\d{8})$`)

func anthropicReachesOut(f field) bool {
	switch {
	case f.under("mcp_servers"), f.under("container"):
		return true
	case f.is("tools", "type"), f.is("definition", "type"):
		return !anthropicClientTool.MatchString(f.text())
	case f.is("source", "type"):
		kind := f.text()
		return kind != "base64" && kind != "text" && kind != "content"
	}
	return f.is("source", "url") || f.is("source", "file_id")
}

func readAnthropic(event gjson.Result, r *reading) {
	if event.Get("stop_reason").Str == "refusal" || event.Get("delta.stop_reason").Str == "refusal" {
		r.refusal = cmp.Or(event.Get("stop_details.category").Str, event.Get("delta.stop_details.category").Str, "refusal")
	}
	usage := event.Get("usage")
	r.final = r.final || usage.IsObject()
	if event.Get("type").Str == "message_start" {
		event = event.Get("message")
		usage = event.Get("usage")
	}
	if !usage.IsObject() {
		return
	}
	r.model = cmp.Or(event.Get("model").Str, r.model)
	r.readAnthropicCounts(usage)
	r.readCost(usage)
	if usage.Get("speed").Str == "fast" {
		r.speed = "fast"
	}
	r.regional = r.regional || usage.Get("inference_geo").Str == "us"

	var extra []tokens
	for _, iteration := range usage.Get("iterations").Array() {
		// The other types of iteration are in the counts above.
		if kind := iteration.Get("type").Str; kind == "compaction" || kind == "advisor_message" {
			t := tokens{model: iteration.Get("model").Str, speed: r.speed, regional: r.regional}
			t.readAnthropicCounts(iteration)
			extra = append(extra, t)
		}
	}
	if len(extra) >= len(r.extra) {
		r.extra = extra
	}
}

// readAnthropicCounts reads counts that are cumulative, of which a later event may leave some out.
func (t *tokens) readAnthropicCounts(usage gjson.Result) {
	t.input = max(t.input, usage.Get("input_tokens").Int())
	t.output = max(t.output, usage.Get("output_tokens").Int())
	t.cacheRead = max(t.cacheRead, usage.Get("cache_read_input_tokens").Int())
	t.cacheWrite = max(t.cacheWrite, usage.Get("cache_creation_input_tokens").Int())
	t.cacheWriteHour = max(t.cacheWriteHour, usage.Get("cache_creation.ephemeral_1h_input_tokens").Int())
}
