package scripted

import (
	"encoding/json"
	"strings"
)

// Turn is a conversation at the point where the model must answer.
type Turn struct {
	// Prompt is all the text that the user side has sent, less tool results.
	Prompt string
	// System is the system prompt.
	System string
	// Step counts the assistant's turns so far.
	Step int
	// ToolResults holds the output of every tool call so far, oldest first.
	ToolResults []string
	// Tools names the tools on offer.
	Tools []string
	Model string
}

type messagesRequest struct {
	Model    string  `json:"model"`
	Stream   bool    `json:"stream"`
	System   content `json:"system"`
	Messages []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name string `json:"name"`
	} `json:"tools"`
}

// content is a list of blocks, which the API also accepts as a plain string.
type content []requestBlock

type requestBlock struct {
	Type    string  `json:"type"`
	Text    string  `json:"text"`
	Content content `json:"content"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]requestBlock)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var texts []string
	for _, block := range c {
		if block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (r messagesRequest) turn() Turn {
	turn := Turn{Model: r.Model}
	for _, tool := range r.Tools {
		turn.Tools = append(turn.Tools, tool.Name)
	}
	var prompt content
	system := r.System
	for _, message := range r.Messages {
		switch message.Role {
		case "assistant":
			turn.Step++
		case "system":
			system = append(system, message.Content...)
		default:
			prompt = append(prompt, message.Content...)
		}
	}
	for _, block := range prompt {
		if block.Type == "tool_result" {
			turn.ToolResults = append(turn.ToolResults, block.Content.text())
		}
	}
	turn.Prompt, turn.System = prompt.text(), system.text()
	return turn
}
