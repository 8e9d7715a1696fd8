package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkFirstByte times a model request whose whole reply is one event. What
// the gateway adds is the difference between each pair.
func BenchmarkFirstByte(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		stream(`{"usage":{"input_tokens":1,"output_tokens":1}}`)(w, r)
	}))
	defer server.Close()
	through := modelSandbox(b, nil, "ANTHROPIC_BASE_URL="+server.URL)
	direct := &sandbox{t: b, client: &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: server.Listener.Addr().String()}),
	}}}

	turn := `{"role":"user","content":[{"type":"text","text":"` + strings.Repeat(`\tif err != nil { return \"no\" }\n`, 28) + `"}]},`
	for _, kB := range []int{30, 300} {
		body := `{"model":"claude-sonnet-4-6","messages":[` + strings.Repeat(turn, kB) + `{}]}`
		measure := func(s *sandbox) func(*testing.B) {
			return func(b *testing.B) {
				for b.Loop() {
					require.Equal(b, http.StatusOK, s.post(messagesPath, body).status)
				}
			}
		}
		b.Run(fmt.Sprintf("%dkB/direct", kB), measure(direct))
		b.Run(fmt.Sprintf("%dkB/gateway", kB), measure(through))
	}
}

// BenchmarkDownload times 64 MB over TLS on loopback, with nothing else to slow it.
func BenchmarkDownload(b *testing.B) {
	const chunks, chunkSize = 64, 1 << 20
	chunk := make([]byte, chunkSize)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for range chunks {
			_, _ = w.Write(chunk)
		}
	}))
	defer server.Close()
	s := openSandbox(b, newGateway(b, Options{}), Access{Hosts: hosts(b, server.Listener.Addr().String())})

	measure := func(proxy *url.URL) func(*testing.B) {
		transport := server.Client().Transport.(*http.Transport).Clone()
		transport.Proxy = http.ProxyURL(proxy)
		return func(b *testing.B) {
			b.SetBytes(chunks * chunkSize)
			for b.Loop() {
				reply, err := (&http.Client{Transport: transport}).Get(server.URL)
				require.NoError(b, err)
				_, err = io.Copy(io.Discard, reply.Body)
				require.NoError(b, err)
				reply.Body.Close()
			}
		}
	}
	b.Run("direct", measure(nil))
	b.Run("tunnel", measure(&url.URL{Scheme: "http", Host: s.address}))
}

func BenchmarkOpenSession(b *testing.B) {
	g := newGateway(b, Options{Getenv: environment("ANTHROPIC_API_KEY=" + realKey)})
	for b.Loop() {
		s := g.Open(Access{Model: &Needs{}})
		s.Env()
		s.Close()
	}
}
