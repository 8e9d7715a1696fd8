package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

// call is a model request that passed the checks.
type call struct {
	session  *Session
	upstream *upstream
	endpoint endpoint
	model    string
	body     []byte
	// heard is when the request was sent, or the provider last sent anything for it.
	heard time.Time
}

const (
	maxErrorBytes = 64 << 10
	// maxAgentWait is the longest rate limit that an agent may wait out itself. For a longer one it is told to give up, and ralph waits.
	maxAgentWait = 10 * time.Second
	// maxAgentTries is how many failures in a row an agent with Needs.RetriesForever sees before it is stopped.
	maxAgentTries = 3
)

var (
	commonHeaders = []string{"Accept", "User-Agent"}
	// replyHeaders are prefixes. They leave out cookies and the account's identity.
	replyHeaders = []string{
		"Content-Type", "Cache-Control", "Retry-After", "X-Should-Retry",
		"Request-Id", "X-Request-Id", "Anthropic-Ratelimit-", "X-Ratelimit-", "X-Amzn-Requestid", "X-Amzn-Errortype",
	}
)

// send passes the request on, and its reply back.
func (c *call) send(w http.ResponseWriter, r *http.Request) {
	out := c.outgoing(r)
	if account := c.upstream.account; account != nil {
		if err := account.Authorize(r.Context(), out, c.body); r.Context().Err() != nil {
			panic(http.ErrAbortHandler)
		} else if err != nil {
			c.fail(w, c.upstream.loginFault(err, c.session.gateway.Redact))
			return
		}
	}
	var sent atomic.Bool
	ctx := httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		WroteRequest: func(info httptrace.WroteRequestInfo) { sent.Store(info.Err == nil) },
	})
	c.heard = time.Now()
	// A bare round trip follows no redirect, so the credential goes nowhere else.
	reply, err := c.session.gateway.models.RoundTrip(out.WithContext(ctx))
	if err != nil && ctx.Err() != nil {
		// Bill the request anyway, or a sandbox could evade the budget by disconnecting.
		if sent.Load() && !c.endpoint.free {
			c.newMeter("").finish()
		}
		c.recordHang()
		panic(http.ErrAbortHandler)
	}
	if err != nil {
		c.badGateway(w, "cannot be reached: "+err.Error())
		return
	}
	defer reply.Body.Close()

	switch encoding := reply.Header.Get("Content-Encoding"); {
	case encoding != "" && encoding != "identity":
		c.badGateway(w, "answered in an encoding that was not asked for: "+encoding)
	case reply.StatusCode >= http.StatusBadRequest:
		c.passError(w, reply)
	case reply.StatusCode != http.StatusOK:
		c.badGateway(w, fmt.Sprintf("answered %d, and redirects are not followed; check %s", reply.StatusCode, c.upstream.baseURLVariable))
	default:
		c.passReply(w, r, reply)
	}
}

// outgoing builds the provider's request afresh, from known parts of r only.
func (c *call) outgoing(r *http.Request) *http.Request {
	u := c.upstream
	target := *u.base
	target.RawPath = strings.TrimRight(target.EscapedPath(), "/") + strings.Replace(c.endpoint.path, "{model}", url.PathEscape(c.model), 1)
	target.Path, _ = url.PathUnescape(target.RawPath) // It has just been escaped.
	query := c.endpoint.query
	if query == "" && r.URL.Query().Get("beta") == "true" {
		query = "beta=true"
	}
	target.RawQuery = strings.Trim(target.RawQuery+"&"+query, "&")
	header := http.Header{"Content-Type": {"application/json"}}
	for _, name := range slices.Concat(commonHeaders, u.headers) {
		if values := r.Header[name]; values != nil {
			header[name] = values
		}
	}
	if u.secret != "" {
		header.Set(u.credential.header, u.credential.scheme+u.secret)
	}
	AddHeaders(header, u.added)
	body := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(c.body)), nil }
	out := &http.Request{Method: http.MethodPost, URL: &target, Header: header, ContentLength: int64(len(c.body)), GetBody: body}
	out.Body, _ = body()
	return out
}

func (c *call) passHeaders(w http.ResponseWriter, reply *http.Response) {
	for name, values := range reply.Header {
		if slices.ContainsFunc(replyHeaders, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			w.Header().Set(name, c.session.gateway.Redact(strings.Join(values, ", ")))
		}
	}
}

// passError leaves the provider's wording as it is: agents recover by matching on it.
func (c *call) passError(w http.ResponseWriter, reply *http.Response) {
	// What arrived before a read error is still the best account of the failure.
	raw, _ := io.ReadAll(io.LimitReader(reply.Body, maxErrorBytes))
	body := c.session.gateway.Redact(string(raw))
	fault := c.upstream.fault(readFailure(reply.StatusCode, reply.Header, errorObject(body), time.Now()))
	c.recordResult(fault)
	if c.stopRetries(w, fault) {
		return
	}
	c.passHeaders(w, reply)
	if fault != nil && fault.isLongLasting() {
		forbidRetry(w.Header())
	}
	w.WriteHeader(reply.StatusCode)
	_, _ = io.WriteString(w, body)
}

