package gateway

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"ralph/internal/gateway/registries"
)

// destinationKey is where a request's context holds its approved destination.
type destinationKey struct{}

// webTransport carries the downloads and the plain HTTP requests of one session. Sessions do not
// share one, as a pooled connection was approved for only one host list.
func (g *Gateway) webTransport() *http.Transport {
	approved := func(ctx context.Context) destination { return ctx.Value(destinationKey{}).(destination) }
	return &http.Transport{
		// Outbound proxies often allow CONNECT only to port 443. So use plain proxying, unless the connection must go to an address that was
		// checked.
		Proxy: func(r *http.Request) (*url.URL, error) {
			if d := approved(r.Context()); len(d.addrs) == 0 {
				return d.via, nil
			}
			return nil, nil
		},
		DialContext: func(ctx context.Context, network, proxy string) (net.Conn, error) {
			if d := approved(ctx); len(d.addrs) > 0 {
				return g.connect(ctx, d)
			}
			return g.dial(ctx, network, proxy)
		},
		TLSClientConfig:        &tls.Config{RootCAs: g.roots()},
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		TLSHandshakeTimeout:    handshakeTimeout,
		IdleConnTimeout:        idleTimeout,
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    64,
		MaxConnsPerHost:        maxConnections,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// forward serves a proxy request with an absolute URL. The server is given that
// URL's host as the Host header, whatever the client wrote there.
func (s *Session) forward(w http.ResponseWriter, r *http.Request) {
	if r.URL.Scheme != "http" && r.URL.Scheme != "https" {
		http.Error(w, s.refuseHost(destinationOf(r.URL), "only http and https are proxied", ""), http.StatusForbidden)
		return
	}
	if d := destinationOf(r.URL); s.inspects(d) {
		s.download(w, r, registries.Origin{TLS: r.URL.Scheme == "https", Host: d.host, Port: d.port})
	} else if d, ok := s.approve(r.Context(), w, r.URL); ok {
		s.exchange(w, r, r.URL.Scheme, d)
	}
}

// forwardOnlyTo serves plain HTTP inside a tunnel to d, which is how Node sends it.
func (s *Session) forwardOnlyTo(d destination) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect || canonicalHost((&url.URL{Host: r.Host}).Hostname()) != d.host {
			http.Error(w, s.refuseHost(d, fmt.Sprintf("the request names another host, %q", r.Host), ""), http.StatusForbidden)
			return
		}
		s.exchange(w, r, "http", d)
	}
}

// exchange passes a request on to an approved destination, whatever its method and body.
func (s *Session) exchange(w http.ResponseWriter, r *http.Request, scheme string, d destination) {
	var sent atomic.Int64
	s.proxy(w, r, d, &sent, func(out *http.Request) (*http.Response, error) {
		out = out.WithContext(context.WithValue(out.Context(), destinationKey{}, d))
		out.URL.Scheme, out.URL.Host, out.URL.RawQuery = scheme, d.String(), r.URL.RawQuery
		// An opaque URL would be written out as it is, and could name any host.
		out.URL.Opaque = ""
		if out.Host = r.Host; destinationOf(&url.URL{Scheme: scheme, Host: r.Host}).port != d.port {
			out.Host = d.String()
		}
		// Refuse protocol upgrades: afterwards the gateway could not see which host the client asks for.
		out.Header.Del("Connection")
		out.Header.Del("Upgrade")
		if out.Body != nil {
			out.Body = countingBody{out.Body, &sent}
		}
		return s.web.RoundTrip(out)
	})
}

// roundTripper gets the reply to a request. It may change the request, which is a copy.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// proxy answers a request to d with the reply that send gets, and logs it with the count of bytes in sent.
func (s *Session) proxy(w http.ResponseWriter, r *http.Request, d destination, sent *atomic.Int64, send roundTripper) {
	var received atomic.Int64
	entry := Request{Host: d.host, Port: d.port, Allowed: true}
	defer func() {
		entry.Sent, entry.Received = sent.Load(), received.Load()
		s.logRequest(entry)
	}()
	proxy := httputil.ReverseProxy{
		Transport: send,
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite:   func(*httputil.ProxyRequest) {},
		ModifyResponse: func(reply *http.Response) error {
			reply.Body = countingBody{reply.Body, &received}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			entry.Error = err.Error()
			s.unreachable(w, d, err)
		},
	}
	proxy.ServeHTTP(w, r)
}

type countingBody struct {
	io.ReadCloser
	count *atomic.Int64
}

func (b countingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.count.Add(int64(n))
	return n, err
}
