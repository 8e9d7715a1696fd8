package agent

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"ralph/internal/gateway"
)

// defaultModels are for the agents that have no default of their own.
var defaultModels = map[gateway.Provider]string{
	gateway.Anthropic: "claude-sonnet-5-6",
	gateway.OpenAI:    "gpt-6.2-sol",
	gateway.Gemini:    "gemini-3.1-pro-preview",
}

// families tell a model's provider from its name. They are in order of preference.
var families = []struct {
	provider gateway.Provider
	// prefix may name the provider outright, as in "google/gemini-2.5-pro".
	prefix string
	names  *regexp.Regexp
}{
	{gateway.Anthropic, "anthropic/", regexp.MustCompile(`^claude-`)},
	{gateway.OpenAI, "openai/", regexp.MustCompile(`^(gpt-|o\d)`)},
	{gateway.Gemini, "google/", regexp.MustCompile(`^gemini-`)},
}

// route is a model and who serves it.
type route struct {
	provider gateway.Provider
	model    string
}

func (r route) Needs() gateway.Needs { return gateway.Needs{Provider: r.provider, Stubborn: true} }

// chooseRoute is for an agent that knows all providers. The model's name
// decides. Failing that, the first provider that is set up does, well or badly,
// and a name of no known family is looked for first where servers that are
// compatible with OpenAI's are.
func chooseRoute(settings Settings) route {
	order := []gateway.Provider{gateway.Anthropic, gateway.OpenAI, gateway.Gemini}
	for _, family := range families {
		if model, named := strings.CutPrefix(settings.Model, family.prefix); named || family.names.MatchString(model) {
			return route{family.provider, cmp.Or(model, defaultModels[family.provider])}
		}
	}
	if settings.Model != "" {
		order[0], order[1] = order[1], order[0]
	}
	chosen := order[0]
	for _, provider := range order {
		if settings.Usable == nil || !errors.Is(settings.Usable(gateway.Needs{Provider: provider}), gateway.ErrNoKey) {
			chosen = provider
			break
		}
	}
	return route{chosen, cmp.Or(settings.Model, defaultModels[chosen])}
}

// compatible reports whether r leads to a model of somebody else's behind OpenAI's API. Such
// servers all speak Chat Completions, while OpenAI's own newer models need Responses.
func (r route) compatible() bool {
	return r.provider == gateway.OpenAI && (!families[1].names.MatchString(r.model) || strings.HasPrefix(r.model, "gpt-oss"))
}
