package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	// maxBodyBytes is the providers' own limit on a request.
	maxBodyBytes = 32 << 20
	// maxBodiesBytes bounds the bodies that one session holds at once. A request
	// counts as at least minBodyShare, which bounds their number too, and with
	// it how far a burst of them can overshoot the budget.
	maxBodiesBytes = 2 * maxBodyBytes
	minBodyShare   = maxBodiesBytes / 16
)

// relay answers a request that is addressed to the gateway itself.
func (s *Session) relay(w http.ResponseWriter, r *http.Request) {
	// Claude Code probes this path at each start.
	if r.Method == http.MethodHead && strings.HasSuffix(r.URL.Path, "/api/hello") {
		return
	}
	// On Bedrock it also asks for the account's list of models, and does without.
	if r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/bedrock/inference-profiles") {
		writeAPIError(w, http.StatusNotFound, "not_found_error", "ralph does not relay the account's inference profiles")
		return
	}
	c, refusal := s.admit(r)
	if refusal != nil {
		s.refuseModel(w, r, *refusal)
		return
	}

	share := int64(maxBodyBytes)
	if r.ContentLength >= 0 {
		share = max(r.ContentLength, minBodyShare)
	}
	if s.bodies.Acquire(r.Context(), share) != nil {
		panic(http.ErrAbortHandler)
	}
	defer s.bodies.Release(share)

	if refusal := c.readBody(w, r); refusal != nil {
		s.refuseModel(w, r, *refusal)
		return
	}
	if g := s.gateway; !c.endpoint.free && g.OverBudget() {
		message := fmt.Sprintf("the budget of $%g is spent ($%.2f so far); raise it with --budget", g.budgetUSD, g.Spent().CostUSD)
		s.fault.Store(&Fault{Kind: FaultBudget, Message: message})
		writeAPIError(w, http.StatusPaymentRequired, "billing_error", "ralph: "+message)
		return
	}
	c.send(w, r)
}

// admit makes the checks that need only the request's path and headers.
func (s *Session) admit(r *http.Request) (*call, *Refusal) {
	if len(s.upstreams) == 0 {
		return nil, &Refusal{Reason: "this command has no model access"}
	}
	c := s.match(r)
	switch {
	case c == nil:
		return nil, &Refusal{Reason: "only the inference paths of the model's provider are relayed"}
	case !holdsOnlyPlaceholder(r.Header):
		return nil, &Refusal{Reason: "the request does not carry the sandbox's own key, in " + c.upstream.credential.sandboxVariable}
	case len(r.Header.Values("Content-Encoding")) > 0:
		return nil, &Refusal{Reason: "a compressed request cannot be checked"}
	case r.ContentLength > maxBodyBytes:
		return nil, &Refusal{Reason: "the request is larger than 32 MB"}
	}
	return c, nil
}

// match compares the path as it was sent, so that no dot segment or escape can
// stand for an allowed one. Only a model's name may have escapes.
func (s *Session) match(r *http.Request) *call {
	for _, u := range s.upstreams {
		for _, e := range u.endpoints {
			path, below := strings.CutPrefix(r.URL.EscapedPath(), u.prefix)
			if model, ok := e.match(path); ok && below && r.Method == http.MethodPost {
				return &call{session: s, upstream: u, endpoint: e, model: model}
			}
		}
	}
	return nil
}

func holdsOnlyPlaceholder(header http.Header) bool {
	found := false
	for _, name := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key"} {
		for _, value := range header.Values(name) {
			if value != "" && strings.TrimPrefix(value, "Bearer ") != Placeholder {
				return false
			}
			found = found || value != ""
		}
	}
	return found
}

func (c *call) readBody(w http.ResponseWriter, r *http.Request) *Refusal {
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := io.Copy(body, http.MaxBytesReader(w, r.Body, maxBodyBytes)); err != nil {
		return &Refusal{Reason: "the request is incomplete or larger than 32 MB"}
	}
	found, err := c.upstream.inspect(body.Bytes())
	if err != nil {
		return &Refusal{Reason: "the request cannot be checked: " + err.Error()}
	}
	if found.reachesOut != "" && !c.session.access.ProviderTools {
		return &Refusal{
			Reason: fmt.Sprintf("its field %q would have the provider search, fetch or run something", found.reachesOut),
			Remedy: "set safety.level to minimal",
		}
	}
	c.body, c.model = body.Bytes(), cmp.Or(c.model, found.model)
	return nil
}

func (s *Session) refuseModel(w http.ResponseWriter, r *http.Request, refusal Refusal) {
	refusal.Target = r.Method + " " + r.URL.EscapedPath()
	writeAPIError(w, http.StatusForbidden, "permission_error", s.logRefusal(refusal))
}

// writeAPIError answers in a shape that the clients of every provider can read.
func writeAPIError(w http.ResponseWriter, status int, kind, message string) {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	w.Header().Set("Content-Type", "application/json")
	if status < http.StatusInternalServerError {
		forbidRetry(w.Header())
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct {
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{kind, message}})
}

// forbidRetry sets the header that the providers' client libraries obey.
func forbidRetry(header http.Header) { header.Set("X-Should-Retry", "false") }
