package gateway

import (
	"bufio"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/scripted"
)

func sayHello() *scripted.Server { return scripted.New(scripted.Steps(scripted.Say("hello"))) }

func TestRelaySwapsThePlaceholder(t *testing.T) {
	for variable, want := range map[string][2]string{
		"ANTHROPIC_API_KEY":       {"X-Api-Key", realKey},
		"ANTHROPIC_AUTH_TOKEN":    {"Authorization", "Bearer " + realKey},
		"CLAUDE_CODE_OAUTH_TOKEN": {"Authorization", "Bearer " + realKey},
	} {
		t.Run(variable, func(t *testing.T) {
			model := sayHello()
			g := modelGateway(t, model, Options{}, "ANTHROPIC_API_KEY=", variable+"="+realKey)
			s := openSandbox(t, g, Access{Model: &Needs{Provider: Anthropic, Subscription: true}})
			r := s.request(messagesPath, hello)
			r.Header.Set("User-Agent", "agent")
			r.Header.Set("Anthropic-Beta", "a,b")
			r.Header.Set("Cookie", "c")
			r.Header.Set("X-Http-Method-Override", "DELETE")

			assert.Contains(t, s.do(r).body, `"text":"hello"`)
			require.Len(t, model.Requests(), 1)
			got := model.Requests()[0]
			assert.Equal(t, hello, string(got.Body))
			got.Header.Del("Content-Length")
			assert.Equal(t, http.Header{
				want[0]: {want[1]}, "Anthropic-Beta": {"a,b"}, "User-Agent": {"agent"},
				"Content-Type": {"application/json"}, "Accept-Encoding": {"gzip"},
			}, got.Header)
		})
	}
}

func TestRelayKeepsTheBaseURLsPath(t *testing.T) {
	var seen record[string]
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen.add(r.RequestURI) }))
	defer server.Close()
	s := modelSandbox(t, nil, "ANTHROPIC_BASE_URL="+server.URL+"/team/", "OPENAI_BASE_URL="+server.URL+"/v2?api-version=1")

	s.post(messagesPath+"?beta=true&key=theirs", hello)
	s.post(chatPath, hello)
	s.client.Transport.(*http.Transport).Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: address})
	s.post(messagesPath+"/count_tokens", hello)

	assert.Equal(t, []string{"/team/v1/messages?beta=true", "/v2/chat/completions?api-version=1", "/team/v1/messages/count_tokens"}, seen.all())
}

func TestRelayRefuses(t *testing.T) {
	path := func(p string) func(*http.Request) { return func(r *http.Request) { r.URL.Opaque = p } }
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Add(name, value) }
	}
	body := func(text string) func(*http.Request) {
		return func(r *http.Request) { r.Body, r.ContentLength = io.NopCloser(strings.NewReader(text)), -1 }
	}
	for name, spoil := range map[string]func(*http.Request){
		"file upload":           path("/anthropic/v1/files"),
		"batches":               path(messagesPath + "/batches"),
		"dot segments":          path(messagesPath + "/../files"),
		"dot segments inwards":  path("/anthropic/v1/files/../messages"),
		"escaped slash":         path("/anthropic/v1%2fmessages"),
		"path of the other API": path("/anthropic/chat/completions"),
		"method":                func(r *http.Request) { r.Method = http.MethodDelete },
		"no key":                func(r *http.Request) { r.Header.Del("X-Api-Key") },
		"somebody else's key":   func(r *http.Request) { r.Header.Set("X-Api-Key", "sk-theirs") },
		"a second key":          header("X-Api-Key", "sk-theirs"),
		"a token as well":       header("Authorization", "Bearer sk-theirs"),
		"compressed":            header("Content-Encoding", "gzip"),
		"not JSON":              body("model=x"),
		"two documents":         body(hello + hello),
		"two models":            body(`{"model":"claude-haiku-4-5","Model":"claude-opus-4-1"}`),
		"deep nesting":          body(`{"a":` + strings.Repeat("[", 1<<20)),
		"too large":             body(`{"a":"` + strings.Repeat("x", maxBodyBytes) + `"}`),
		"web search":            body(`{"tools":[{"type":"web_search_20250305"}]}`),
	} {
		t.Run(name, func(t *testing.T) {
			model := sayHello()
			s := modelSandbox(t, model)
			r := s.request(messagesPath, hello)
			spoil(r)

			got := s.do(r)
			assert.Equal(t, http.StatusForbidden, got.status)
			assert.Contains(t, got.body, "ralph refused")
			assert.Len(t, s.refusals.all(), 1)
			assert.Empty(t, model.Requests())

			assert.Equal(t, http.StatusOK, s.post(messagesPath, hello).status, "control")
		})
	}
}

