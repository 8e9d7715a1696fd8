package gateway

import (
	"io"
	"net"
	"sync"
	"time"
)

// sandboxConn is a connection from a sandbox. It tells its session of activity,
// and Close interrupts reads even where the stream below only half-closes.
type sandboxConn struct {
	net.Conn
	session *Session

	mu     sync.Mutex
	closed bool
}

func (c *sandboxConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.session.touch()
	}
	return n, err
}

func (c *sandboxConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if n > 0 {
		c.session.touch()
	}
	return n, err
}

func (c *sandboxConn) CloseWrite() error { return closeWrite(c.Conn) }

func (c *sandboxConn) Close() error {
	c.mu.Lock()
	again := c.closed
	c.closed = true
	c.mu.Unlock()
	if again {
		return net.ErrClosed
	}
	c.session.forget(c)
	_ = c.Conn.SetDeadline(time.Now())
	return c.Conn.Close()
}

func (c *sandboxConn) SetDeadline(t time.Time) error { return c.whileOpen(c.Conn.SetDeadline, t) }

func (c *sandboxConn) SetReadDeadline(t time.Time) error {
	return c.whileOpen(c.Conn.SetReadDeadline, t)
}

func (c *sandboxConn) SetWriteDeadline(t time.Time) error {
	return c.whileOpen(c.Conn.SetWriteDeadline, t)
}

// whileOpen runs a change of deadline only before Close. Otherwise the HTTP server could lift the deadline by which Close interrupts reads.
func (c *sandboxConn) whileOpen(setDeadline func(time.Time) error, t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return net.ErrClosed
	}
	return setDeadline(t)
}

// bufferedConn is a connection of which some bytes have been read ahead.
type bufferedConn struct {
	net.Conn
	reader io.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c bufferedConn) CloseWrite() error { return closeWrite(c.Conn) }

// closeWrite tells the peer that nothing more is coming.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// singleListener hands one connection to an http.Server.
type singleListener struct {
	conn  net.Conn
	taken bool
}

func (l *singleListener) Accept() (net.Conn, error) {
	if l.taken {
		return nil, net.ErrClosed
	}
	l.taken = true
	return l.conn, nil
}

func (l *singleListener) Close() error { return nil }

func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }
