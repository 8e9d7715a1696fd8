package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// askChat makes one request of the Chat Completions API.
func (m model) askChat(ctx context.Context, t *transport, messages []message) (reply, error) {
	request := openai.ChatCompletionRequest{Model: m.name, StreamOptions: &openai.StreamOptions{IncludeUsage: true}}
	for _, function := range definitions() {
		request.Tools = append(request.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &function})
	}
	t.chatMessages = messages
	stream, err := m.client(t).CreateChatCompletionStream(ctx, request)
	if err != nil {
		return reply{}, err
	}
	defer stream.Close()
	var draft draft
	for draft.size <= maxReplyBytes {
		data, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			return draft.reply()
		}
		if err == nil {
			err = draft.read(data)
		}
		if err != nil {
			return reply{}, err
		}
	}
	return reply{cutOff: true}, nil
}

// chunk is an event of the stream.
type chunk struct {
	Choices []struct {
		Delta        delta               `json:"delta"`
		FinishReason openai.FinishReason `json:"finish_reason"`
	} `json:"choices"`
	// Error is how a router reports a failure once the stream has begun.
	Error *openai.APIError `json:"error"`
}

type delta struct {
	Content   string     `json:"content"`
	Refusal   string     `json:"refusal"`
	ToolCalls []callPart `json:"tool_calls"`
	reasoning
}

type callPart struct {
	Index int `json:"index"`
	toolCall
}

// draft is a reply that is still arriving.
type draft struct {
	text, thought strings.Builder
	reasoning     reasoning
	calls         []*draftCall
	finish        openai.FinishReason
	size          int
}

type draftCall struct {
	callPart
	arguments strings.Builder
}

func (d *draft) read(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return fmt.Errorf("the reply has a part that cannot be read: %w", err)
	}
	if c.Error != nil {
		return c.Error
	}
	if len(c.Choices) > 0 {
		d.finish = cmp.Or(c.Choices[0].FinishReason, d.finish)
		d.add(c.Choices[0].Delta)
	}
	return nil
}

func (d *draft) add(part delta) {
	text := part.Content + part.Refusal
	d.text.WriteString(text)
	d.thought.WriteString(part.Text)
	keepObject(&d.reasoning.Extra, part.Extra)
	d.size += len(text) + len(part.Text)
	for _, detail := range part.Details {
		d.addDetail(detail)
		d.size += len(detail)
	}
	for _, piece := range part.ToolCalls {
		call := d.callFor(piece)
		call.ID, call.Function.Name = cmp.Or(call.ID, piece.ID), cmp.Or(call.Function.Name, piece.Function.Name)
		call.arguments.WriteString(piece.Function.Arguments)
		keepObject(&call.Extra, piece.Extra)
		d.size += 1 + len(piece.Function.Arguments) + len(piece.Extra)
	}
}

// keepObject stores value unless it is absent or null, as it is in the parts that follow the one with a signature.
func keepObject(into *json.RawMessage, value json.RawMessage) {
	if gjson.ParseBytes(value).IsObject() {
		*into = value
	}
}

// addDetail joins the pieces of a reasoning text. Its signature comes with the last piece, and is valid only for the whole.
func (d *draft) addDetail(piece json.RawMessage) {
	isText := func(detail []byte) bool { return gjson.GetBytes(detail, "type").Str == "reasoning.text" }
	if n := len(d.reasoning.Details); n > 0 {
		if last := d.reasoning.Details[n-1]; isText(last) && isText(piece) && gjson.GetBytes(last, "signature").Str == "" {
			joined, err := sjson.SetBytes(piece, "text", gjson.GetBytes(last, "text").Str+gjson.GetBytes(piece, "text").Str)
			if err == nil {
				d.reasoning.Details[n-1] = joined
				return
			}
		}
	}
	d.reasoning.Details = append(d.reasoning.Details, piece)
}

// callFor returns the tool call that a streamed part continues, or a new one. Some servers give no index, and some give all calls the same
// index but different ids.
func (d *draft) callFor(part callPart) *draftCall {
	for _, call := range slices.Backward(d.calls) {
		if call.Index == part.Index && (part.ID == "" || part.ID == call.ID) {
			return call
		}
	}
	d.calls = append(d.calls, &draftCall{Index: part.Index})
	return d.calls[len(d.calls)-1]
}

// reply is called once the stream has ended.
func (d *draft) reply() (reply, error) {
	switch d.finish {
	case "":
		return reply{}, errBrokeOff
	case openai.FinishReasonContentFilter:
		return reply{}, errFiltered
	}
	r := reply{text: strings.TrimSpace(d.text.String()), reasoning: d.reasoning, cutOff: d.finish == openai.FinishReasonLength}
	r.reasoning.Text = d.thought.String()
	for _, call := range d.calls {
		call.Type, call.Function.Arguments = openai.ToolTypeFunction, call.arguments.String()
		r.calls = append(r.calls, call.toolCall)
	}
	return r, nil
}
