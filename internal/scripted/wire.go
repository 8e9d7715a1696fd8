package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// exchange is what a reply must know of its request.
type exchange struct {
	number       int
	model        string
	stream       bool
	requestBytes int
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

// write ignores errors of writing: a client that has left needs no answer.
func (r Reply) write(w http.ResponseWriter, request *http.Request, e exchange) {
	switch {
	case r.failure != nil:
		r.writeFailure(w)
	case e.stream:
		w.Header().Set("Content-Type", "text/event-stream")
		events := r.message(e).events()
		if r.hang {
			events = events[:1]
		}
		for _, ev := range events {
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", ev.Type, encode(ev))
			_ = http.NewResponseController(w).Flush()
		}
	case !r.hang:
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(encode(r.message(e)))
	}
	if r.hang {
		<-request.Context().Done()
	}
}

func (r Reply) writeFailure(w http.ResponseWriter) {
	for name, values := range r.failure.header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.failure.status)
	_, _ = w.Write(encode(event{Type: "error", Error: &r.failure.detail}))
}

func (r Reply) message(e exchange) message {
	m := message{
		ID: fmt.Sprintf("msg_scripted_%d", e.number), Type: "message", Role: "assistant", Model: e.model,
		StopReason: "end_turn",
		Usage:      usage{Input: tokensIn(e.requestBytes), Output: tokensIn(len(r.text) + len(r.input))},
	}
	if r.usage != nil {
		m.Usage = *r.usage
	}
	if r.text != "" || r.tool == "" {
		m.Content = append(m.Content, block{Type: "text", Text: &r.text})
	}
	if r.tool != "" {
		m.Content = append(m.Content, block{Type: "tool_use", ID: fmt.Sprintf("toolu_scripted_%d", e.number), Name: r.tool, Input: r.input})
		m.StopReason = "tool_use"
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
