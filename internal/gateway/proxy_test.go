package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/policy"
)

func TestUnlistedHostsAreNeitherResolvedNorDialled(t *testing.T) {
	for name, target := range map[string]string{
		"unlisted name":       "other.test:443",
		"look-alike":          "evil-example.test:443",
		"the wildcard's root": "example.test:443",
		"listed as a prefix":  "named.test.evil.test:443",
		"listed as the user":  "named.test@evil.test:443",
		"another port":        "named.test:22",
		"port that overflows": "named.test:65979",
		"DNS":                 publicAddr + ":53",
		"IPv4 literal":        publicAddr + ":443",
		"IPv6 literal":        "[" + publicAddr6 + "]:443",
		"the host's loopback": "localhost:443",
		"NUL":                 "evil.test\x00.example.test:443",
		"escaped NUL":         "evil.test%00.example.test:443",
		"the model's host":    "api.anthropic.com:443",
	} {
		t.Run(name, func(t *testing.T) {
			n := newNetwork(t)
			s := n.sandbox(t, hosts(t, "named.test", "*.example.test"), "ANTHROPIC_API_KEY="+realKey)

			_, status := s.connect(target)
			assert.Contains(t, []int{http.StatusForbidden, http.StatusBadRequest}, status)
			assert.NotEqual(t, "welcome", s.getHTTP(target))
			assert.Empty(t, n.lookups.all())
			assert.Empty(t, n.dials.all())

			assert.Equal(t, "welcome", s.getHTTPS("A.Example.test.:443", "a.example.test"), "control")
			assert.Equal(t, "welcome", s.getHTTP("named.test"), "control")
		})
	}
}

func TestAnEmptyListDeniesAllAndNamesTheRemedy(t *testing.T) {
	n := newNetwork(t)
	s := n.sandbox(t, policy.Hosts{})

	assert.Equal(t, `ralph refused a.test:80: it is not an allowed host; the user can add "a.test" to safety.allow_hosts`+"\n", s.getHTTP("a.test"))
	assert.Equal(t, "Forbidden", s.getHTTPS("a.test:8443", "a.test"))
	assert.Equal(t, Refusal{"a.test:8443", "it is not an allowed host", `add "a.test:8443" to safety.allow_hosts`}, s.refusals.all()[1])
	assert.Equal(t, []Request{{Host: "a.test", Port: 80}, {Host: "a.test", Port: 8443}}, s.requests.all())
	assert.Empty(t, n.dials.all())
	assert.Equal(t, "welcome", n.sandbox(t, hosts(t, "a.test")).getHTTP("a.test"), "control")
}

func TestUDPIsNotProxied(t *testing.T) {
	n := newNetwork(t)
	s := n.sandbox(t, policy.AnyPublicHost())

	assert.Contains(t, get(s.dial(), "/.well-known/masque/udp/a.test/53/", "proxy"), "ralph refused")
	assert.Contains(t, get(s.dial(), "udp://a.test:53/", "proxy"), "only http and https")
	assert.Empty(t, n.dials.all())
	assert.Equal(t, "welcome", s.getHTTP("a.test:53"), "control")
}

func TestOnlyANamedHostMayBePrivate(t *testing.T) {
	for _, answers := range [][]string{{privateAddr}, {"127.0.0.1"}, {"::ffff:" + privateAddr}, {"fd00::1"}, {publicAddr, privateAddr}} {
		for _, allowed := range []policy.Hosts{hosts(t, "*.example.test"), policy.AnyPublicHost()} {
			n := newNetwork(t)
			n.answers = func(string) []string { return answers }
			s := n.sandbox(t, allowed.Join(hosts(t, "named.example.test")))

			assert.Equal(t, "Forbidden", s.getHTTPS("a.example.test:443", "a.example.test"), answers)
			assert.Contains(t, s.getHTTP("a.example.test"), "private address", answers)
			assert.Contains(t, s.getHTTP(privateAddr), "ralph refused")
			assert.Empty(t, n.dials.all(), answers)

			assert.Equal(t, "welcome", s.getHTTPS("named.example.test:443", "named.example.test"), "control")
		}
	}
}

