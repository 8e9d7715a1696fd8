package agent

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"ralph/internal/gateway"
)

// The default models, for the agents that have none of their own and for ralph's own requests.
const (
	DefaultAnthropicModel = "claude-sonnet-5-6"
	DefaultOpenAIModel    = "gpt-6.2-sol"
	DefaultGeminiModel    = "gemini-3.1-pro-preview"
	// DefaultRouterModel is for the services that route to many providers.
	DefaultRouterModel = "anthropic/claude-sonnet-5"
)

// family tells a model's provider from its name.
type family struct {
	provider gateway.Provider
	// prefix may name the provider outright, as in "google/gemini-2.5-pro".
	prefix string
	names  *regexp.Regexp
	usual  string
}

// families are in order of preference.
var families = []family{
	{gateway.Anthropic, "anthropic/", regexp.MustCompile(`^claude-`), DefaultAnthropicModel},
	{gateway.OpenAI, "openai/", regexp.MustCompile(`^(gpt-|o\d)`), DefaultOpenAIModel},
	{gateway.Gemini, "google/", regexp.MustCompile(`^gemini-`), DefaultGeminiModel},
}

// route is a model and who serves it.
type route struct {
	provider gateway.Provider
	model    string
}

func (r route) Needs() gateway.Needs {
	return gateway.Needs{Provider: r.provider, RetriesForever: true}
}

// chooseRoute picks the provider for an agent that supports all of them. The model's name decides if it can. Otherwise the first provider
// that is set up is taken, even if set up wrongly. For an unknown model name, OpenAI-compatible servers come first.
func chooseRoute(settings Settings) route {
	order := slices.Clone(families)
	for _, family := range families {
		if model, named := strings.CutPrefix(settings.Model, family.prefix); named || family.names.MatchString(model) {
			return route{family.provider, cmp.Or(model, family.usual)}
		}
	}
	if settings.Model != "" {
		order[0], order[1] = order[1], order[0]
	}
	chosen := order[0]
	for _, family := range order {
		if settings.Usable == nil || !errors.Is(settings.Usable(gateway.Needs{Provider: family.provider}), gateway.ErrNoKey) {
			chosen = family
			break
		}
	}
	return route{chosen.provider, cmp.Or(settings.Model, chosen.usual)}
}

// compatible reports whether r is a third-party model behind an OpenAI-compatible API. Such servers all speak Chat Completions, while
// OpenAI's own newer models need Responses.
func (r route) compatible() bool {
	return r.provider == gateway.OpenAI && (!families[1].names.MatchString(r.model) || strings.HasPrefix(r.model, "gpt-oss"))
}
