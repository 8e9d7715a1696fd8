package gateway

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// tokens is what one reply has reported so far.
type tokens struct {
	model                                string
	input, output, cacheRead, cacheWrite int64
	// cacheWriteHour is the part of cacheWrite that went to the one-hour cache.
	cacheWriteHour int64
	fast           bool
	// final says that the provider has given its closing count.
	final bool
}

const (
	// maxEventBytes bounds the event, or the unstreamed reply, that is kept for
	// reading. A larger one is still relayed, and its cost is estimated.
	maxEventBytes = 8 << 20
	// bytesPerToken is lower than for most text, so that estimates err upwards.
	bytesPerToken = 3
)

// meter reads one reply as it passes, and charges for it as soon as it can, so
// that the budget is current before the agent can send its next request.
type meter struct {
	session      *Session
	provider     *provider
	model        string
	requestBytes int
	streamed     bool

	pending   []byte // the unfinished line of a stream, or the whole reply
	oversized bool
	generated int // bytes of output seen, in case no count arrives
	tokens    tokens
	charged   Usage
	// failure is the error object that a stream carried, if any.
	failure gjson.Result
}

func (m *meter) Write(p []byte) (int, error) {
	if !m.streamed {
		m.generated += len(p)
		m.keep(p)
		return len(p), nil
	}
	for line := range bytes.Lines(p) {
		m.keep(line)
		if line[len(line)-1] == '\n' {
			m.flush()
		}
	}
	return len(p), nil
}

func (m *meter) keep(p []byte) {
	m.oversized = m.oversized || len(m.pending)+len(p) > maxEventBytes
	if !m.oversized {
		m.pending = append(m.pending, p...)
	}
}

func (m *meter) flush() {
	data, isData := bytes.CutPrefix(m.pending, []byte("data:"))
	if (isData || !m.streamed) && !m.oversized {
		m.read(gjson.ParseBytes(data))
	}
	m.pending, m.oversized = m.pending[:0], false
}

func (m *meter) read(event gjson.Result) {
	for _, path := range []string{"error", "response.error"} {
		if failure := event.Get(path); failure.IsObject() {
			m.failure = failure
		}
	}
	m.generated += textBytes(event.Get("delta")) + textBytes(event.Get("choices.0.delta")) + textBytes(event.Get("candidates.0.content.parts"))
	before := m.tokens
	m.provider.readUsage(event, &m.tokens)
	if m.tokens != before {
		m.charge(false)
	}
}

// textBytes returns the length of the generated text in a delta.
func textBytes(delta gjson.Result) int {
	n := len(delta.Str)
	if delta.Type == gjson.JSON {
		for key, value := range delta.ForEach {
			if key.Str != "type" {
				n += textBytes(value)
			}
		}
	}
	return n
}

// finish bills the rest of a reply that has ended. If the provider never sent final token counts, they are estimated from the size.
func (m *meter) finish() {
	m.flush()
	t := &m.tokens
	if t.final {
		return
	}
	if t.input+t.cacheRead+t.cacheWrite == 0 {
		if m.failure.Exists() && m.generated == 0 {
			return
		}
		t.input = int64(m.requestBytes / bytesPerToken)
	}
	t.output = max(t.output, int64(m.generated/bytesPerToken))
	m.charge(true)
}

func (m *meter) charge(estimated bool) {
	t, g := m.tokens, m.session.gateway
	price, known := g.price(m.provider, t.model, m.model)
	total := Usage{
		InputTokens:      t.input,
		OutputTokens:     t.output,
		CacheReadTokens:  t.cacheRead,
		CacheWriteTokens: t.cacheWrite,
		CostUSD:          price.cost(t),
		Unpriced:         estimated || !known,
	}
	due := total.since(m.charged)
	m.charged = total
	m.session.spent.add(due)
	g.spent.add(due)
}
