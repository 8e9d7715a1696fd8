package gateway

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var gemini = provider{
	name:            Gemini,
	prefix:          "/gemini",
	baseURLVariable: "GOOGLE_GEMINI_BASE_URL",
	defaultBaseURL:  "https://generativelanguage.googleapis.com",
	credentials: []credential{
		{variable: "GEMINI_API_KEY", sandboxVariable: "GEMINI_API_KEY", header: "X-Goog-Api-Key"},
	},
	endpoints: []endpoint{
		// Its other form of stream is one JSON array, which cannot be metered as it passes.
		{path: "/v1beta/models/{model}:streamGenerateContent", query: "alt=sse"},
		{path: "/v1beta/models/{model}:generateContent"},
		{path: "/v1beta/models/{model}:countTokens", free: true},
	},
	unsupported: []string{"GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"},
	headers:     []string{"X-Goog-Api-Client"},
	opaque:      []string{"parameters", "parametersjsonschema", "responseschema", "responsejsonschema", "args", "response"},
	reachesOut:  geminiReachesOut,
	read:        readGemini,
}

func geminiReachesOut(f field) bool {
	// The API takes each key in camel case and with underscores.
	key := strings.ReplaceAll(f.path[len(f.path)-1], "_", "")
	if tools := slices.Index(f.path, "tools"); tools >= 0 && tools == len(f.path)-2 {
		return key != "functiondeclarations"
	}
	// Cached content can bring tools of its own.
	return key == "filedata" || key == "cachedcontent"
}

var geminiRefusals = []string{"SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION"}

// readGemini reads counts that are cumulative. The prompt's includes the
// cached tokens, and thinking is billed as output.
func readGemini(event gjson.Result, t *reading) {
	t.refusal = cmp.Or(event.Get("promptFeedback.blockReason").Str, t.refusal)
	if reason := event.Get("candidates.0.finishReason").Str; slices.Contains(geminiRefusals, reason) {
		t.refusal = reason
	}
	usage := event.Get("usageMetadata")
	if !usage.Get("promptTokenCount").Exists() {
		return
	}
	count := func(name string) int64 { return max(0, usage.Get(name).Int()) }
	t.final = t.final || event.Get("candidates.0.finishReason").Exists()
	t.model = event.Get("modelVersion").Str
	t.cacheRead = count("cachedContentTokenCount")
	t.input = max(0, count("promptTokenCount")-t.cacheRead) + count("toolUsePromptTokenCount")
	t.output = max(t.output, count("candidatesTokenCount")+count("thoughtsTokenCount"))
}
