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
	// AfterTool says that the assistant's last turn was a tool call, whose result is in.
	AfterTool bool
	// Tools names the tools on offer.
	Tools []string
	Model string
	// codeMode says that the tool exec takes JavaScript, which calls the other tools, as in Codex.
	codeMode bool
}

// namedTool is a tool on offer, or a group of them.
type namedTool struct {
	Type  string      `json:"type"`
	Name  string      `json:"name"`
	Tools []namedTool `json:"tools"`
}

func (t *Turn) offer(tools ...namedTool) {
	for _, tool := range tools {
		if t.offer(tool.Tools...); tool.Tools == nil {
			t.Tools = append(t.Tools, tool.Name)
			t.codeMode = t.codeMode || tool.Name == "exec" && tool.Type == "custom"
		}
	}
}

// addMessage adds a message to the turn.
func (t *Turn) addMessage(role, text string) {
	join := func(before string) string {
		if before == "" || text == "" {
			return before + text
		}
		return before + "\n" + text
	}
	switch role {
	case "assistant", "model":
		t.Step, t.AfterTool = t.Step+1, false
	case "system", "developer":
		t.System = join(t.System)
	case "tool":
		t.ToolResults, t.AfterTool = append(t.ToolResults, text), true
	default:
		t.Prompt = join(t.Prompt)
	}
}

// content is a list of blocks, which the API also accepts as a plain string.
type content []requestBlock

type requestBlock struct {
	Type    string  `json:"type"`
	Text    string  `json:"text"`
	Content content `json:"content"`
	// FunctionResponse is Gemini's form of a tool result.
	FunctionResponse *struct {
		Response struct{ Output, Error string }
	} `json:"functionResponse"`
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
		if block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}