func TestRelayServesOnlyTheAccessGiven(t *testing.T) {
	model := sayHello()
	g := modelGateway(t, model, Options{})
	search := `{"tools":[{"type":"web_search_20250305"}]}`

	assert.Contains(t, openSandbox(t, g, Access{}).post(messagesPath, hello).body, "no model access")
	assert.Equal(t, http.StatusForbidden, openSandbox(t, g, Access{Model: &Needs{Provider: OpenAI}}).post(messagesPath, hello).status)
	assert.Contains(t, openSandbox(t, g, Access{Model: &Needs{}}).post(messagesPath, search).body, "safety.level")
	assert.Empty(t, model.Requests())

	assert.Equal(t, http.StatusOK, openSandbox(t, g, Access{Model: &Needs{}, ProviderTools: true}).post(messagesPath, search).status)
}

func TestRelayFollowsNoRedirect(t *testing.T) {
	elsewhere := sayHello()
	server := httptest.NewServer(elsewhere)
	defer server.Close()
	s := modelSandbox(t, http.RedirectHandler(server.URL+"/v1/messages", http.StatusTemporaryRedirect))

	got := s.post(messagesPath, hello)
	assert.Equal(t, http.StatusBadGateway, got.status)
	assert.Contains(t, got.body, "ANTHROPIC_BASE_URL")
	assert.Empty(t, elsewhere.Requests())
}

func TestAnEchoedKeyStaysOutside(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusUnauthorized} {
		s := modelSandbox(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			key := r.Header.Get("X-Api-Key")
			w.Header().Set("Request-Id", key)
			w.Header().Set("Set-Cookie", "session=1")
			w.Header().Set("Content-Encoding", "gzip")
			w.WriteHeader(status)
			zipped := gzip.NewWriter(w)
			_, _ = io.WriteString(zipped, `{"error":{"message":"bad key `+key+`"}}`)
			zipped.Close()
		}))
		got := s.post(messagesPath, hello)
		assert.Equal(t, status, got.status)
		assert.JSONEq(t, `{"error":{"message":"bad key [redacted]"}}`, got.body)
		assert.Equal(t, redacted, got.header.Get("Request-Id"))
		assert.Empty(t, got.header.Get("Set-Cookie"))
		assert.Contains(t, s.Close().Fault.Message, "bad key [redacted]")
	}
}

func TestRelayStreamsAndCloseCutsItOff(t *testing.T) {
	s := modelSandbox(t, scripted.New(scripted.Steps(scripted.Hang().Costing(1000, 0))))
	reply, err := s.client.Do(s.request(messagesPath, helloStream))
	require.NoError(t, err)
	defer reply.Body.Close()

	first, err := bufio.NewReader(reply.Body).ReadString('}')
	require.NoError(t, err)
	assert.Contains(t, first, "message_start")

	report := s.Close()
	assert.Nil(t, report.Fault)
	assert.EqualValues(t, 1000, report.Usage.InputTokens)
	_, err = io.ReadAll(reply.Body)
	assert.Error(t, err)
}
