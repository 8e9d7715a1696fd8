package gateway

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatAReplyCosts(t *testing.T) {
	const (
		// The counts are those of the example in Anthropic's guide to compaction.
		compacted = `"usage":{"input_tokens":23000,"output_tokens":1000,"iterations":[` +
			`{"type":"compaction","input_tokens":180000,"output_tokens":3500},{"type":"message","input_tokens":23000,"output_tokens":1000}]}`
		started = `{"type":"message_start","message":{"model":"claude-sonnet-4-6","usage":{"input_tokens":23000}}}`
		routed  = `{"model":"vendor/new","usage":{"prompt_tokens":1000,"completion_tokens":1000,%s}}`
		gpt     = `{"model":"gpt-6.2-sol"}`
	)
	for name, tc := range map[string]struct {
		path, body string
		reply      http.HandlerFunc
		want       map[string]float64
		assumed    bool
	}{
		"compaction": {path: messagesPath, body: hello, reply: whole(`{` + compacted + `}`),
			want: map[string]float64{"claude-sonnet-4-6": 0.6765}},
		"compaction in a stream": {path: messagesPath, body: hello, reply: stream(started, `{"type":"message_delta",`+compacted+`}`),
			want: map[string]float64{"claude-sonnet-4-6": 0.6765}},
		"an adviser has its own price": {path: messagesPath, body: hello, reply: whole(`{"usage":{"input_tokens":1000,` +
			`"iterations":[{"type":"advisor_message","model":"claude-opus-5-6","input_tokens":1000}]}}`),
			want: map[string]float64{"claude-sonnet-4-6": 0.003, "claude-opus-5-6": 0.004}},
		"one region": {path: messagesPath, body: hello, reply: whole(`{"usage":{"input_tokens":1000,"inference_geo":"us"}}`),
			want: map[string]float64{"claude-sonnet-4-6": 0.0033}},
		"a long prompt, mostly cached": {path: chatPath, body: gpt,
			reply: whole(`{"usage":{"prompt_tokens":300000,"prompt_tokens_details":{"cached_tokens":200000}}}`),
			want:  map[string]float64{"gpt-6.2-sol": 0.44}},
		"priority": {path: chatPath, body: gpt, reply: whole(`{"service_tier":"priority","usage":{"prompt_tokens":1000}}`),
			want: map[string]float64{"gpt-6.2-sol": 0.004}},
		"a reported cost": {path: chatPath, body: gpt,
			reply: whole(fmt.Sprintf(routed, `"cost":0.25,"cost_details":{"upstream_inference_cost":1}`)),
			want:  map[string]float64{"vendor/new": 0.25}},
		"a router's fee on the user's own key": {path: chatPath, body: gpt,
			reply: whole(fmt.Sprintf(routed, `"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":1}`)),
			want:  map[string]float64{"vendor/new": 1.25}},
		"a negative cost is not believed": {path: chatPath, body: gpt, reply: whole(fmt.Sprintf(routed, `"cost":-1`)),
			want: map[string]float64{"vendor/new": 0.012}},
		"an unknown model costs as much as any": {path: chatPath, body: `{}`, reply: whole(fmt.Sprintf(routed, `"cost":null`)),
			want: map[string]float64{"vendor/new": 0.75}, assumed: true},
		"the user's price beats the list's": {path: chatPath, body: `{"model":"own"}`,
			reply: whole(`{"model":"gpt-6.2-sol","usage":{"prompt_tokens":1000}}`), want: map[string]float64{"gpt-6.2-sol": 0.001}},
	} {
		t.Run(name, func(t *testing.T) {
			g := modelGateway(t, tc.reply, Options{Prices: map[string]Price{"own": {Input: 1}}})
			s := openSandbox(t, g, Access{Model: &Needs{}})
			require.NoError(t, s.post(tc.path, tc.body).err)

			report, got, total := s.Close(), map[string]float64{}, 0.0
			for model, usage := range report.Models {
				got[model], total = usage.CostUSD, total+usage.CostUSD
			}
			assert.InDeltaMapValues(t, tc.want, got, 1e-9)
			assert.InDelta(t, total, g.Spent().CostUSD, 1e-9)
			assert.Equal(t, tc.assumed, report.Usage.Unpriced)
		})
	}
}

func TestMadeUpModelsAreCountedTogether(t *testing.T) {
	var usage UsageByModel
	for i := range maxModels + 10 {
		usage.Add(fmt.Sprint("model-", i), Usage{InputTokens: 1})
	}
	assert.Len(t, usage, maxModels+1)
	assert.EqualValues(t, 10, usage["other"].InputTokens)
}
