package gateway

import (
	"context"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"ralph/internal/gateway/downloads"
	"ralph/policy"
)

// Access is what one sandboxed command may reach.
//
// The callbacks may be nil. They are called one at a time, never after Close
// has returned, and as often as the sandbox likes.
type Access struct {
	// Model is nil for a command without model access.
	Model *Needs
	// ProviderTools lets the provider search, fetch and run code for the agent.
	ProviderTools bool
	// Hosts may be sent anything. Downloads adds the hosts that may only be downloaded from.
	Hosts     policy.Hosts
	Downloads downloads.Rules
	// HangsAfter is how long the provider must have been silent for a dropped request to count as a Fault. Zero means never.
	HangsAfter time.Duration
	// OnRequest is called when a proxy request or tunnel has ended or was refused.
	OnRequest func(Request)
	// OnRefusal is called for each proxy or model request that a rule stopped.
	OnRefusal func(Refusal)
}

// Request is one line of the network log.
type Request struct {
	Host    string `json:"host"`
	Port    int    `json:"port"`
	Allowed bool   `json:"allowed"`
	// Sent and Received count bytes from the sandbox's point of view.
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
	// Error says why an allowed host could not be reached.
	Error string `json:"error,omitempty"`
}

// Refusal is a request that a rule stopped. Its fields are short, printable text.
type Refusal struct {
	Target string `json:"target"`
	Reason string `json:"reason"`
	// Remedy names the configuration key that would allow it, if there is one.
	Remedy string `json:"remedy,omitempty"`
}

// Report sums up a closed Session.
type Report struct {
	Usage  Usage
	Models UsageByModel
	// Fault is set if the last request to the provider failed.
	Fault *Fault
}

// maxConnections bounds what one sandbox can make the host hold open.
const maxConnections = 512

// Session serves the connections of one sandboxed command.
type Session struct {
	gateway   *Gateway
	access    Access
	upstreams []*upstream
	web       *http.Transport
	bodies    *semaphore.Weighted
	ctx       context.Context
	cancel    context.CancelFunc

	opened time.Time
	active atomic.Int64 // nanoseconds from opened to the last byte
	spent  usageTotal
	fault  atomic.Pointer[Fault]
	// faults counts the provider's failures in a row.
	faults atomic.Int32

	mu       sync.Mutex // orders new connections and handlers against Close
	conns    map[*sandboxConn]struct{}
	handlers sync.WaitGroup

	callbacks sync.Mutex
}

// Open starts a Session. Model access that fails Check is not granted.
func (g *Gateway) Open(access Access) *Session {
	s := &Session{
		gateway: g,
		access:  access,
		web:     g.webTransport(),
		bodies:  semaphore.NewWeighted(maxBodiesBytes),
		opened:  time.Now(),
		conns:   map[*sandboxConn]struct{}{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if access.Model != nil {
		s.upstreams, _ = g.upstreams(*access.Model)
	}
	return s
}

// address is the gateway as a sandbox sees it.
var address = net.JoinHostPort("127.0.0.1", strconv.Itoa(Port))

// Env returns the variables that lead a sandbox's programs to the gateway.
func (s *Session) Env() []string {
	const loopback = "localhost,127.0.0.1,::1"
	url := "http://" + address
	env := []string{
		"HTTP_PROXY=" + url, "http_proxy=" + url,
		"HTTPS_PROXY=" + url, "https_proxy=" + url,
		"NO_PROXY=" + loopback, "no_proxy=" + loopback,
		// Node's own fetch and Yarn 2 and later ignore the variables above.
		"NODE_USE_ENV_PROXY=1",
		"YARN_HTTP_PROXY=" + url, "YARN_HTTPS_PROXY=" + url,
	}
	for _, u := range s.upstreams {
		env = append(env, u.env...)
	}
	return env
}

// Serve takes ownership of a connection from the sandbox and returns at once.
// The connection must honour deadlines.
func (s *Session) Serve(conn net.Conn) {
	if tracked, admitted := s.track(conn); admitted {
		s.serveHTTP(tracked, s.route)
	}
}

// track registers a connection that Close will cut. It closes one that the session cannot take.
func (s *Session) track(conn net.Conn) (tracked *sandboxConn, admitted bool) {
	tracked = &sandboxConn{Conn: conn, session: s}
	s.mu.Lock()
	admitted = s.ctx.Err() == nil && len(s.conns) < maxConnections
	if admitted {
		s.conns[tracked] = struct{}{}
	}
	s.mu.Unlock()
	if !admitted {
		conn.Close()
	}
	return tracked, admitted
}

// serveHTTP answers the requests on conn in the background.
func (s *Session) serveHTTP(conn net.Conn, handle http.HandlerFunc) {
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !s.enter() {
				panic(http.ErrAbortHandler)
			}
			defer s.handlers.Done()
			handle(w, r)
		}),
		BaseContext:    func(net.Listener) context.Context { return s.ctx },
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       log.New(io.Discard, "", 0),
	}
	// Serve fails as soon as the listener has no second connection to give.
	_ = server.Serve(&singleListener{conn: conn})
}

// enter registers a handler that Close will wait for. It fails once the session is closing.
func (s *Session) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.handlers.Add(1)
	return true
}

func (s *Session) route(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect:
		s.tunnel(w, r)
	// A client that ignores NO_PROXY sends its model requests as proxy requests.
	case r.URL.IsAbs() && r.URL.Host != address:
		s.forward(w, r)
	default:
		s.relay(w, r)
	}
}

// LastActivity returns when a byte last moved either way, or else when the
// session was opened. The time has a monotonic reading.
func (s *Session) LastActivity() time.Time {
	return s.opened.Add(time.Duration(s.active.Load()))
}

func (s *Session) touch() { s.active.Store(int64(time.Since(s.opened))) }

// Close cuts every connection and waits until all replies are accounted for.
// It may be called more than once.
func (s *Session) Close() Report {
	s.mu.Lock()
	s.cancel()
	conns := slices.Collect(maps.Keys(s.conns))
	s.mu.Unlock()
	for _, conn := range conns {
		conn.Close()
	}
	s.handlers.Wait()
	s.web.CloseIdleConnections()
	return Report{Usage: s.spent.total(), Models: s.spent.byModel(), Fault: s.fault.Load()}
}

func (s *Session) forget(conn *sandboxConn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, conn)
}

func (s *Session) logRequest(r Request) {
	if s.access.OnRequest == nil {
		return
	}
	r.Host, r.Error = printable(r.Host), printable(s.gateway.Redact(r.Error))
	s.callbacks.Lock()
	defer s.callbacks.Unlock()
	s.access.OnRequest(r)
}

// logRefusal reports r, and returns the text that tells the sandbox about it.
func (s *Session) logRefusal(r Refusal) string {
	r = Refusal{Target: printable(r.Target), Reason: printable(r.Reason), Remedy: printable(r.Remedy)}
	if s.access.OnRefusal != nil {
		s.callbacks.Lock()
		defer s.callbacks.Unlock()
		s.access.OnRefusal(r)
	}
	text := fmt.Sprintf("ralph refused %s: %s", r.Target, r.Reason)
	if r.Remedy != "" {
		text += "; the user can " + r.Remedy
	}
	return text
}
