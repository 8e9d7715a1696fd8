package scripted

import (
	"encoding/json"
	"fmt"
)

// chat is OpenAI's Chat Completions API.
var chat = protocol{
	read: readAs[chatRequest],
	whole: func(r Reply, e exchange) json.RawMessage {
		message, finish := r.chatMessage(e)
		return chatDocument(e, "chat.completion", fmt.Sprintf(`{"index":0,"message":%s,"finish_reason":%q}`, message, finish), r.chatUsage(e))
	},
	stream: func(r Reply, e exchange) []json.RawMessage {
		const kind = "chat.completion.chunk"
		message, finish := r.chatMessage(e)
		return []json.RawMessage{
			chatDocument(e, kind, `{"index":0,"delta":{"role":"assistant"}}`, "null"),
			chatDocument(e, kind, fmt.Sprintf(`{"index":0,"delta":%s}`, message), "null"),
			chatDocument(e, kind, fmt.Sprintf(`{"index":0,"delta":{},"finish_reason":%q}`, finish), "null"),
			chatDocument(e, kind, "", r.chatUsage(e)),
			json.RawMessage("[DONE]"),
		}
	},
}

type chatRequest struct {
	Model    string `json:"model"`
	Stream   bool   `json:"stream"`
	Messages []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Function namedTool `json:"function"`
	} `json:"tools"`
}

func (r chatRequest) turn() (Turn, bool) {
	turn := Turn{Model: r.Model}
	for _, tool := range r.Tools {
		turn.offer(tool.Function)
	}
	for _, message := range r.Messages {
		turn.addMessage(message.Role, message.Content.text())
	}
	return turn, r.Stream
}

func chatDocument(e exchange, kind, choice, usage string) json.RawMessage {
	return fmt.Appendf(nil, `{"id":"chatcmpl-scripted-%d","object":%q,"created":1,"model":%s,"choices":[%s],"usage":%s}`,
		e.number, kind, encode(e.model), choice, usage)
}

func (r Reply) chatMessage(e exchange) (message, finish string) {
	if r.refused {
		return `{"role":"assistant"}`, "content_filter"
	}
	if r.tool == "" {
		return fmt.Sprintf(`{"role":"assistant","content":%s}`, encode(r.text)), "stop"
	}
	return fmt.Sprintf(`{"role":"assistant","content":%s,"tool_calls":[{"index":0,"id":"call_scripted_%d",`+
		`"type":"function","function":{"name":%s,"arguments":%s}}]}`,
		encode(r.text), e.number, encode(r.tool), encode(string(r.input))), "tool_calls"
}

func (r Reply) chatUsage(e exchange) string {
	u := r.tokens(e)
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`, u.Input, u.Output, u.Input+u.Output)
}
