package gateway

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"ralph/internal/gateway/pricelist"
)

// tokens is what one model has used for a reply.
type tokens struct {
	model                                string
	input, output, cacheRead, cacheWrite int64
	// cacheWriteHour is the part of cacheWrite that went to the one-hour cache.
	cacheWriteHour int64
	speed          pricelist.Speed
	// regional says that the model had to run in one region.
	regional bool
	// costUSD is the provider's own figure, if costReported.
	costUSD      float64
	costReported bool
}

func (t tokens) prompt() int64 { return t.input + t.cacheRead + t.cacheWrite }

// readCost takes the cost from a usage object, where a router such as OpenRouter gives one.
func (t *tokens) readCost(usage gjson.Result) {
	cost := usage.Get("cost")
	total := cost.Num
	// With the user's own key for the model's maker, "cost" is only the router's fee.
	if usage.Get("is_byok").Bool() {
		upstream := usage.Get("cost_details.upstream_inference_cost")
		if upstream.Type != gjson.Number {
			return
		}
		total += upstream.Num
	}
	if cost.Type == gjson.Number && isAmount(total) {
		t.costUSD, t.costReported = total, true
	}
}

// reading is what one reply has reported so far.
type reading struct {
	tokens
	// extra is work that the provider did for the reply and left out of its counts, such as compacting the conversation.
	extra []tokens
	// final says that the provider has given its closing count.
	final bool
	// refusal is the provider's word for why it stopped the reply on policy, if it did.
	refusal string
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
	// frames is set for a reply in Bedrock's form of stream.
	frames *frameReader

	pending   []byte // the unfinished line of a stream, or the whole reply
	oversized bool
	generated int // bytes of output seen, in case no count arrives
	reading   reading
	charged   UsageByModel
	// failure is the error object that a stream carried, if any.
	failure gjson.Result
}

func (m *meter) Write(p []byte) (int, error) {
	if m.frames != nil {
		m.frames.write(p, m.read)
		return len(p), nil
	} else if !m.streamed {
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
	// The Responses API has the fields of an error in the event itself.
	if event.Get("type").Str == "error" {
		m.failure = event
	}
	for _, path := range []string{"error", "response.error"} {
		if failure := event.Get(path); failure.IsObject() {
			m.failure = failure
		}
	}
	m.generated += textBytes(event.Get("delta")) + textBytes(event.Get("choices.0.delta")) + textBytes(event.Get("candidates.0.content.parts"))
	before := m.reading
	m.provider.read(event, &m.reading)
	if m.reading.tokens != before.tokens || !slices.Equal(m.reading.extra, before.extra) {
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
	if m.frames != nil {
		m.generated += m.frames.skipped
	}
	t := &m.reading
	if t.final {
		return
	}
	if t.prompt() == 0 {
		if m.failure.Exists() && m.generated == 0 {
			return
		}
		t.input = int64(m.requestBytes / bytesPerToken)
	}
	t.output = max(t.output, int64(m.generated/bytesPerToken))
	m.charge(true)
}

// charge brings the totals up to date with the reading, which replaces any earlier one of this reply.
func (m *meter) charge(estimated bool) {
	g, parts := m.session.gateway, []tokens{m.reading.tokens}
	if !m.reading.costReported {
		parts = append(parts, m.reading.extra...)
	}
	var total UsageByModel
	for _, t := range parts {
		t.model = cmp.Or(t.model, m.reading.model)
		usage := g.bill(t, m.model)
		usage.Unpriced = usage.Unpriced || estimated
		total.Add(printable(g.Redact(cmp.Or(t.model, m.model))), usage)
	}
	m.session.spent.replace(m.charged, total)
	g.spent.replace(m.charged, total)
	m.charged = total
}
