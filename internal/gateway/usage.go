package gateway

import (
	"cmp"
	"maps"
	"sync"
)

// Usage is what model requests consumed. InputTokens leaves out the tokens
// that were read from or written to the provider's cache.
type Usage struct {
	InputTokens      int64   `json:"input_tokens"`
	OutputTokens     int64   `json:"output_tokens"`
	CacheReadTokens  int64   `json:"cache_read_tokens"`
	CacheWriteTokens int64   `json:"cache_write_tokens"`
	CostUSD          float64 `json:"cost_usd"`
	// Unpriced says that some of the cost was assumed: a model had no known
	// price, or a reply ended before it reported its tokens.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Add returns the sum of u and other.
func (u Usage) Add(other Usage) Usage {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CacheReadTokens += other.CacheReadTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.CostUSD += other.CostUSD
	u.Unpriced = u.Unpriced || other.Unpriced
	return u
}

func (u Usage) negated() Usage {
	return Usage{-u.InputTokens, -u.OutputTokens, -u.CacheReadTokens, -u.CacheWriteTokens, -u.CostUSD, false}
}

// UsageByModel is usage by the model's name.
type UsageByModel map[string]Usage

// maxModels bounds the names in a UsageByModel, since a sandbox can make up any number.
const maxModels = 64

// Add counts usage for a model. One without a name, or past the first maxModels, is counted as "other".
func (m *UsageByModel) Add(model string, usage Usage) {
	if *m == nil {
		*m = UsageByModel{}
	}
	if _, known := (*m)[model]; !known && len(*m) >= maxModels {
		model = ""
	}
	model = cmp.Or(model, "other")
	(*m)[model] = (*m)[model].Add(usage)
}

// usageTotal is a running total that is safe for concurrent use.
type usageTotal struct {
	mu     sync.Mutex
	sum    Usage
	models UsageByModel
}

// replace takes an earlier reading of a reply out of the total, and puts a later one in.
func (l *usageTotal) replace(earlier, later UsageByModel) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for model, usage := range earlier {
		l.sum = l.sum.Add(usage.negated())
		l.models.Add(model, usage.negated())
	}
	for model, usage := range later {
		l.sum = l.sum.Add(usage)
		l.models.Add(model, usage)
	}
}

func (l *usageTotal) total() Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sum
}

func (l *usageTotal) byModel() UsageByModel {
	l.mu.Lock()
	defer l.mu.Unlock()
	models := maps.Clone(l.models)
	// A reply that names its model late has been moved from the name in the request, which may leave nothing there.
	maps.DeleteFunc(models, func(_ string, u Usage) bool { return u == Usage{Unpriced: u.Unpriced} })
	return models
}
