package gateway

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpguts"
	"pgregory.net/rapid"
)

func TestTheUsersHeadersAreAddedOutside(t *testing.T) {
	const secret = "proxy-secret-0123456789"
	var seen record[http.Header]
	s := modelSandbox(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.add(r.Header)
		whole(secret+" in production")(w, r)
	}), "ANTHROPIC_WORKSPACE_ID=wrkspc_1", "ANTHROPIC_CUSTOM_HEADERS=x-proxy-key: "+secret+"\r\n\nX-Stage:production\nanthropic-beta: b")
	request := s.request(messagesPath, hello)
	request.Header.Set("Anthropic-Workspace-Id", "wrkspc_of_the_sandbox")
	request.Header.Set("Anthropic-Beta", "a")

	assert.Equal(t, "[redacted] in production", s.do(request).body)
	s.post(chatPath, hello)

	for name, want := range map[string]string{
		"Anthropic-Workspace-Id": "wrkspc_1", "X-Proxy-Key": secret, "X-Stage": "production", "Anthropic-Beta": "a,b",
	} {
		assert.Equal(t, []string{want}, seen.all()[0][name])
		assert.Empty(t, seen.all()[1][name], "another provider gets none of them")
	}
	assert.NotContains(t, strings.Join(s.Env(), " "), secret)
}

func TestBadCustomHeaders(t *testing.T) {
	for text, want := range map[string]string{
		"A: b\n" + realKey:             "line 2 of ANTHROPIC_CUSTOM_HEADERS is not a header",
		"A b: " + realKey:              "line 1",
		"host: a.test":                 "sets Host",
		strings.Repeat("A: b\n", 7000): "longer than 32 kB",
	} {
		g := newGateway(t, Options{Getenv: environment("ANTHROPIC_API_KEY=k", "ANTHROPIC_CUSTOM_HEADERS="+text)})
		_, err := g.Check(Needs{Provider: Anthropic})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), realKey)
	}
}

func checkCustomHeaders(t require.TestingT, text string) {
	header, _ := customHeaders(environment(customHeadersVariable + "=" + text))
	for name, values := range header {
		require.True(t, httpguts.ValidHeaderFieldName(name), name)
		require.NotContains(t, framingHeaders, name)
		require.NotRegexp(t, `[\r\n\x00]`, strings.Join(values, ""))
	}
}

func TestCustomHeadersAreAlwaysFitToSend(t *testing.T) {
	piece := rapid.SampledFrom([]string{"a", "hOst", ":", ": ", " ", "\n", "\r", "\x00", "é"})
	rapid.Check(t, func(t *rapid.T) { checkCustomHeaders(t, strings.Join(rapid.SliceOf(piece).Draw(t, "text"), "")) })
}

func FuzzCustomHeaders(f *testing.F) {
	f.Add("A: b\r\nC:d")
	f.Fuzz(func(t *testing.T, text string) { checkCustomHeaders(t, text) })
}
