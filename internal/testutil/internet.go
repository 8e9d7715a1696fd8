package testutil

import (
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/certificates"
	"ralph/sandbox/guest"
)

// ServeEveryHost makes handler answer for every https address that the project's commands ask for. It sets their proxy to one on
// loopback, which leads to nothing else, and has them trust its certificates.
func (p *Project) ServeEveryHost(handler http.Handler) {
	authority, err := certificates.NewAuthority()
	require.NoError(p.T, err)
	site := httptest.NewUnstartedServer(handler)
	site.EnableHTTP2, site.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	site.TLS = &tls.Config{
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			time.Sleep(20 * time.Millisecond) // Node hangs up on a server that answers faster than a network can.
			return authority.Issue(hello.ServerName)
		},
	}
	site.StartTLS()
	p.T.Cleanup(site.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			http.Error(w, "only https is served", http.StatusBadGateway)
			return
		}
		server, err := net.Dial("tcp", site.Listener.Addr().String())
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer server.Close()
		if client, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer client.Close()
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
			guest.Splice(client, server)
		}
	}))
	p.T.Cleanup(proxy.Close)

	p.Write("../ca.pem", string(authority.PEM()))
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		p.Setenv(name, filepath.Join(p.Base, "ca.pem"))
	}
	p.Setenv("HTTPS_PROXY", proxy.URL)
	p.Setenv("HTTP_PROXY", proxy.URL)
	p.Setenv("NO_PROXY", "localhost")
}
