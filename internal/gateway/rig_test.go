package gateway

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/policy"
)

const realKey = "sk-real-0123456789"

// record is a list that several goroutines add to.
type record[T any] struct {
	mu    sync.Mutex
	items []T
}

func (r *record[T]) add(item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.items = append(r.items, item)
}

func (r *record[T]) all() []T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return append([]T(nil), r.items...)
}

// environment turns "NAME=value" entries into a Getenv.
func environment(entries ...string) func(string) string {
	return func(name string) (value string) {
		for _, entry := range entries {
			if rest, ok := strings.CutPrefix(entry, name+"="); ok {
				value = rest
			}
		}
		return value
	}
}

func newGateway(t testing.TB, opts Options) *Gateway {
	if opts.Getenv == nil {
		opts.Getenv = environment()
	}
	g, err := New(opts)
	require.NoError(t, err)
	return g
}

func hosts(t testing.TB, patterns ...string) policy.Hosts {
	parsed, err := policy.ParseHosts(patterns)
	require.NoError(t, err)
	return parsed
}

// sandbox plays the guest: it hands a session the connections to a loopback port.
type sandbox struct {
	*Session
	t        testing.TB
	address  string
	client   *http.Client
	refusals record[Refusal]
	requests record[Request]
}

func openSandbox(t testing.TB, g *Gateway, access Access) *sandbox {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &sandbox{t: t, address: listener.Addr().String()}
	access.OnRefusal, access.OnRequest = s.refusals.add, s.requests.add
	s.Session = g.Open(access)
	s.client = &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", s.address) },
	}}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.Serve(conn)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		s.Close()
	})
	return s
}

// modelSandbox opens a session for which handler plays every provider.
func modelSandbox(t testing.TB, handler http.Handler, env ...string) *sandbox {
	return openSandbox(t, modelGateway(t, handler, Options{}, env...), Access{Model: &Needs{}})
}

func modelGateway(t testing.TB, handler http.Handler, opts Options, env ...string) *Gateway {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	opts.Getenv = environment(append([]string{
		"ANTHROPIC_BASE_URL=" + server.URL, "ANTHROPIC_API_KEY=" + realKey,
		"OPENAI_BASE_URL=" + server.URL + "/v1", "OPENAI_API_KEY=" + realKey,
	}, env...)...)
	return newGateway(t, opts)
}

const (
	messagesPath = "/anthropic/v1/messages"
	chatPath     = "/openai/v1/chat/completions"
	hello        = `{"model":"claude-sonnet-4-6","messages":[{"role":"user","content":"hello"}]}`
	helloStream  = `{"model":"claude-sonnet-4-6","stream":true,"messages":[{"role":"user","content":"hello"}]}`
)

// request returns a model request as an honest agent would send it.
func (s *sandbox) request(path, body string) *http.Request {
	r, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, "http://"+address+path, strings.NewReader(body))
	require.NoError(s.t, err)
	r.Header.Set("X-Api-Key", Placeholder)
	return r
}

type answer struct {
	status int
	header http.Header
	body   string
	// err is the failure to read the body, if any.
	err error
}

func (s *sandbox) do(r *http.Request) answer {
	reply, err := s.client.Do(r)
	require.NoError(s.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return answer{status: reply.StatusCode, header: reply.Header, body: string(body), err: err}
}

func (s *sandbox) post(path, body string) answer { return s.do(s.request(path, body)) }

// stream answers with server-sent events that carry the given data.
func stream(data ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		for _, d := range data {
			_, _ = io.WriteString(w, "event: e\r\ndata: "+d+"\r\n\r\n")
			_ = http.NewResponseController(w).Flush()
		}
	}
}
