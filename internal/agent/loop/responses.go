package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// askResponses makes one request of the Responses API. The provider is asked to store nothing, so each request has the whole conversation.
func (m model) askResponses(ctx context.Context, t *transport, messages []message) (reply, error) {
	request := openai.CreateResponseRequest{
		Model: m.name, Input: inputItems(messages),
		Store: new(false), Include: []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent},
	}
	for _, function := range definitions() {
		tool := openai.NewResponseFunctionTool(function)
		// This API is strict unless told otherwise, and would then make every optional argument a required one.
		tool.Parameters["strict"] = false
		request.Tools = append(request.Tools, tool)
	}
	stream, err := m.client(t).CreateResponseStream(ctx, request)
	if err != nil {
		return reply{}, err
	}
	defer stream.Close()
	var r reply
	for size := 0; size <= maxReplyBytes; {
		data, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			return reply{}, errBrokeOff
		} else if err != nil {
			return reply{}, err
		}
		event := gjson.ParseBytes(data)
		if ended, err := r.readEvent(event); ended {
			return r, err
		}
		size += len(event.Get("delta").Str) + len(event.Get("item").Raw)
	}
	return reply{cutOff: true}, nil
}

// functionCall is the input item that repeats a call of the model's.
type functionCall struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func inputItems(messages []message) (items []any) {
	for _, m := range messages {
		switch {
		case m.Role == openai.ChatMessageRoleTool:
			items = append(items, openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: m.ToolCallID, Output: m.Content})
		case len(m.Items) > 0:
			for _, item := range m.Items {
				items = append(items, item)
			}
		case m.Content != "":
			items = append(items, openai.ResponseInputMessage{Role: m.Role, Content: m.Content})
		}
		for _, call := range m.ToolCalls {
			items = append(items, functionCall{"function_call", call.ID, call.Function.Name, call.Function.Arguments})
		}
	}
	return items
}

// readEvent adds an event of the stream to r. It reports whether that was the last one, and then any failure.
func (r *reply) readEvent(event gjson.Result) (ended bool, err error) {
	switch event.Get("type").Str {
	case "response.output_item.done":
		r.addItem(event.Get("item"))
	case "response.completed":
		return true, nil
	case "response.incomplete":
		if event.Get("response.incomplete_details.reason").Str == "content_filter" {
			return true, errFiltered
		}
		r.cutOff = true
		return true, nil
	case "response.failed":
		return true, streamError(event.Get("response.error"))
	case "error":
		if nested := event.Get("error"); nested.IsObject() {
			event = nested
		}
		return true, streamError(event)
	}
	return false, nil
}

func (r *reply) addItem(item gjson.Result) {
	if !item.IsObject() || !gjson.Valid(item.Raw) {
		return
	}
	switch item.Get("type").Str {
	case "function_call":
		r.calls = append(r.calls, toolCall{
			ID: item.Get("call_id").Str, Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: item.Get("name").Str, Arguments: item.Get("arguments").Str},
		})
	case "message":
		for _, part := range item.Get("content").Array() {
			r.text = strings.TrimSpace(r.text + "\n" + cmp.Or(part.Get("text").Str, part.Get("refusal").Str))
		}
		r.reasoning.Items = append(r.reasoning.Items, json.RawMessage(item.Raw))
	case "reasoning":
		r.reasoning.Items = append(r.reasoning.Items, json.RawMessage(item.Raw))
	}
}

func streamError(object gjson.Result) error {
	code := object.Get("code").Str
	err := fmt.Errorf("the reply failed: %s", strings.TrimSpace(code+" "+object.Get("message").Str))
	switch code {
	case "", "server_error", "server_is_overloaded", "slow_down", "rate_limit_exceeded":
		return err
	}
	return finalError{err}
}
