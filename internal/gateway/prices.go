package gateway

import (
	"fmt"
	"math"
	"regexp"
	"strings"
)

// Price is what a model costs, in US dollars per million tokens.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

// List prices of December 2026. CacheWrite is for the shorter-lived cache.
var (
	anthropicPrices = map[string]Price{
		"claude-fable-5-2":  {8, 40, 0.2, 10},
		"claude-mythos-5-2": {8, 40, 0.2, 10},
		"claude-fable-5-1":  {10, 50, 0.25, 12.5},
		"claude-fable-5":    {10, 50, 1, 12.5},
		"claude-mythos-5-1": {10, 50, 0.25, 12.5},
		"claude-mythos-5":   {10, 50, 1, 12.5},
		"claude-opus-5-6":   {4, 20, 0.2, 5},
		"claude-opus-5-5":   {4, 20, 0.2, 5},
		"claude-opus-5":     {5, 25, 0.5, 6.25},
		"claude-opus-4-8":   {5, 25, 0.5, 6.25},
		"claude-opus-4-7":   {5, 25, 0.5, 6.25},
		"claude-opus-4-6":   {5, 25, 0.5, 6.25},
		"claude-opus-4-5":   {5, 25, 0.5, 6.25},
		"claude-opus-4-1":   {15, 75, 1.5, 18.75},
		"claude-opus-4":     {15, 75, 1.5, 18.75},
		"claude-sonnet-5-6": {2, 10, 0.1, 2.5},
		"claude-sonnet-5-5": {2, 10, 0.1, 2.5},
		"claude-sonnet-5":   {2, 10, 0.2, 2.5},
		"claude-sonnet-4-6": {3, 15, 0.3, 3.75},
		"claude-sonnet-4-5": {3, 15, 0.3, 3.75},
		"claude-sonnet-4":   {3, 15, 0.3, 3.75},
		"claude-haiku-5-5":  {0.5, 2.5, 0.05, 0.625}, // the rate for prompts above 100,000 tokens
		"claude-haiku-4-5":  {1, 5, 0.1, 1.25},
	}
	openAIPrices = map[string]Price{
		"gpt-6.3-astra": {8, 40, 0.4, 10},
		"gpt-6.2-astra": {8, 40, 0.4, 10},
		"gpt-6-astra":   {10, 50, 1, 12.5},
		"gpt-6.2-sol":   {2, 10, 0.1, 2.5},
		"gpt-6.1-sol":   {2, 10, 0.1, 2.5},
		"gpt-6-sol":     {2, 10, 0.2, 2.5},
		"gpt-6.1-terra": {1, 5, 0.05, 1.25},
		"gpt-5.5-pro":   {30, 180, 3, 30},
		"gpt-5.5":       {5, 30, 0.5, 5},
		"gpt-5.4":       {2.5, 15, 0.25, 2.5},
		"gpt-5.4-mini":  {0.75, 4.5, 0.075, 0.75},
		"gpt-5.3-codex": {1.75, 14, 0.175, 1.75},
		"gpt-5.2":       {1.75, 14, 0.175, 1.75},
		"gpt-5.1":       {1.25, 10, 0.125, 1.25},
		"gpt-5":         {1.25, 10, 0.125, 1.25},
		"gpt-5-mini":    {0.25, 2, 0.025, 0.25},
		"gpt-4.1":       {2, 8, 0.5, 2},
	}
	// The Pro models cost more for prompts above 200,000 tokens, which is left out.
	geminiPrices = map[string]Price{
		"gemini-4-argon":                     {2, 10, 0.1, 2},
		"gemini-3.8-flash":                   {0.75, 3.75, 0.075, 0.75},
		"gemini-3.7-flash":                   {0.75, 3.75, 0.075, 0.75},
		"gemini-3.5-flash-lite":              {0.3, 2.5, 0.03, 0.3},
		"gemini-3.1-pro-preview":             {2, 12, 0.2, 2},
		"gemini-3.1-pro-preview-customtools": {2, 12, 0.2, 2},
		"gemini-3-flash-preview":             {0.5, 3, 0.05, 0.5},
		"gemini-2.5-pro":                     {1.25, 10, 0.125, 1.25},
		"gemini-2.5-flash":                   {0.3, 2.5, 0.03, 0.3},
		"gemini-2.5-flash-lite":              {0.1, 0.4, 0.01, 0.1},
	}
)

const (
	// hourCacheFactor times the input price buys a write to the one-hour cache.
	hourCacheFactor = 2
	// fastFactor is the premium for a reply in fast mode.
	fastFactor = 2
)

// snapshotSuffix matches what tells a model's snapshots apart, which cost the same.
var snapshotSuffix = regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d|latest)$`)

// price returns the price of the first of models that has one. If none has, it
// returns the dearest rates that are known for p, and false.
func (g *Gateway) price(p *provider, models ...string) (Price, bool) {
	for _, model := range models {
		model = strings.ToLower(model)
		family := snapshotSuffix.ReplaceAllString(model[strings.LastIndex(model, "/")+1:], "")
		for _, table := range []map[string]Price{g.prices, anthropicPrices, openAIPrices, geminiPrices} {
			for _, name := range []string{model, family} {
				if price, ok := table[name]; ok {
					return price, true
				}
			}
		}
	}
	var dearest Price
	for _, table := range []map[string]Price{g.prices, p.prices} {
		for _, price := range table {
			dearest.Input = max(dearest.Input, price.Input)
			dearest.Output = max(dearest.Output, price.Output)
			dearest.CacheRead = max(dearest.CacheRead, price.CacheRead)
			dearest.CacheWrite = max(dearest.CacheWrite, price.CacheWrite)
		}
	}
	return dearest, false
}

func (p Price) cost(t tokens) float64 {
	hour := min(t.cacheWriteHour, t.cacheWrite)
	perMillion := p.Input*float64(t.input+hourCacheFactor*hour) +
		p.Output*float64(t.output) +
		p.CacheRead*float64(t.cacheRead) +
		p.CacheWrite*float64(t.cacheWrite-hour)
	if t.fast {
		perMillion *= fastFactor
	}
	return perMillion / 1e6
}

// checkPrices returns the user's prices under lower-case names.
func checkPrices(prices map[string]Price) (map[string]Price, error) {
	checked := make(map[string]Price, len(prices))
	for model, p := range prices {
		if !isAmount(p.Input) || !isAmount(p.Output) || !isAmount(p.CacheRead) || !isAmount(p.CacheWrite) {
			return nil, fmt.Errorf("the price of model %q is not valid: give US dollars per million tokens, 0 or more", model)
		}
		checked[strings.ToLower(model)] = p
	}
	return checked, nil
}

func isAmount(usd float64) bool { return usd >= 0 && !math.IsInf(usd, 0) }
