package gateway

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FaultKind says what a run should do about a Fault.
type FaultKind string

// The kinds of Fault.
const (
	// FaultKey is a wrong key, money that has run out, or a model that the key cannot use.
	// Only the user can mend it, so the run stops at once.
	FaultKey FaultKind = "key"
	// FaultLimit is a rate or usage limit: wait for ResetAt.
	FaultLimit FaultKind = "limit"
	// FaultPassing is a transient outage, which is worth a retry.
	FaultPassing FaultKind = "passing"
	// FaultRefusal is the provider's refusal of this request on policy. The same request would be refused again, and other tasks need not be.
	FaultRefusal FaultKind = "refusal"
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

// fault classifies f. It returns nil when the request itself was at fault, as
// with a prompt that is too long.
func (u *upstream) fault(f failure) *Fault {
	said := fmt.Sprintf("%s answered %d: %s", u.base.Host, f.status, printable(f.message))
	if f.isRefusal() {
		return u.refusal(f.message)
	} else if remedy := u.remedy(f); remedy != "" {
		return &Fault{Kind: FaultKey, Message: said + "; " + remedy}
	}
	switch {
	case f.status == http.StatusTooManyRequests:
		return &Fault{Kind: FaultLimit, Message: said, ResetAt: f.resetAt}
	case f.status >= http.StatusInternalServerError, f.status == http.StatusRequestTimeout, f.status == http.StatusConflict,
		f.status == http.StatusFailedDependency:
		return &Fault{Kind: FaultPassing, Message: said}
	}
	return nil
}

func (f failure) isRefusal() bool {
	return f.moderated || f.says("Output blocked by content filtering policy", "This content was flagged") || f.hasCode(
		"cyber_policy", "bio_policy", "misalignment_policy_violation", "invalid_prompt", "content_policy_violation", "content_filter")
}

func (u *upstream) refusal(why string) *Fault {
	return &Fault{Kind: FaultRefusal, Message: fmt.Sprintf("%s refused the request on policy (%s)", u.base.Host, printable(why))}
}

// noQuota matches Gemini's words for a model that the project's plan does not include.
var noQuota = regexp.MustCompile(`Quota exceeded for metric: \S+, limit: 0(,|\s|$)`)

// remedy says what the user must do about f, if only the user can mend it. The status alone does not tell: providers report money that has
// run out as a rate limit or a bad request.
func (u *upstream) remedy(f failure) string {
	account, login := "the account behind "+u.credential.variable, "set "+u.credential.variable+" to a valid credential"
	if u.account != nil {
		account, login = "your cloud account", u.account.Remedy
	}
	switch {
	case f.hasCode("enforced_spend_limit_reached", "organization_usage_limit_exceeded"),
		slices.ContainsFunc(f.codes, func(code string) bool { return strings.HasSuffix(code, "_spend_limit_exceeded") }),
		f.says("You have reached your specified", "Your project has exceeded its monthly spending cap"):
		return "raise the spending limit of " + account
	case f.status == http.StatusPaymentRequired, f.hasCode("credit_balance_exhausted", "insufficient_quota"),
		f.says("Your credit balance is too low", "Your prepayment credits are depleted"):
		return "add credit to " + account
	case f.status == http.StatusTooManyRequests && noQuota.MatchString(f.message):
		return "turn on billing for " + account + ", or choose a model that its plan includes (--model)"
	case f.says("This API key is not scoped to a workspace"):
		return "set " + workspaceVariable
	case f.status == http.StatusUnauthorized, f.status == http.StatusForbidden, f.says("API key not valid", "API key expired"):
		return login
	case u.account != nil && (f.status == http.StatusNotFound ||
		f.says("The provided model identifier is invalid", "Invocation of model ID", "Publisher Model")):
		return "choose a model that your account has in " + u.account.Region + " (--model)"
	case f.status == http.StatusNotFound:
		return "check the model's name (--model) and " + u.baseURLVariable
	}
	return ""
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
