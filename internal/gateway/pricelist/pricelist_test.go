package pricelist

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var january = time.Date(2027, 1, 8, 0, 0, 0, 0, time.UTC)

func TestFind(t *testing.T) {
	for name, want := range map[string][2]float64{
		"gemini-3.7-flash":              {1.5, 7.5},
		"gemini-3.8-flash":              {1.5, 7.5},
		"gemini-3.8-flash-tts":          {1, 18},
		"models/gemini-3.1-pro-preview": {2, 12},
		"gemini-4-argon":                {4, 20},
		"gpt-6-luna":                    {0.1, 0.5},
		"gpt-5.6":                       {5, 30},
		"openai/GPT-6.2-sol":            {2, 10},
		"anthropic/claude-fable-5.2":    {8, 40},
		"anthropic/claude-sonnet-4.6":   {3, 15},
		"claude-haiku-4-5@20251001":     {1, 5},

		"eu.anthropic.claude-haiku-4-5-20251001-v1:0":                                           {1, 5},
		"arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-opus-5-6": {4, 20},
	} {
		rates, ok := Find(name, 1000, january)
		assert.True(t, ok, name)
		assert.Equal(t, want, [2]float64{rates.Input, rates.Output}, name)
	}
	for _, name := range []string{"", "qwen3.5:9b", "claude-opus-9", "gpt-9"} {
		_, ok := Find(name, 1000, january)
		assert.False(t, ok, name)
	}
}

func TestALongPromptCostsMore(t *testing.T) {
	short, _ := Find("gpt-6.2-sol", 272_000, january)
	long, _ := Find("gpt-6.2-sol", 272_001, january)
	assert.Equal(t, []float64{2, 10, 4, 15}, []float64{short.Input, short.Output, long.Input, long.Output})
}

func TestPremium(t *testing.T) {
	assert.Equal(t, []float64{2, 3, 6, 6, 1}, []float64{
		Premium("gpt-6.2-sol", "priority", january),
		Premium("gpt-6.2-sol", "ultrafast", january),
		Premium("gpt-6.2-sol", "ultrafast", january.AddDate(0, 2, 0)),
		Premium("gpt-9", "ultrafast", january),
		Premium("gpt-6.2-sol", "default", january),
	})
}

func TestNoModelCostsMoreThanTheHighestRates(t *testing.T) {
	require.Greater(t, len(models()), 100)
	for _, m := range models() {
		for _, p := range m.Periods {
			for _, tier := range p.Tiers {
				assert.Positive(t, min(tier.Input, tier.Output, tier.CacheRead, tier.CacheWrite, tier.CacheWriteHour), m.ID)
				for _, unknown := range []string{m.ID + "-next", "local"} {
					assert.Equal(t, Highest(unknown), Highest(unknown).Max(tier.Rates), m.ID)
				}
			}
		}
	}
	assert.Less(t, Highest("claude-opus-9").Output, Highest("local").Output)
}
