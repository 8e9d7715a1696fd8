package gateway

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"ralph/internal/gateway/pricelist"
)

// Price is what the user says a model costs, in US dollars per million tokens.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

const (
	// hourCacheFactor times the input price buys a write to the one-hour cache.
	hourCacheFactor = 2
	// regionalFactor is what Claude costs when it must run in one region, as a multiple of the list price.
	regionalFactor = 1.1
)

func (p Price) rates() pricelist.Rates {
	return pricelist.Rates{
		Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite, CacheWriteHour: hourCacheFactor * p.Input,
	}
}

// snapshotSuffix matches what tells a model's snapshots apart, which cost the same.
var snapshotSuffix = regexp.MustCompile(`-(\d{8}|\d{4}-\d\d-\d\d|latest)$`)

// bill prices the tokens of a reply to a request for that model. The reply may name another, which then counts first.
func (g *Gateway) bill(t tokens, requested string) Usage {
	usage := Usage{InputTokens: t.input, OutputTokens: t.output, CacheReadTokens: t.cacheRead, CacheWriteTokens: t.cacheWrite}
	if t.costReported {
		usage.CostUSD = t.costUSD
		return usage
	}
	now := time.Now()
	rates, own := g.ownRates(t.model, requested)
	if !own {
		var listed bool
		rates, listed = g.listRates(t, requested, now)
		usage.Unpriced = !listed
	}
	hour := min(t.cacheWriteHour, t.cacheWrite)
	usage.CostUSD = (rates.Input*float64(t.input) + rates.Output*float64(t.output) + rates.CacheRead*float64(t.cacheRead) +
		rates.CacheWrite*float64(t.cacheWrite-hour) + rates.CacheWriteHour*float64(hour)) / 1e6
	if t.speed != "" {
		usage.CostUSD *= pricelist.Premium(cmp.Or(t.model, requested), t.speed, now)
	}
	if t.regional && !own {
		usage.CostUSD *= regionalFactor
	}
	return usage
}

// ownRates returns the user's price for the first of models that has one.
func (g *Gateway) ownRates(models ...string) (pricelist.Rates, bool) {
	for _, model := range models {
		model = strings.ToLower(model)
		family := snapshotSuffix.ReplaceAllString(model[strings.LastIndex(model, "/")+1:], "")
		for _, name := range []string{model, family} {
			if price, ok := g.prices[name]; ok {
				return price.rates(), true
			}
		}
	}
	return pricelist.Rates{}, false
}

// listRates returns the list price. For a model without one it returns the highest known rates, so that the budget still holds.
func (g *Gateway) listRates(t tokens, requested string, now time.Time) (rates pricelist.Rates, listed bool) {
	for _, model := range []string{t.model, requested} {
		if rates, listed = pricelist.Find(model, t.prompt(), now); listed {
			return rates, true
		}
	}
	rates = pricelist.Highest(cmp.Or(t.model, requested))
	for _, price := range g.prices {
		rates = rates.Max(price.rates())
	}
	return rates, false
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
