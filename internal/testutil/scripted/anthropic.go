package scripted

import (
	"encoding/json"
	"fmt"
)

// anthropic is the Messages API.
var anthropic = protocol{
	read:   readAs[messagesRequest],
	whole:  func(r Reply, e exchange) json.RawMessage { return encode(r.message(e)) },
	stream: func(r Reply, e exchange) []json.RawMessage { return encodeEach(r.message(e).events()) },
	named:  true,
}

type message struct {
	ID         string  `json:"id"`
	Type       string  `json:"type"`
	Role       string  `json:"role"`
	Model      string  `json:"model"`
	Content    []block `json:"content"`
	StopReason string  `json:"stop_reason,omitempty"`
	Usage      usage   `json:"usage"`
}

type block struct {
	Type  string          `json:"type"`
	Text  *string         `json:"text,omitempty"`
	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`
}

type usage struct {
	Input  int `json:"input_tokens"`
	Output int `json:"output_tokens"`
}

type errorDetail struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// event is one event of a stream, or the body of an error.
type event struct {
	Type    string       `json:"type"`
	Message *message     `json:"message,omitempty"`
	Index   *int         `json:"index,omitempty"`
	Block   *block       `json:"content_block,omitempty"`
	Delta   *delta       `json:"delta,omitempty"`
	Usage   *usage       `json:"usage,omitempty"`
	Error   *errorDetail `json:"error,omitempty"`
}

type delta struct {
	Type        string  `json:"type,omitempty"`
	Text        *string `json:"text,omitempty"`
	PartialJSON string  `json:"partial_json,omitempty"`
	StopReason  string  `json:"stop_reason,omitempty"`
}

func (r Reply) message(e exchange) message {
	m := message{
		ID: fmt.Sprintf("msg_scripted_%d", e.number), Type: "message", Role: "assistant", Model: e.model,
		StopReason: "end_turn",
		Usage:      r.tokens(e),
	}
	if r.text != "" || r.tool == "" {
		m.Content = append(m.Content, block{Type: "text", Text: &r.text})
	}
	if r.tool != "" {
		m.Content = append(m.Content, block{Type: "tool_use", ID: fmt.Sprintf("toolu_scripted_%d", e.number), Name: r.tool, Input: r.input})
		m.StopReason = "tool_use"
	}
	if r.refused {
		m.Content, m.StopReason = []block{}, "refusal"
	}
	return m
}

// events returns m as a stream, in which each block opens empty and is then filled.
func (m message) events() []event {
	opening := m
	opening.Content, opening.StopReason, opening.Usage.Output = []block{}, "", 0
	events := []event{{Type: "message_start", Message: &opening}}
	for index, b := range m.Content {
		filling := delta{Type: "text_delta", Text: b.Text}
		if b.Text != nil {
			b.Text = new("")
		} else {
			filling = delta{Type: "input_json_delta", PartialJSON: string(b.Input)}
			b.Input = json.RawMessage("{}")
		}
		events = append(events,
			event{Type: "content_block_start", Index: &index, Block: &b},
			event{Type: "content_block_delta", Index: &index, Delta: &filling},
			event{Type: "content_block_stop", Index: &index},
		)
	}
	return append(events,
		event{Type: "message_delta", Delta: &delta{StopReason: m.StopReason}, Usage: &m.Usage},
		event{Type: "message_stop"},
	)
}

type messagesRequest struct {
	Model    string  `json:"model"`
	Stream   bool    `json:"stream"`
	System   content `json:"system"`
	Messages []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
	Tools []namedTool `json:"tools"`
}

func (r messagesRequest) turn() (Turn, bool) {
	turn := Turn{Model: r.Model, System: r.System.text()}
	turn.offer(r.Tools...)
	for _, message := range r.Messages {
		turn.addMessage(message.Role, message.Content.text())
		for _, block := range message.Content {
			if block.Type == "tool_result" {
				turn.addMessage("tool", block.Content.text())
			}
		}
	}
	return turn, r.Stream
}
