package gateway

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// failure is an error as a provider reported it.
type failure struct {
	status int
	// codes are the names that it has for the error, the most exact first.
	codes   []string
	message string
	resetAt time.Time
	// moderated is set for a router's own refusal of the prompt, which has the same status as a wrong key.
	moderated bool
}

func (f failure) hasCode(codes ...string) bool {
	return slices.ContainsFunc(f.codes, func(code string) bool { return slices.Contains(codes, code) })
}

// says matches only the start of the message, as the rest may quote the request.
func (f failure) says(starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(f.message, start) })
}

// streamStatuses gives the status that an error would have had, had it not
// come in the middle of a stream. Any other counts as a server error.
var streamStatuses = map[string]int{
	"invalid_request_error":   http.StatusBadRequest,
	"context_length_exceeded": http.StatusBadRequest,
	"authentication_error":    http.StatusUnauthorized,
	"billing_error":           http.StatusPaymentRequired,
	"rate_limit_error":        http.StatusTooManyRequests,
	"validationException":     http.StatusBadRequest,
	"throttlingException":     http.StatusTooManyRequests,
	"rate_limit_exceeded":     http.StatusTooManyRequests,
}

// errorObject finds the error in the body of a failed request. Google may put it in a list, and Bedrock has it at the top.
func errorObject(body string) gjson.Result {
	root := gjson.Parse(body)
	if root.IsArray() {
		root = root.Get("0")
	}
	if object := root.Get("error"); object.Exists() || !root.IsObject() {
		return object
	}
	return root
}

// readFailure reads the error object of a reply with the given status and header.
func readFailure(status int, header http.Header, object gjson.Result, now time.Time) failure {
	f := failure{
		status:    status,
		codes:     []string{object.Get("details.error_code").Str, object.Get("code").Str, object.Get("type").Str},
		message:   cmp.Or(object.Get("message").Str, object.Get("Message").Str, object.Str, http.StatusText(status)),
		resetAt:   resetTime(header, object, now),
		moderated: object.Get("metadata.flagged_input").Exists(),
	}
	if status == http.StatusOK {
		f.status = 0
		for _, code := range f.codes {
			f.status = cmp.Or(f.status, streamStatuses[code])
		}
		f.status = cmp.Or(f.status, int(object.Get("code").Num), http.StatusInternalServerError)
	}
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
	wait, err := time.ParseDuration(object.Get("details.#(retryDelay).retryDelay").Str)
	// With a daily quota Gemini often gives the delay of a quota for a minute, after which the request would only fail again.
	if isDailyQuota(object) && wait <= 2*time.Minute {
		return nextPacificMidnight(now)
	} else if err == nil && wait >= 0 {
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

// isDailyQuota reports whether one of Gemini's quotas for a day is used up.
func isDailyQuota(object gjson.Result) bool {
	return slices.ContainsFunc(object.Get("details.#.violations.#.quotaId|@flatten").Array(), func(id gjson.Result) bool {
		return strings.Contains(id.Str, "PerDay") || strings.Contains(id.Str, "Daily")
	})
}

// nextPacificMidnight is when Gemini's daily quotas reset.
func nextPacificMidnight(now time.Time) time.Time {
	zone, err := time.LoadLocation("America/Los_Angeles")
	if err != nil {
		// On a machine without time zone data, this is an hour late in summer.
		zone = time.FixedZone("PST", -8*60*60)
	}
	year, month, day := now.In(zone).Date()
	return time.Date(year, month, day+1, 0, 0, 0, 0, zone)
}
