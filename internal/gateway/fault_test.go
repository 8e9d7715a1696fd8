package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/scripted"
)

func TestFaults(t *testing.T) {
	fail := func(status int, kind, message string, header http.Header) http.Handler {
		return scripted.New(scripted.Steps(scripted.Fail(status, kind, message, header)))
	}
	inAnHour := time.Now().Add(time.Hour)
	subscription := func(status string) http.Header {
		return http.Header{
			"Anthropic-Ratelimit-Unified-Status": {status},
			"Anthropic-Ratelimit-Unified-Reset":  {strconv.FormatInt(inAnHour.Unix(), 10)},
		}
	}
	for name, tc := range map[string]struct {
		provider http.Handler
		kind     FaultKind
		resetAt  time.Time
		noRetry  bool
	}{
		"wrong key":           {provider: fail(401, "authentication_error", "invalid", nil), kind: FaultKey, noRetry: true},
		"empty credit":        {provider: fail(400, "invalid_request_error", "Your credit balance is too low.", nil), kind: FaultKey, noRetry: true},
		"empty quota":         {provider: fail(429, "insufficient_quota", "", nil), kind: FaultKey, noRetry: true},
		"unknown model":       {provider: fail(404, "not_found_error", "model: x", nil), kind: FaultKey, noRetry: true},
		"long wait":           {fail(429, "new", "new wording", http.Header{"Retry-After": {"3600"}}), FaultLimit, inAnHour, true},
		"wait until a date":   {fail(429, "", "", http.Header{"Retry-After": {inAnHour.UTC().Format(http.TimeFormat)}}), FaultLimit, inAnHour, true},
		"short wait":          {fail(429, "", "", http.Header{"Retry-After": {"1"}}), FaultLimit, time.Now(), false},
		"subscription limit":  {fail(429, "", "", subscription("rejected")), FaultLimit, inAnHour, true},
		"some other limit":    {provider: fail(429, "", "", subscription("allowed")), kind: FaultLimit},
		"overloaded":          {provider: fail(529, "overloaded_error", "Overloaded", nil), kind: FaultPassing},
		"error in the stream": {provider: stream(`{"type":"error","error":{"type":"overloaded_error"}}`), kind: FaultPassing},
		"limit in the stream": {provider: stream(`{"response":{"error":{"code":"rate_limit_exceeded"}}}`), kind: FaultLimit},
		"bad request":         {provider: fail(400, "invalid_request_error", "no tool named Your credit balance is too low", nil)},
		"talk of a limit":     {provider: scripted.New(scripted.Steps(scripted.Say(`{"error":{"type":"rate_limit_error"}}`)))},
	} {
		t.Run(name, func(t *testing.T) {
			s := modelSandbox(t, tc.provider)
			got := s.post(messagesPath, helloStream)
			assert.Equal(t, tc.noRetry, got.header.Get("X-Should-Retry") == "false")

			fault := s.Close().Fault
			if tc.kind == "" {
				assert.Nil(t, fault)
				return
			}
			require.NotNil(t, fault)
			assert.Equal(t, tc.kind, fault.Kind)
			assert.WithinDuration(t, tc.resetAt, fault.ResetAt, time.Minute)
		})
	}
}

func TestOnlyTheLastWordCounts(t *testing.T) {
	model := scripted.New(func(turn scripted.Turn) scripted.Reply {
		if turn.Prompt == "" {
			return scripted.Fail(529, "overloaded_error", "Overloaded", nil)
		}
		return scripted.Say("hello")
	})
	recovered := modelSandbox(t, model)
	recovered.post(messagesPath, "{}")
	recovered.post(messagesPath, hello)
	assert.Nil(t, recovered.Close().Fault)

	failed := modelSandbox(t, model)
	failed.post(messagesPath, "{}")
	failed.post(messagesPath+"/count_tokens", hello)
	assert.NotNil(t, failed.Close().Fault)
}

func TestABrokenReplyIsNotPassedOffAsWhole(t *testing.T) {
	s := modelSandbox(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stream("{}")(w, r)
		panic(http.ErrAbortHandler)
	}))
	require.Error(t, s.post(messagesPath, helloStream).err)
	assert.Equal(t, FaultPassing, s.Close().Fault.Kind)
}

func TestAnUnreachableProviderIsAPassingFault(t *testing.T) {
	down := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
	s := openSandbox(t, modelGateway(t, nil, Options{Dial: down}), Access{Model: &Needs{}})

	assert.Equal(t, http.StatusBadGateway, s.post(messagesPath, hello).status)
	report := s.Close()
	assert.Equal(t, FaultPassing, report.Fault.Kind)
	assert.Contains(t, report.Fault.Message, "no route")
	assert.Zero(t, report.Usage)
}

func TestAStubbornAgentIsMadeToGiveUp(t *testing.T) {
	for retryAfter, want := range map[string][]int{"3600": {402}, "1": {429, 429, 402}} {
		g := modelGateway(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusTooManyRequests)
		}), Options{})
		stubborn, other := openSandbox(t, g, Access{Model: &Needs{RetriesForever: true}}), openSandbox(t, g, Access{Model: &Needs{}})
		for _, status := range want {
			assert.Equal(t, status, stubborn.post(chatPath, hello).status)
			assert.Equal(t, http.StatusTooManyRequests, other.post(chatPath, hello).status)
		}
		assert.Equal(t, FaultLimit, stubborn.Close().Fault.Kind)
	}
}
