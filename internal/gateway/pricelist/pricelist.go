// Package pricelist holds the providers' list prices.
//
// The data is from Pydantic's genai-prices, under the LICENSE in this folder. scripts/update-prices writes prices.json, which
// names the release and the day that it was taken.
package pricelist

import (
	_ "embed"
	"encoding/json"
	"regexp"
	"strings"
	"sync"
	"time"
)

//go:embed prices.json
var data []byte

// Rates are in US dollars per million tokens.
type Rates struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read"`
	CacheWrite float64 `json:"cache_write"`
	// CacheWriteHour is for the cache that lasts an hour.
	CacheWriteHour float64 `json:"cache_write_hour"`
}

// Max returns the higher of each rate.
func (r Rates) Max(other Rates) Rates {
	return Rates{
		max(r.Input, other.Input), max(r.Output, other.Output), max(r.CacheRead, other.CacheRead),
		max(r.CacheWrite, other.CacheWrite), max(r.CacheWriteHour, other.CacheWriteHour),
	}
}

// Speed is a kind of service that costs more than the standard one, as the providers name it.
type Speed string

type model struct {
	ID      string         `json:"id"`
	Match   *regexp.Regexp `json:"match"`
	Periods []period       `json:"periods"`
}

// period holds the prices from one day on. Periods and tiers are in ascending order, and the first of each has no lower bound.
type period struct {
	From  time.Time `json:"from"`
	Tiers []struct {
		// Above is the size of prompt, in tokens, beyond which the whole request has these rates.
		Above int64 `json:"above"`
		Rates
	} `json:"tiers"`
	Speeds map[Speed]float64 `json:"speeds"`
}

var models = sync.OnceValue(func() []model {
	var list struct {
		Models []model `json:"models"`
	}
	if err := json.Unmarshal(data, &list); err != nil {
		panic("the built-in price list is damaged: " + err.Error())
	}
	return list.Models
})

// decoration matches what routers and clouds add to a model's name, as in "anthropic/NAME" and "eu.anthropic.NAME-v1:0".
var decoration = regexp.MustCompile(`^(.*/)?(([\w-]+\.)?(anthropic|openai)\.)?|-v\d+(:\d+)?$|\[1m]$`)

// plainName returns a model's name as its maker's own API has it.
func plainName(name string) string {
	name = decoration.ReplaceAllString(strings.ToLower(name), "")
	if strings.HasPrefix(name, "claude-") {
		// OpenRouter writes versions with a dot, and Vertex puts "@" before a date.
		return strings.NewReplacer(".", "-", "@", "-").Replace(name)
	}
	return name
}

func find(name string, at time.Time) (found period, ok bool) {
	name = plainName(name)
	var best model
	for _, m := range models() {
		if len(m.ID) > len(best.ID) && m.Match.MatchString(name) {
			best = m
		}
	}
	for _, p := range best.Periods {
		if !p.From.After(at) {
			found, ok = p, true
		}
	}
	return found, ok
}

// Find returns a model's standard rates at a time, for a prompt of that many tokens.
func Find(name string, promptTokens int64, at time.Time) (rates Rates, ok bool) {
	p, ok := find(name, at)
	for i, tier := range p.Tiers {
		if i == 0 || promptTokens > tier.Above {
			rates = tier.Rates
		}
	}
	return rates, ok
}

// Highest returns rates that no listed model exceeds, at any size of prompt and on any day. For a name of the Claude or the Gemini
// family, only that family counts.
func Highest(name string) (rates Rates) {
	family, _, _ := strings.Cut(plainName(name), "-")
	if family != "claude" && family != "gemini" {
		family = ""
	}
	for _, m := range models() {
		if !strings.HasPrefix(m.ID, family) {
			continue
		}
		for _, p := range m.Periods {
			for _, tier := range p.Tiers {
				rates = rates.Max(tier.Rates)
			}
		}
	}
	return rates
}

// Premium returns how many times the standard rates a model costs at a speed. If the list does not say, it is the most that this speed
// costs for any model, and 1 for a speed that costs more for none.
func Premium(name string, speed Speed, at time.Time) float64 {
	if p, _ := find(name, at); p.Speeds[speed] > 0 {
		return p.Speeds[speed]
	}
	highest := 1.0
	for _, m := range models() {
		for _, p := range m.Periods {
			highest = max(highest, p.Speeds[speed])
		}
	}
	return highest
}
