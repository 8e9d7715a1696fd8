package gateway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"ralph/internal/gateway/downloads"
	"ralph/internal/gateway/registries"
	"ralph/policy"
)

const (
	// maxRedirects is how many redirects of one download the gateway follows.
	maxRedirects = 5
	// helloDelay holds back the answer to a TLS hello for about as long as a network would. Node 26 looks at a tunnel again just after
	// it has sent its hello, and hangs up if an answer is there already. Clients that offer HTTP/2 are not Node's, and need not wait.
	helloDelay = 20 * time.Millisecond
)

// inspects reports whether the gateway ends TLS for a destination, and judges each request to it.
func (s *Session) inspects(d destination) bool {
	switch {
	case s.access.Hosts.Lists(d.host, d.port):
		return false
	// Where every public host is open, the only reason to look inside is to add a login.
	case s.isOpen(d):
		return s.access.Downloads.HasLogin(d.host, d.port)
	}
	return s.access.Downloads.Covers(d.host, d.port)
}

// isOpen reports whether the sandbox may send anything that it likes to a destination.
func (s *Session) isOpen(d destination) bool {
	return s.access.Hosts.Check(d.host, d.port) != policy.HostDenied
}

// ServeLoopback is Serve for a connection to the port of a registry on the host's loopback, for which clients bypass the proxy.
func (s *Session) ServeLoopback(port int, conn net.Conn) {
	d, found := s.loopbackRegistry(port)
	if !found {
		conn.Close()
		return
	}
	tracked, admitted := s.track(conn)
	if !admitted {
		return
	} else if !s.enter() {
		tracked.Close()
		return
	}
	go func() {
		defer s.handlers.Done()
		if s.inspects(d) {
			s.serveDownloads(tracked, bufio.NewReader(tracked), d)
		} else if err := s.gateway.locate(s.ctx, &d, "http", policy.HostNamed); err == nil {
			s.splice(tracked, d)
		} else {
			s.logRequest(Request{Host: d.host, Port: d.port, Allowed: true, Error: err.Error()})
			tracked.Close()
		}
	}()
}

func (s *Session) loopbackRegistry(port int) (destination, bool) {
	for _, registry := range s.access.Downloads.Registries {
		if origin := registry.Origin(); origin.Port == port && registries.IsLoopback(origin.Host) {
			return destination{host: origin.Host, port: port}, true
		}
	}
	return destination{}, false
}

// serveDownloads answers in d's place on a connection that was meant for d, in TLS if the client begins with that.
func (s *Session) serveDownloads(conn net.Conn, reader *bufio.Reader, d destination) {
	opening := peek(reader)
	inTLS := len(opening) > 0 && opening[0] == tlsHandshakeRecord
	conn = bufferedConn{Conn: conn, reader: reader}
	if inTLS {
		conn = tls.Server(conn, &tls.Config{
			// Cargo opens only two connections to a host, and is slow unless it can send many requests on each.
			NextProtos: []string{"h2", "http/1.1"},
			GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
				if !slices.Contains(hello.SupportedProtos, "h2") {
					time.Sleep(helloDelay)
				}
				if name := canonicalHost(hello.ServerName); d.isNamed(name) {
					return s.gateway.authority.Issue(name)
				}
				return s.gateway.authority.Issue(d.host)
			},
		})
	}
	s.serveHTTP(conn, func(w http.ResponseWriter, r *http.Request) {
		host := canonicalHost((&url.URL{Host: r.Host}).Hostname())
		if !d.isNamed(host) {
			http.Error(w, s.refuseHost(d, fmt.Sprintf("the request names another host, %q", r.Host), ""), http.StatusForbidden)
			return
		}
		s.download(w, r, registries.Origin{TLS: inTLS, Host: host, Port: d.port})
	})
}

// isNamed reports whether a canonical host is a name of d's.
func (d destination) isNamed(host string) bool {
	return host == d.host || registries.IsLoopback(host) && registries.IsLoopback(d.host)
}

