package gateway

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ralph/internal/gateway/pricelist"
)

var openAI = provider{
	name:            OpenAI,
	prefix:          "/openai/v1",
	baseURLVariable: "OPENAI_BASE_URL",
	defaultBaseURL:  "https://api.openai.com/v1",
	credentials: []credential{
		{variable: "OPENAI_API_KEY", sandboxVariable: "OPENAI_API_KEY", header: "Authorization", scheme: "Bearer "},
	},
	endpoints:  []endpoint{{path: "/chat/completions"}, {path: "/responses"}},
	headers:    []string{"Openai-Beta"},
	opaque:     []string{"parameters", "schema", "metadata"},
	reachesOut: openAIReachesOut,
	read:       readOpenAI,
}

var (
	// openAIClientTools has tool_search, which either side may run: see toolSearch.
	openAIClientTools = []string{"function", "custom", "namespace", "local_shell", "apply_patch", "tool_search"}
	// searchingModel matches models that search the web without being given a tool.
	searchingModel = regexp.MustCompile(`(?i)-search|deep-research|:online`)
)

func openAIReachesOut(f field) bool {
	switch {
	// A stored prompt can bring tools of its own.
	case f.under("web_search_options"), f.under("plugins"), f.under("prompt"):
		return true
	case f.under("background"):
		return f.text() != "false"
	case f.under("model"):
		return searchingModel.MatchString(f.text())
	case f.is("tools", "type"):
		return !slices.Contains(openAIClientTools, f.text())
	case f.is("image_url", "url"), f.is("image_url") && f.isString(), f.is("file_data") && strings.Contains(f.text(), "://"):
		return !strings.HasPrefix(f.text(), "data:")
	}
	return f.is("file_url") || f.is("file_id")
}

// readOpenAI reads both Chat Completions and Responses, which name the
// same counts differently. In both, the input includes the cached tokens.
func readOpenAI(event gjson.Result, t *reading) {
	if response := event.Get("response"); response.IsObject() {
		event = response
	}
	const filtered = "content_filter"
	if event.Get("choices.0.finish_reason").Str == filtered || event.Get("incomplete_details.reason").Str == filtered {
		t.refusal = filtered
	}
	usage := event.Get("usage")
	if !usage.IsObject() {
		return
	}
	count := func(chat, responses string) int64 {
		return max(0, usage.Get(chat).Int(), usage.Get(responses).Int())
	}
	t.final = true
	t.model = event.Get("model").Str
	t.cacheRead = count("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens")
	t.cacheWrite = count("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens")
	t.input = max(0, count("prompt_tokens", "input_tokens")-t.cacheRead-t.cacheWrite)
	t.output = count("completion_tokens", "output_tokens")
	t.speed = pricelist.Speed(event.Get("service_tier").Str)
	t.readCost(usage)
}
