package gateway

import "sync"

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

// since returns what u adds to an earlier reading of the same reply.
func (u Usage) since(earlier Usage) Usage {
	u.InputTokens -= earlier.InputTokens
	u.OutputTokens -= earlier.OutputTokens
	u.CacheReadTokens -= earlier.CacheReadTokens
	u.CacheWriteTokens -= earlier.CacheWriteTokens
	u.CostUSD -= earlier.CostUSD
	return u
}

// usageTotal is a running total that is safe for concurrent use.
type usageTotal struct {
	mu  sync.Mutex
	sum Usage
}

func (l *usageTotal) add(u Usage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sum = l.sum.Add(u)
}

func (l *usageTotal) total() Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sum
}
