package loop

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"

	"github.com/sashabaranov/go-openai"
)

const (
	// maxTries is low because ralph does the long retries on the host, where the user can see them.
	maxTries      = 3
	maxReplyBytes = 2 << 20
)

type model struct {
	config openai.ClientConfig
	name   string
	// delay is the first wait before another try.
	delay time.Duration
}

type reply struct {
	text      string
	calls     []toolCall
	reasoning reasoning
	// cutOff says that the reply reached a limit on its length.
	cutOff bool
}

// finalError is a failure that another try would only repeat.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

var (
	errBrokeOff = errors.New("the reply broke off")
	errFiltered = finalError{errors.New("the provider's content filter stopped the reply")}
)

// needsResponses matches OpenAI's reasoning models, also after a router's prefix. The newer ones refuse tools in Chat Completions, and
// all of them lose their reasoning there between calls. Every other model gets Chat Completions, which every compatible server has.
var needsResponses = regexp.MustCompile(`^(.*/|(.*\.)?openai\.)?(gpt-([5-9]|1\d)|o\d(-|$)|codex-)`)

// ask returns the model's next reply, and retries transient errors. Replies are streamed, so that a slow model does not look like a
// silent one.
func (m model) ask(ctx context.Context, messages []message) (reply, error) {
	askOnce := m.askChat
	if needsResponses.MatchString(m.name) {
		askOnce = m.askResponses
	}
	for try := 1; ; try++ {
		var t transport
		r, err := askOnce(ctx, &t, messages)
		if err == nil || try == maxTries || t.retryForbidden || !isTransient(err) {
			return r, err
		}
		select {
		case <-time.After(m.delay << (try - 1)):
		case <-ctx.Done():
			return r, ctx.Err()
		}
	}
}

func (m model) client(t *transport) *openai.Client {
	m.config.HTTPClient = t
	return openai.NewClientWithConfig(m.config)
}

// statusOf returns the HTTP status behind err, or 0.
func statusOf(err error) int {
	if failure, ok := errors.AsType[*openai.APIError](err); ok {
		return failure.HTTPStatusCode
	} else if failure, ok := errors.AsType[*openai.RequestError](err); ok {
		return failure.HTTPStatusCode
	}
	return 0
}

func isTransient(err error) bool {
	if _, final := errors.AsType[finalError](err); final {
		return false
	}
	status := statusOf(err)
	return !isTooLong(err) && (status == 0 || status == http.StatusRequestTimeout ||
		status == http.StatusTooManyRequests || status >= http.StatusInternalServerError)
}

// isTooLong recognises a full context window by the error's text, since servers have no common code for it.
func isTooLong(err error) bool {
	if err == nil || statusOf(err) == http.StatusTooManyRequests {
		return false
	}
	words := regexp.MustCompile(`(?i)context[ _](length|window|size)|maximum (model|prompt) length|too many tokens|(prompt|input) is too long`)
	return statusOf(err) == http.StatusRequestEntityTooLarge || words.MatchString(err.Error())
}