func TestTheHostsOwnPublicAddressesCountAsPrivate(t *testing.T) {
	for answer, own := range map[string]bool{publicAddr: true, publicAddr6: true, "2606:2800:21f:cb07::2": true, "93.184.215.15": false, "2606:2800:21f:cb08::1": false} {
		n := newNetwork(t)
		n.answers = func(string) []string { return []string{answer} }
		s := n.sandbox(t, policy.AnyPublicHost().Join(hosts(t, "named.test")))
		s.gateway.ownAddrs = func() ([]net.Addr, error) {
			return []net.Addr{&net.IPNet{IP: net.ParseIP(publicAddr), Mask: net.CIDRMask(24, 32)}, &net.IPNet{IP: net.ParseIP(publicAddr6), Mask: net.CIDRMask(64, 128)}}, nil
		}

		assert.Equal(t, own, s.getHTTP("a.test") != "welcome", answer)
		assert.Equal(t, own, len(n.dials.all()) == 0, answer)
		assert.Equal(t, "welcome", s.getHTTP("named.test"), "control")
	}
}

func TestATunnelThatCarriesNoRequestIsLogged(t *testing.T) {
	for _, opening := range []string{"", "no request\r\n\r\n"} {
		s := newNetwork(t).sandbox(t, hosts(t, "*.example.test"))
		conn, _ := s.connect("a.example.test:443")
		require.NoError(t, closeWrite(prefixed(conn, opening)))
		_, _ = io.ReadAll(conn)

		s.Close()
		assert.Equal(t, []Request{{Host: "a.example.test", Port: 443, Allowed: true}}, s.requests.all())
	}
}

func TestTheCheckedAddressIsTheOneDialled(t *testing.T) {
	n := newNetwork(t)
	n.answers = func(string) []string {
		if len(n.lookups.all())%2 == 1 {
			return []string{publicAddr}
		}
		return []string{privateAddr}
	}
	s := n.sandbox(t, hosts(t, "*.example.test"))

	assert.Equal(t, "welcome", s.getHTTPS("a.example.test:443", "a.example.test"))
	assert.Equal(t, "Forbidden", s.getHTTPS("a.example.test:443", "a.example.test"))
	assert.Equal(t, "welcome", s.getHTTP("a.example.test"))
	assert.Contains(t, s.getHTTP("a.example.test"), "private address")
	assert.Equal(t, []string{publicAddr + ":443", publicAddr + ":80"}, n.dials.all())
}

func TestTheTLSNameMustBeTheTunnels(t *testing.T) {
	n := newNetwork(t)
	s := n.sandbox(t, hosts(t, "a.test", "b.test", publicAddr))

	assert.NotEqual(t, "welcome", s.getHTTPS("a.test:443", "b.test"))
	assert.NotEqual(t, "welcome", s.getHTTPS("a.test:443", ""))
	assert.NotEqual(t, "welcome", s.getHTTPS(publicAddr+":443", "evil.test"))
	conn, _ := s.connect("a.test:443")
	assert.NotEqual(t, "welcome", get(prefixed(conn, "\x16\x03\x01\x00\x04\x01\x00\x00\x00"), "/", "a.test"), "a broken hello")
	assert.Len(t, s.refusals.all(), 4)
	assert.Equal(t, `the TLS handshake names another host, "b.test"`, s.refusals.all()[0].Reason)
	conn, _ = s.connect("a.test:443")
	assert.NotEqual(t, "welcome", get(prefixed(conn, "\x17\x03"), "/", "a.test"), "neither TLS nor HTTP")
	assert.Empty(t, n.dials.all())

	assert.Equal(t, "welcome", s.getHTTPS("a.test:443", "a.test"), "control")
	assert.Equal(t, "welcome", s.getHTTPS(publicAddr+":443", ""), "control")
}

func prefixed(conn net.Conn, opening string) net.Conn {
	_, _ = io.WriteString(conn, opening)
	return conn
}

func TestTheHostHeaderMustBeTheAllowedHost(t *testing.T) {
	n := newNetwork(t)
	s := n.sandbox(t, hosts(t, "a.test", "a.test:8080"))

	for _, target := range []string{"a.test:80", "a.test:8080"} {
		tunnel, _ := s.connect(target)
		assert.Equal(t, "welcome", get(tunnel, "/first", target), "control")
		assert.Contains(t, get(tunnel, "/", "evil.test"), "names another host")
		assert.Contains(t, get(tunnel, "http://evil.test/", target), "names another host")
	}
	assert.Equal(t, "welcome", get(s.dial(), "http://a.test/@s%2fp?a;b", "evil.test"))

	assert.Equal(t, []string{"a.test:80 /first", "a.test:8080 /first", "a.test /@s%2fp?a;b"}, n.served.all())
}

