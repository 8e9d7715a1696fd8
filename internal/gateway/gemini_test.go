package gateway

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const generatePath = "/gemini/v1beta/models/gemini-2.5-pro:streamGenerateContent"

func geminiSandbox(t *testing.T, handler http.HandlerFunc) *sandbox {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	g := newGateway(t, Options{Getenv: environment("GOOGLE_GEMINI_BASE_URL="+server.URL, "GEMINI_API_KEY="+realKey)})
	return openSandbox(t, g, Access{Model: &Needs{Provider: Gemini}})
}

func TestGeminiIsRelayedAndMetered(t *testing.T) {
	var seen record[string]
	s := geminiSandbox(t, func(w http.ResponseWriter, r *http.Request) {
		seen.add(r.RequestURI + " " + r.Header.Get("X-Goog-Api-Key"))
		stream(`{"usageMetadata":{"promptTokenCount":1000}}`, `{"candidates":[{"finishReason":"STOP"}],"usageMetadata":`+
			`{"promptTokenCount":1000,"cachedContentTokenCount":200,"candidatesTokenCount":30,"thoughtsTokenCount":70}}`)(w, r)
	})
	for _, path := range []string{
		"/gemini/v1beta/files", "/gemini/v1beta/models/:generateContent", "/gemini/v1beta/models/../files/f:generateContent",
		"/gemini/v1beta/models/a%2Fb:generateContent", "/gemini/v1beta/models/m:batchGenerateContent", "/v1beta/models/m:generateContent",
	} {
		assert.Equal(t, http.StatusForbidden, s.post(path, "{}").status, path)
	}
	foreign := s.request(generatePath, "{}")
	foreign.Header.Set("X-Goog-Api-Key", "somebody else's")
	assert.Equal(t, http.StatusForbidden, s.do(foreign).status)

	assert.Equal(t, http.StatusOK, s.post(generatePath+"?key=other&alt=json", `{"model":"gemini-2.5-flash-lite"}`).status)

	assert.Equal(t, []string{"/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse " + realKey}, seen.all())
	usage := s.Close().Usage
	assert.InDelta(t, (800*1.5+200*0.15+100*7.5)/1e6, usage.CostUSD, 1e-9)
	assert.False(t, usage.Unpriced)
}

func TestGeminiFaults(t *testing.T) {
	fault := func(status int, body string) *Fault {
		s := geminiSandbox(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
		s.post(generatePath, "{}")
		return s.Close().Fault
	}
	assert.Nil(t, fault(400, `{"error":{"code":400,"message":"Invalid JSON payload"}}`))
	assert.Equal(t, FaultKey, fault(400, `{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}`).Kind)
	assert.Equal(t, FaultLimit, fault(200, `{"error":{"code":429,"message":"Quota"}}`).Kind)
	limit := fault(429, `{"error":{"code":429,"message":"Quota","details":[{"violations":[]},{"retryDelay":"86400s"}]}}`)
	require.Equal(t, FaultLimit, limit.Kind)
	assert.WithinDuration(t, time.Now().Add(24*time.Hour), limit.ResetAt, time.Hour)
}
