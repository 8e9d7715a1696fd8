package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// FaultKind says what a run should do about a Fault.
type FaultKind string

// The kinds of Fault.
const (
	// FaultKey is a wrong key, empty credit or a model that the key cannot use.
	// Only the user can mend it, so the run stops at once.
	FaultKey FaultKind = "key"
	// FaultLimit is a rate or usage limit: wait for ResetAt.
	FaultLimit FaultKind = "limit"
	// FaultPassing is a transient outage, which is worth a retry.
	FaultPassing FaultKind = "passing"
	// FaultBudget is the gateway's own refusal once the budget is spent.
	FaultBudget FaultKind = "budget"
)

// Fault is a failure to get an answer from the model that is not the agent's doing.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// Message is one line for a person. For FaultKey it includes the remedy.
	Message string `json:"message"`
	// ResetAt is when a FaultLimit ends, or zero if that is unknown.
	ResetAt time.Time `json:"reset_at,omitzero"`
}

// failure is an error as a provider reported it.
type failure struct {
	status  int
	code    string
	message string
	resetAt time.Time
}

// streamStatuses gives the status that an error would have had, had it not
// come in the middle of a stream. Any other counts as a server error.
var streamStatuses = map[string]int{
	"invalid_request_error":   http.StatusBadRequest,
	"context_length_exceeded": http.StatusBadRequest,
	"authentication_error":    http.StatusUnauthorized,
	"billing_error":           http.StatusPaymentRequired,
	"rate_limit_error":        http.StatusTooManyRequests,
	"rate_limit_exceeded":     http.StatusTooManyRequests,
}

// readFailure reads the error object of a reply with the given status and header.
func readFailure(status int, header http.Header, object gjson.Result, now time.Time) failure {
	f := failure{
		status:  status,
		code:    cmp.Or(object.Get("code").Str, object.Get("type").Str),
		message: cmp.Or(object.Get("message").Str, object.Str, http.StatusText(status)),
	}
	if status == http.StatusOK {
		f.status = cmp.Or(streamStatuses[f.code], int(object.Get("code").Num), http.StatusInternalServerError)
	}
	f.resetAt = resetTime(header, object, now)
	return f
}

func resetTime(header http.Header, object gjson.Result, now time.Time) time.Time {
	// A subscription's reset time comes with every reply; it matters only when
	// that limit is the one that was hit.
	if header.Get("Anthropic-Ratelimit-Unified-Status") == "rejected" {
		if epoch, err := strconv.ParseInt(header.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 64); err == nil {
			return time.Unix(epoch, 0)
		}
	}
	if epoch := object.Get("resets_at").Int(); epoch > 0 {
		return time.Unix(epoch, 0)
	}
	if wait, err := time.ParseDuration(object.Get("details.#(retryDelay).retryDelay").Str); err == nil && wait >= 0 {
		return now.Add(wait)
	}
	after := header.Get("Retry-After")
	if wait, err := time.ParseDuration(after + "s"); err == nil && wait >= 0 {
		return now.Add(wait)
	}
	if date, err := http.ParseTime(after); err == nil {
		return date
	}
	return time.Time{}
}

// fault classifies f. It returns nil when the request itself was at fault, as
// with a prompt that is too long.
func (u *upstream) fault(f failure) *Fault {
	said := fmt.Sprintf("%s answered %d: %s", u.base.Host, f.status, printable(f.message))
	// Anthropic reports empty credit and a spending cap as plain bad requests, and Gemini a wrong key.
	// Only the start of the message is matched, as the rest may quote the request.
	switch {
	case f.status == http.StatusPaymentRequired, f.code == "insufficient_quota",
		strings.HasPrefix(f.message, "Your credit balance is too low"):
		return &Fault{Kind: FaultKey, Message: said + "; add credit to the account behind " + u.credential.variable}
	case f.status == http.StatusUnauthorized, f.status == http.StatusForbidden,
		strings.HasPrefix(f.message, "API key not valid"), strings.HasPrefix(f.message, "API key expired"):
		return &Fault{Kind: FaultKey, Message: said + "; set " + u.credential.variable + " to a valid credential"}
	case f.status == http.StatusNotFound:
		return &Fault{Kind: FaultKey, Message: said + "; check the model's name (--model) and " + u.baseURLVariable}
	case f.status == http.StatusTooManyRequests, strings.HasPrefix(f.message, "You have reached your specified"):
		return &Fault{Kind: FaultLimit, Message: said, ResetAt: f.resetAt}
	case f.status >= http.StatusInternalServerError, f.status == http.StatusRequestTimeout, f.status == http.StatusConflict:
		return &Fault{Kind: FaultPassing, Message: said}
	}
	return nil
}

// printable makes untrusted text safe and short enough for one line of a log.
func printable(text string) string {
	const limit = 400
	if len(text) > limit {
		text = text[:limit] + "..."
	}
	return strings.Map(func(r rune) rune {
		if strconv.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
