package gateway

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// nextAddressDelay is how long one address may keep the next one waiting, so
// that a host with broken IPv6 is not slow at every connection.
const nextAddressDelay = 300 * time.Millisecond

// connect opens a connection to an approved destination. It looks up no name,
// so a DNS answer that has changed since the check has no effect.
func (g *Gateway) connect(ctx context.Context, d destination) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if len(d.addrs) == 0 {
		return g.dialVia(ctx, d.via, d.String())
	}

	type outcome struct {
		conn net.Conn
		err  error
	}
	outcomes, done := make(chan outcome), make(chan struct{})
	defer close(done)
	try := func(addr netip.Addr) {
		conn, err := g.dialVia(ctx, d.via, netip.AddrPortFrom(addr, uint16(d.port)).String())
		select {
		case outcomes <- outcome{conn, err}:
		case <-done:
			if err == nil {
				conn.Close()
			}
		}
	}

	var failures []error
	for started := 0; len(failures) < len(d.addrs); {
		var impatient <-chan time.Time
		if started < len(d.addrs) {
			go try(d.addrs[started])
			started++
			impatient = time.After(nextAddressDelay)
		}
		select {
		case o := <-outcomes:
			if o.err == nil {
				return o.conn, nil
			}
			failures = append(failures, o.err)
		case <-impatient:
		}
	}
	return nil, errors.Join(failures...)
}

// dialVia connects to target through an HTTP proxy, or directly if via is nil.
func (g *Gateway) dialVia(ctx context.Context, via *url.URL, target string) (net.Conn, error) {
	if via == nil {
		return g.dial(ctx, "tcp", target)
	}
	if via.Scheme != "http" && via.Scheme != "https" {
		return nil, fmt.Errorf("the host's proxy speaks %s: set HTTPS_PROXY and HTTP_PROXY to an http or https proxy", via.Scheme)
	}
	conn, err := g.dial(ctx, "tcp", destinationOf(via).String())
	if err != nil {
		return nil, fmt.Errorf("connect to the host's proxy: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	tunnel, err := requestTunnel(conn, via, target)
	if !stop() || err != nil {
		conn.Close()
		return nil, fmt.Errorf("the host's proxy %s: %w", via.Host, cmp.Or(ctx.Err(), err))
	}
	return tunnel, nil
}

func requestTunnel(conn net.Conn, via *url.URL, target string) (net.Conn, error) {
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Hostname()})
	}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(conn)
	reply, err := http.ReadResponse(reader, request) //nolint:bodyclose // What follows the header is the tunnel.
	if err != nil {
		return nil, err
	}
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("answered %s", reply.Status)
	}
	return bufferedConn{Conn: conn, reader: reader}, nil
}
