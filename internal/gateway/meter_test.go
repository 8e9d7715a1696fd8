package gateway

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/scripted"
)

func whole(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func TestMetering(t *testing.T) {
	const start = `{"type":"message_start","message":{"usage":{"input_tokens":1000,"output_tokens":1,` +
		`"cache_read_input_tokens":2000,"cache_creation_input_tokens":400,"cache_creation":{"ephemeral_1h_input_tokens":100}}}}`
	text := `{"delta":{"type":"text_delta","text":"` + strings.Repeat("x", 300) + `"}}`
	const gpt = `{"model":"gpt-5.4"}`
	for name, tc := range map[string]struct {
		path, body string
		reply      http.HandlerFunc
		want       Usage
	}{
		"stream": {messagesPath, hello, stream(start, text, `{"type":"message_delta","usage":{"output_tokens":50}}`),
			Usage{1000, 50, 2000, 400, 0.006075, false}},
		"stream that ends early": {messagesPath, hello, stream(start, text), Usage{1000, 100, 2000, 400, 0.006825, true}},
		"oversized event": {messagesPath, hello, stream(start, strings.Repeat(" ", maxEventBytes), `{"usage":{"output_tokens":50}}`),
			Usage{1000, 50, 2000, 400, 0.006075, false}},
		"error before any token": {messagesPath, hello, stream(`{"error":{"type":"overloaded_error"}}`), Usage{}},
		"unstreamed, from a snapshot": {messagesPath, hello, whole("{\n" + `"model":"claude-haiku-4-5-20251001","usage":{"input_tokens":1000,"output_tokens":100}}`),
			Usage{1000, 100, 0, 0, 0.0015, false}},
		"fast mode": {messagesPath, `{"model":"claude-opus-5-6"}`, whole(`{"usage":{"input_tokens":1000,"speed":"fast"}}`),
			Usage{1000, 0, 0, 0, 0.008, false}},
		"unknown model": {messagesPath, `{"model":"claude-haiku-9"}`, whole(`{"usage":{"input_tokens":1000,"output_tokens":1000}}`),
			Usage{1000, 1000, 0, 0, 0.09, true}},
		"the user's price":  {chatPath, `{"model":"local"}`, whole(`{"usage":{"prompt_tokens":1000}}`), Usage{1000, 0, 0, 0, 0, false}},
		"counting is free":  {messagesPath + "/count_tokens", hello, whole(`{"input_tokens":1000}`), Usage{}},
		"chat without data": {chatPath, gpt, stream(`{"choices":[{"delta":{"content":"twelve bytes"}}]}`, "[DONE]"), Usage{6, 4, 0, 0, 0.000075, true}},
		"chat": {chatPath, gpt, stream(`{"usage":null}`, `{"usage":{"prompt_tokens":3000,"completion_tokens":100,"prompt_tokens_details":{"cached_tokens":2000}}}`),
			Usage{1000, 100, 2000, 0, 0.0045, false}},
		"responses": {"/openai/v1/responses", gpt, stream(`{"response":{"usage":{"input_tokens":3000,"output_tokens":100,"input_tokens_details":{"cached_tokens":2000}}}}`),
			Usage{1000, 100, 2000, 0, 0.0045, false}},
	} {
		t.Run(name, func(t *testing.T) {
			g := modelGateway(t, tc.reply, Options{Prices: map[string]Price{"Local": {}}})
			s := openSandbox(t, g, Access{Model: &Needs{}})
			require.NoError(t, s.post(tc.path, tc.body).err)

			got := s.Close().Usage
			assert.Equal(t, got, g.Spent())
			assert.InDelta(t, tc.want.CostUSD, got.CostUSD, 1e-9)
			got.CostUSD = tc.want.CostUSD
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestHangingUpIsNotFree(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	s := modelSandbox(t, scripted.New(func(scripted.Turn) scripted.Reply {
		hangUp()
		return scripted.Hang()
	}))
	_, err := s.client.Do(s.request(messagesPath, hello).WithContext(ctx)) //nolint:bodyclose // There is no reply.
	require.ErrorIs(t, err, context.Canceled)

	usage := s.Close().Usage
	assert.Positive(t, usage.CostUSD)
	assert.True(t, usage.Unpriced)
}

func TestTheBudgetIsSharedBySessions(t *testing.T) {
	model := scripted.New(scripted.Steps(scripted.Say("hello").Costing(200_000, 0)))
	g := modelGateway(t, model, Options{BudgetUSD: 1})
	first, second := openSandbox(t, g, Access{Model: &Needs{}}), openSandbox(t, g, Access{Model: &Needs{}})

	assert.Equal(t, http.StatusOK, first.post(messagesPath, helloStream).status)
	assert.False(t, g.OverBudget())
	assert.Equal(t, http.StatusOK, second.post(messagesPath, hello).status)
	assert.True(t, g.OverBudget())
	assert.Equal(t, http.StatusPaymentRequired, first.post(messagesPath, hello).status)

	assert.Len(t, model.Requests(), 2)
	report := first.Close()
	assert.InDelta(t, 0.6, report.Usage.CostUSD, 1e-9)
	assert.Equal(t, &Fault{Kind: FaultBudget, Message: "the budget of $1 is spent ($1.20 so far); raise it with --budget"}, report.Fault)
	assert.Nil(t, second.Close().Fault)
}