func (c *call) passReply(w http.ResponseWriter, r *http.Request, reply *http.Response) {
	g := c.session.gateway
	c.recordResult(nil)
	c.passHeaders(w, reply)
	client := flushingWriter{w}
	_, _ = client.Write(nil)

	out := g.Redactor(client)
	m := c.newMeter(reply.Header.Get("Content-Type"))
	c.heard = time.Now()
	_, err := io.Copy(io.MultiWriter(m, out, timestamp{&c.heard}), reply.Body)
	if err == nil {
		err = out.Close()
	}
	if !c.endpoint.free {
		m.finish()
	}

	switch {
	case m.failure.Exists():
		c.recordResult(c.upstream.fault(readFailure(http.StatusOK, nil, gjson.Parse(g.Redact(m.failure.Raw)), time.Now())))
	case m.reading.refusal != "":
		c.recordResult(c.upstream.refusal(g.Redact(m.reading.refusal)))
	case err != nil && !errors.Is(err, errClientGone) && r.Context().Err() == nil:
		c.recordResult(c.outage("broke off its reply: " + err.Error()))
	case err != nil:
		c.recordHang()
	}
	if err != nil {
		// Abort the connection. Ending the response normally would make a truncated reply look complete.
		panic(http.ErrAbortHandler)
	}
}

func (c *call) newMeter(contentType string) *meter {
	m := &meter{session: c.session, provider: c.upstream.provider, model: c.model, requestBytes: len(c.body)}
	m.streamed = strings.HasPrefix(contentType, "text/event-stream")
	if strings.HasPrefix(contentType, "application/vnd.amazon.eventstream") {
		m.frames = &frameReader{}
	}
	m.reading.regional = c.upstream.regional != nil && c.upstream.regional(c.model)
	return m
}

// recordResult notes the outcome of the latest request. A nil fault means success.
func (c *call) recordResult(fault *Fault) {
	if c.endpoint.free {
		return
	}
	c.session.fault.Store(fault)
	if fault == nil {
		c.session.faults.Store(0)
	} else {
		c.session.faults.Add(1)
	}
}

// recordHang records an outage if the provider had long been silent when the sandbox dropped the request.
func (c *call) recordHang() {
	if silence, limit := time.Since(c.heard), c.session.access.HangsAfter; limit > 0 && silence >= limit {
		c.recordResult(c.outage("sent nothing for " + silence.Round(time.Second).String()))
	}
}

// timestamp is a writer that only notes the time of each write.
type timestamp struct{ at *time.Time }

func (t timestamp) Write(p []byte) (int, error) {
	*t.at = time.Now()
	return len(p), nil
}

// isLongLasting reports whether f will last too long for the agent's own retries.
func (f *Fault) isLongLasting() bool {
	return f.Kind == FaultKey || f.Kind == FaultRefusal || time.Until(f.ResetAt) > maxAgentWait
}

// stopRetries ends the retries of an agent that would never give up, and reports whether it did. It answers 402, which no agent retries as
// long as the provider's own message is left out.
func (c *call) stopRetries(w http.ResponseWriter, fault *Fault) bool {
	enough := fault != nil && (fault.isLongLasting() || c.session.faults.Load() >= maxAgentTries)
	if !enough || !c.session.access.Model.RetriesForever {
		return false
	}
	writeAPIError(w, http.StatusPaymentRequired, "billing_error", "ralph: the provider cannot serve this now, and the run deals with that")
	return true
}

func (c *call) outage(what string) *Fault {
	return &Fault{Kind: FaultPassing, Message: c.upstream.base.Host + " " + printable(c.session.gateway.Redact(what))}
}

func (c *call) badGateway(w http.ResponseWriter, what string) { c.fail(w, c.outage(what)) }

// fail answers for a provider that has given no usable answer itself.
func (c *call) fail(w http.ResponseWriter, fault *Fault) {
	c.recordResult(fault)
	switch {
	case c.stopRetries(w, fault):
	case fault.Kind == FaultKey:
		writeAPIError(w, http.StatusUnauthorized, "authentication_error", "ralph: "+fault.Message)
	default:
		writeAPIError(w, http.StatusBadGateway, "api_error", "ralph: "+fault.Message)
	}
}

var errClientGone = errors.New("the sandbox closed the connection")

// flushingWriter sends each write to the client at once.
type flushingWriter struct{ w http.ResponseWriter }

func (f flushingWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil || http.NewResponseController(f.w).Flush() != nil {
		return n, errClientGone
	}
	return n, nil
}