// download serves one request to a destination that the gateway inspects.
func (s *Session) download(w http.ResponseWriter, r *http.Request, asked registries.Origin) {
	d := destination{host: asked.Host, port: asked.Port}
	if s.isOpen(d) && !s.getsLogin(asked, r) {
		if d, ok := s.approve(r.Context(), w, asked.URL()); ok {
			s.exchange(w, r, asked.URL().Scheme, d)
		}
		return
	}
	download, err := s.access.Downloads.Check(asked, r)
	if err != nil {
		remedy := d.remedy()
		if errors.Is(err, downloads.ErrSpent) {
			remedy = "install those packages in setup, or " + remedy
		}
		http.Error(w, s.refuseHost(d, err.Error(), remedy), http.StatusForbidden)
		return
	}
	if secrets := download.Login.Secrets(); len(secrets) > 0 {
		hiding := newLoginHider(w, secrets)
		defer hiding.Close()
		w = hiding
	}
	var sent atomic.Int64
	sent.Store(int64(len(download.URL().RequestURI()) + len(download.Body)))
	// The reverse proxy's copy of the request is left aside, so that only what Check has kept can reach the registry.
	s.proxy(w, r, d, &sent, func(*http.Request) (*http.Response, error) { return s.fetch(r.Context(), download) })
}

// getsLogin leaves the body of the request unread.
func (s *Session) getsLogin(asked registries.Origin, r *http.Request) bool {
	if r.Method == http.MethodPost {
		return false
	}
	download, err := s.access.Downloads.Check(asked, r)
	return err == nil && download.Login.Authorization() != ""
}

// fetch makes a download. It follows a redirect only where the sandbox could not, and never with the login.
func (s *Session) fetch(ctx context.Context, download downloads.Download) (*http.Response, error) {
	header := download.Header.Clone()
	if download.Login.Authorization() != "" {
		askForReadableReply(header)
		header.Set("Authorization", download.Login.Authorization())
	}
	target, verdict := download.URL(), policy.HostNamed
	for range maxRedirects + 1 {
		reply, err := s.ask(ctx, download, target, verdict, header)
		if err != nil {
			return nil, err
		}
		if target, verdict = s.redirectToFollow(download, reply); verdict == policy.HostDenied {
			return replyForSandbox(reply, download.Login)
		}
		reply.Body.Close()
		header = header.Clone()
		header.Del("Authorization")
	}
	return nil, fmt.Errorf("it redirects more than %d times", maxRedirects)
}

// redirectToFollow returns HostDenied for a reply that goes to the sandbox as it is.
func (s *Session) redirectToFollow(download downloads.Download, reply *http.Response) (*url.URL, policy.HostVerdict) {
	target, err := reply.Location()
	if err != nil || reply.StatusCode/100 != 3 || reply.StatusCode == http.StatusNotModified {
		return nil, policy.HostDenied
	}
	d := destinationOf(target)
	if !download.IsCommonFile() && (s.isOpen(d) || s.access.Downloads.HasRegistry(d.host, d.port)) {
		// After an earlier redirect, the client would resolve a relative address against the wrong one.
		reply.Header.Set("Location", target.String())
		return nil, policy.HostDenied
	}
	return target, download.Follows(target)
}

// ask sends a download's request to one address, which verdict allows.
func (s *Session) ask(
	ctx context.Context, download downloads.Download, target *url.URL, verdict policy.HostVerdict, header http.Header,
) (*http.Response, error) {
	d := destinationOf(target)
	if err := s.gateway.locate(ctx, &d, target.Scheme, verdict); err != nil {
		return nil, err
	} else if verdict != policy.HostNamed && !s.gateway.allPublic(d.addrs) {
		return nil, fmt.Errorf("it redirects to %s, which has a private address; the user can %s", d, d.remedy())
	}
	ctx = context.WithValue(ctx, destinationKey{}, d)
	request, err := http.NewRequestWithContext(ctx, download.Method, target.String(), bytes.NewReader(download.Body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	reply, err := s.web.RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf("%w; the user can name the authority of that certificate in SSL_CERT_FILE", err)
	}
	return reply, err
}
