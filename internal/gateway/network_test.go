package gateway

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/policy"
)

// These addresses are only ever given to network.dial, which stays on loopback.
const (
	publicAddr  = "93.184.215.14"
	publicAddr6 = "2606:2800:21f:cb07::1"
	privateAddr = "10.0.0.5"
)

// network stands in for DNS and the internet. Port 443 of every address leads
// to one local TLS server, and any other to one plain server.
type network struct {
	// answers overrides the public address that every name has.
	answers       func(host string) []string
	plain, secure string
	// lookups, dials and served are all that left the gateway.
	lookups, dials, served record[string]
}

func newNetwork(t testing.TB) *network {
	n := &network{answers: func(string) []string { return []string{publicAddr} }}
	site := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n.served.add(r.Host + " " + r.RequestURI)
		_, _ = io.WriteString(w, "welcome")
	})
	plain, secure := httptest.NewServer(site), httptest.NewTLSServer(site)
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	n.plain, n.secure = plain.Listener.Addr().String(), secure.Listener.Addr().String()
	return n
}

func (n *network) LookupNetIP(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
	n.lookups.add(host)
	for _, answer := range n.answers(host) {
		addrs = append(addrs, netip.MustParseAddr(answer))
	}
	return addrs, nil
}

func (n *network) dial(_ context.Context, _, address string) (net.Conn, error) {
	n.dials.add(address)
	if strings.HasSuffix(address, ":443") {
		return net.Dial("tcp", n.secure)
	}
	return net.Dial("tcp", n.plain)
}

func (n *network) sandbox(t testing.TB, allowed policy.Hosts, env ...string) *sandbox {
	g := newGateway(t, Options{Getenv: environment(env...), Resolver: n, Dial: n.dial})
	return openSandbox(t, g, Access{Hosts: allowed, Model: &Needs{}})
}

func (s *sandbox) dial() net.Conn {
	conn, err := net.Dial("tcp", s.address)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

// connect asks for a tunnel, and returns the gateway's status.
func (s *sandbox) connect(target string) (net.Conn, int) {
	conn := s.dial()
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: proxy\r\n\r\n", target)
	reply, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // The body is the tunnel.
	require.NoError(s.t, err)
	return conn, reply.StatusCode
}

// get sends a request as written, and returns the body or the error.
func get(conn net.Conn, target, host string) string {
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", target, host)
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}

// getHTTP fetches a page by a plain proxy request.
func (s *sandbox) getHTTP(host string) string { return get(s.dial(), "http://"+host+"/", "proxy") }

// getHTTPS fetches a page through a tunnel to target, with name in the handshake.
func (s *sandbox) getHTTPS(target, name string) string {
	conn, status := s.connect(target)
	if status != http.StatusOK {
		return http.StatusText(status)
	}
	defer conn.Close()
	return get(tls.Client(conn, &tls.Config{ServerName: name, InsecureSkipVerify: true}), "/", "site")
}
