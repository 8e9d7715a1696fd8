package loop

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sashabaranov/go-openai"
)

const (
	// maxTries is low because ralph does the long retries on the host, where the user can see them.
	maxTries      = 3
	maxReplyBytes = 2 << 20
)

type message = openai.ChatCompletionMessage

type model struct {
	client *openai.Client
	name   string
	// delay is the first wait before another try.
	delay time.Duration
}

type reply struct {
	text  string
	calls []openai.ToolCall
	// cutOff says that the reply reached a limit on its length.
	cutOff bool
}

// ask returns the model's next reply, and retries transient errors.
func (m model) ask(ctx context.Context, messages []message) (reply, error) {
	for try := 1; ; try++ {
		r, err := m.askOnce(ctx, messages)
		if err == nil || try == maxTries || !isTransient(err) {
			return r, err
		}
		select {
		case <-time.After(m.delay << (try - 1)):
		case <-ctx.Done():
			return r, ctx.Err()
		}
	}
}

// askOnce streams the reply, so that a slow model does not look like a silent one.
func (m model) askOnce(ctx context.Context, messages []message) (reply, error) {
	stream, err := m.client.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{
		Model: m.name, Messages: messages, Tools: definitions(), StreamOptions: &openai.StreamOptions{IncludeUsage: true},
	})
	if err != nil {
		return reply{}, err
	}
	defer stream.Close()
	var draft draft
	for draft.size <= maxReplyBytes {
		chunk, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF) && draft.finish != "":
			return draft.reply(), nil
		case errors.Is(err, io.EOF):
			return reply{}, errors.New("the reply broke off")
		case err != nil:
			return reply{}, err
		case len(chunk.Choices) > 0:
			draft.add(chunk.Choices[0])
		}
	}
	return reply{cutOff: true}, nil
}

// draft is a reply that is still arriving.
type draft struct {
	text   strings.Builder
	calls  []*draftCall
	finish openai.FinishReason
	size   int
}

type draftCall struct {
	index     int
	id, name  string
	arguments strings.Builder
}

func (d *draft) add(choice openai.ChatCompletionStreamChoice) {
	d.finish = cmp.Or(choice.FinishReason, d.finish)
	text := choice.Delta.Content + choice.Delta.Refusal
	d.text.WriteString(text)
	d.size += len(text)
	for _, part := range choice.Delta.ToolCalls {
		call := d.callFor(part)
		call.id, call.name = cmp.Or(call.id, part.ID), cmp.Or(call.name, part.Function.Name)
		call.arguments.WriteString(part.Function.Arguments)
		d.size += 1 + len(part.Function.Arguments)
	}
}

// callFor returns the tool call that a streamed part continues, or a new one. Some servers give no index, and some give all calls the same
// index but different ids.
func (d *draft) callFor(part openai.ToolCall) *draftCall {
	index := *cmp.Or(part.Index, new(0))
	for _, call := range slices.Backward(d.calls) {
		if call.index == index && (part.ID == "" || part.ID == call.id) {
			return call
		}
	}
	d.calls = append(d.calls, &draftCall{index: index})
	return d.calls[len(d.calls)-1]
}

func (d *draft) reply() reply {
	r := reply{text: strings.TrimSpace(d.text.String()), cutOff: d.finish == openai.FinishReasonLength}
	for _, call := range d.calls {
		r.calls = append(r.calls, openai.ToolCall{
			ID: call.id, Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: call.name, Arguments: call.arguments.String()},
		})
	}
	return r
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
