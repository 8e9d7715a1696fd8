package loop

import (
	"encoding/json"

	"github.com/sashabaranov/go-openai"
)

// message is a message of Chat Completions, which is also the form in which a conversation is saved.
type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	reasoning
}

type toolCall struct {
	ID       string              `json:"id,omitempty"`
	Type     openai.ToolType     `json:"type"`
	Function openai.FunctionCall `json:"function"`
	// Extra holds Gemini's thought signature, without which it refuses the call's result.
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// reasoning is what a model hands over with a reply, and expects back unchanged in later requests. Each server uses one of the fields.
type reasoning struct {
	// Text is the form of DeepSeek, Kimi and llama.cpp.
	Text string `json:"reasoning_content,omitempty"`
	// Extra is Gemini's thought signature for a reply that has no call.
	Extra json.RawMessage `json:"extra_content,omitempty"`
	// Details is OpenRouter's form.
	Details []json.RawMessage `json:"reasoning_details,omitempty"`
	// Items is the output of the Responses API, except for the calls: encrypted reasoning, and the messages that follow from it.
	Items []json.RawMessage `json:"response_items,omitempty"`
}

// size is roughly how many bytes of the context window m takes.
func (m message) size() int {
	bytes := len(m.Content) + len(m.Text) + len(m.Extra)
	for _, call := range m.ToolCalls {
		bytes += len(call.Function.Arguments) + len(call.Extra)
	}
	for _, detail := range m.Details {
		bytes += len(detail)
	}
	for _, item := range m.Items {
		bytes += len(item)
	}
	return bytes
}

func (m *message) dropReasoning() {
	m.reasoning = reasoning{}
	for i := range m.ToolCalls {
		m.ToolCalls[i].Extra = nil
	}
}
