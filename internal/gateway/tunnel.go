package gateway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"regexp"
)

const (
	tlsHandshakeRecord = 0x16
	// maxHelloBytes is above the largest hello that crypto/tls accepts.
	maxHelloBytes = 128 << 10
)

var httpMethod = regexp.MustCompile(`^\s*(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE|CONNECT|PRI) `)

// tunnel serves CONNECT. One address often serves many sites, so it is not enough that the CONNECT names an allowed host: the client must
// ask the server for that same host. Nothing is dialled until that has been checked.
func (s *Session) tunnel(w http.ResponseWriter, r *http.Request) {
	if d := destinationOf(r.URL); s.inspects(d) {
		conn, reader := openTunnel(w)
		s.serveDownloads(conn, reader, d)
		return
	}
	// The request's own context ends when the client half-closes.
	d, ok := s.approve(s.ctx, w, r.URL)
	if !ok {
		return
	}
	conn, reader := openTunnel(w)
	client := bufferedConn{Conn: conn, reader: reader}

	// The name has been looked up, so a tunnel is logged even if nothing ever passes through it.
	opened := Request{Host: d.host, Port: d.port, Allowed: true}
	switch opening := peek(reader); {
	case len(opening) == 0:
		s.logRequest(opened)
		conn.Close()
	case opening[0] == tlsHandshakeRecord:
		s.tunnelTLS(client, d)
	case d.isWebPort() || httpMethod.Match(opening):
		s.logRequest(opened)
		s.serveHTTP(client, s.forwardOnlyTo(d))
	default:
		s.splice(client, d)
	}
}

// openTunnel answers a CONNECT, and returns the connection with a reader of what the client sends next.
func openTunnel(w http.ResponseWriter) (net.Conn, *bufio.Reader) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	// A failed write shows again in the read that follows.
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	return conn, buffered.Reader
}

// peek waits for the client's first bytes, and leaves them unread.
func peek(reader *bufio.Reader) []byte {
	_, _ = reader.Peek(1)
	opening, _ := reader.Peek(reader.Buffered())
	return opening
}

func (s *Session) tunnelTLS(client net.Conn, d destination) {
	var hello bytes.Buffer
	name, err := serverName(client, &hello)
	_, notLiteral := netip.ParseAddr(d.host)
	switch {
	case err != nil:
		s.refuseHost(d, "the TLS handshake cannot be read", "")
	// A TLS hello carries no server name when the target is an IP address.
	case canonicalHost(name) == d.host, name == "" && notLiteral == nil:
		s.splice(bufferedConn{Conn: client, reader: io.MultiReader(&hello, client)}, d)
	default:
		s.refuseHost(d, fmt.Sprintf("the TLS handshake names another host, %q", name), "")
	}
	client.Close()
}

var errHelloRead = errors.New("the hello has been read")

// serverName reads a TLS client's hello, and copies what it read to record.
func serverName(client net.Conn, record io.Writer) (string, error) {
	var name string
	eavesdropper := readOnlyConn{bufferedConn{Conn: client, reader: io.TeeReader(io.LimitReader(client, maxHelloBytes), record)}}
	err := tls.Server(eavesdropper, &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name = hello.ServerName
			return nil, errHelloRead
		},
	}).Handshake()
	if !errors.Is(err, errHelloRead) {
		return "", err
	}
	return name, nil
}

// readOnlyConn keeps the alert of an abandoned handshake from reaching the client.
type readOnlyConn struct{ net.Conn }

func (readOnlyConn) Write(p []byte) (int, error) { return len(p), nil }

// splice connects client to d until both have finished, and closes it.
func (s *Session) splice(client net.Conn, d destination) {
	defer client.Close()
	entry := Request{Host: d.host, Port: d.port, Allowed: true}
	defer func() { s.logRequest(entry) }()

	server, err := s.gateway.connect(s.ctx, d)
	if err != nil {
		// The client has already been told that the tunnel is open, so the failure can only be logged.
		entry.Error = err.Error()
		return
	}
	defer server.Close()
	defer context.AfterFunc(s.ctx, func() { server.Close() })()

	sent := make(chan int64)
	go func() { sent <- copyOneWay(server, client) }()
	entry.Received = copyOneWay(client, server)
	entry.Sent = <-sent
}

// copyOneWay copies one direction of a tunnel. A clean end is passed on, and a
// failure ends the other direction too.
func copyOneWay(to, from net.Conn) int64 {
	n, err := io.Copy(to, from)
	if err != nil || closeWrite(to) != nil {
		to.Close()
		from.Close()
	}
	return n
}
