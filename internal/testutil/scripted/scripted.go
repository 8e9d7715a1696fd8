// Package scripted is a stand-in for a model: a server that speaks the APIs of
// Anthropic, OpenAI and Gemini, and answers from a script. No model is involved.
// Tests and the demonstration use it to drive real agent programs without a key.
package scripted

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

const maxBodyBytes = 32 << 20

// Request is a request as the server received it.
type Request struct {
	Method string
	// Path has no query.
	Path   string
	Header http.Header
	Body   []byte
}

// Server is an http.Handler that serves the API below any base path.
type Server struct {
	script func(Turn) Reply

	mu       sync.Mutex
	requests []Request
}

// New returns a Server that asks script for each reply, concurrently if requests
// arrive so.
func New(script func(Turn) Reply) *Server { return &Server{script: script} }

// Steps returns a script that gives the replies in order in each conversation,
// and the last one from then on.
func Steps(first Reply, more ...Reply) func(Turn) Reply {
	replies := append([]Reply{first}, more...)
	return func(turn Turn) Reply { return replies[min(turn.Step, len(replies)-1)] }
}

// Requests returns every request so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// record returns the request's number, from 1.
func (s *Server) record(r Request) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	return len(s.requests)
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Server", "ralph-scripted-model")
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	number := s.record(Request{Method: r.Method, Path: r.URL.Path, Header: r.Header.Clone(), Body: body})
	if strings.HasSuffix(r.URL.Path, "/v1/messages/count_tokens") {
		writeJSON(w, fmt.Appendf(nil, `{"input_tokens":%d}`, tokensIn(len(body))))
		return
	}
	p, known := protocolOf(r.URL.Path)
	if !known {
		Fail(http.StatusNotFound, "not_found_error", "the scripted model does not serve this path", nil).writeFailure(w)
		return
	}
	e := exchange{number: number, requestBytes: len(body)}
	var turn Turn
	if err == nil {
		turn, e.stream, err = p.read(r.URL.Path, body)
	}
	if err != nil {
		Fail(http.StatusBadRequest, "invalid_request_error", "the scripted model cannot read the request: "+err.Error(), nil).writeFailure(w)
		return
	}
	e.model = turn.Model
	p.write(w, r, s.script(turn).withShell(turn), e)
}

func tokensIn(bytes int) int { return bytes/4 + 1 }