func TestATunnelCarriesOtherProtocolsAndHalfCloses(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			heard, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "heard %s", heard)
			conn.Close()
		}
	}()
	n := newNetwork(t)
	n.plain = listener.Addr().String()
	s := n.sandbox(t, hosts(t, "db.test:5432"))

	// The first bytes share a packet with the request.
	conn := prefixed(s.dial(), "CONNECT db.test:5432 HTTP/1.1\r\nHost: db.test\r\n\r\nping")
	require.NoError(t, closeWrite(conn))
	got, err := io.ReadAll(conn)
	require.NoError(t, err)

	assert.Equal(t, "HTTP/1.1 200 Connection established\r\n\r\nheard ping", string(got))
	s.Close()
	assert.Equal(t, []Request{{Host: "db.test", Port: 5432, Allowed: true, Sent: 4, Received: 10}}, s.requests.all())
}

func TestAnUnreachableHostIsLogged(t *testing.T) {
	down := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
	s := openSandbox(t, newGateway(t, Options{Resolver: newNetwork(t), Dial: down}), Access{Hosts: hosts(t, "a.test")})

	assert.Equal(t, "ralph cannot reach a.test:80: no route\n", s.getHTTP("a.test"))
	assert.NotEqual(t, "welcome", s.getHTTPS("a.test:443", "a.test"))
	s.Close()
	assert.ElementsMatch(t, []Request{
		{Host: "a.test", Port: 80, Allowed: true, Error: "no route"},
		{Host: "a.test", Port: 443, Allowed: true, Error: "no route"},
	}, s.requests.all())
}

func TestTheHostsOwnProxyIsHonoured(t *testing.T) {
	n := newNetwork(t)
	var asked record[string]
	outbound := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.add(r.Method + " " + r.RequestURI + " " + r.Header.Get("Proxy-Authorization"))
		if r.Method != http.MethodConnect {
			_, _ = io.WriteString(w, "welcome")
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		server, _ := net.Dial("tcp", n.secure)
		go copyOneWay(server, prefixed(client, "HTTP/1.1 200 OK\r\n\r\n"))
		copyOneWay(client, server)
	}))
	defer outbound.Close()
	n.plain = outbound.Listener.Addr().String()
	const via = "http://me:pw@proxy.test:3128"
	s := n.sandbox(t, hosts(t, "named.test", "direct.test", "*.example.test"),
		"HTTPS_PROXY="+via, "http_proxy="+via, "NO_PROXY=direct.test", "ANTHROPIC_API_KEY="+realKey, "ANTHROPIC_BASE_URL=http://model.test")

	assert.Equal(t, "Forbidden", s.getHTTPS("other.test:443", "other.test"))
	for _, host := range []string{"named.test", "a.example.test", "direct.test"} {
		assert.Equal(t, "welcome", s.getHTTPS(host+":443", host))
	}
	assert.Equal(t, "welcome", s.getHTTP("named.test"))
	assert.Equal(t, "welcome", s.post(messagesPath, hello).body)

	const password = " Basic bWU6cHc="
	assert.Equal(t, []string{
		"CONNECT named.test:443" + password,
		"CONNECT " + publicAddr + ":443" + password,
		"GET http://named.test/" + password,
		"POST http://model.test/v1/messages" + password,
	}, asked.all())
	assert.Equal(t, []string{"a.example.test", "direct.test"}, n.lookups.all())
}

func TestADeadAddressDelaysTheNextOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGateway(t, Options{Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			if strings.HasPrefix(address, "[") {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			conn, _ := net.Pipe()
			return conn, nil
		}})
		addrs := []netip.Addr{netip.MustParseAddr(publicAddr6), netip.MustParseAddr(publicAddr)}
		start := time.Now()

		_, err := g.connect(t.Context(), destination{port: 443, addrs: addrs})
		require.NoError(t, err)
		assert.Equal(t, nextAddressDelay, time.Since(start))

		_, err = g.connect(t.Context(), destination{port: 443, addrs: addrs[:1]})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}
