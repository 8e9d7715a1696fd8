package loop

import (
	"encoding/json"
	"io"
	"os"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/sashabaranov/go-openai"
)

const (
	// initialRoom is about 100,000 tokens. It shrinks when a server refuses a request as too long.
	initialRoom = 300 << 10
	// maxFileBytes bounds a saved conversation, whose text may grow sixfold as JSON.
	maxFileBytes = 16 << 20
	forgotten    = "[Removed to save room. Call the tool again if you need this.]"
)

const instructions = `You are a coding agent. You work alone in the current folder, and nobody will answer a question.
Use the tools to read, change and test the code. Look before you edit, and check your work by running it.
A reply without a tool call ends your turn, so give one only when you have finished.`

// conversation is the messages so far, kept within the model's context window.
type conversation struct {
	Messages []message `json:"messages"`
	// Model is the one that gave the reasoning in Messages. No other can use it, and some refuse it.
	Model string `json:"model"`
	// Room is how many bytes of text the model is thought to take.
	Room int `json:"room"`
	// file is where it is saved, if anywhere.
	file string
	// task is the index of the latest prompt, which is never forgotten.
	task int
}

// load returns the conversation saved in file, or a new one if that is missing or damaged. The prompt repeats all that is essential.
func load(file, model string) *conversation {
	saved := &conversation{file: file}
	if f, err := os.Open(file); err == nil {
		defer f.Close()
		if json.NewDecoder(io.LimitReader(f, maxFileBytes)).Decode(saved) == nil && saved.Room > 0 {
			saved.handTo(model)
			return saved
		}
	}
	return &conversation{file: file, Model: model, Room: initialRoom}
}

func (c *conversation) handTo(model string) {
	if c.Model == model {
		return
	}
	c.Model = model
	for i := range c.Messages {
		c.Messages[i].dropReasoning()
	}
}

func (c *conversation) begin(prompt string) {
	// Many chat templates refuse a prompt that does not follow an answer.
	if n := len(c.Messages); n > 0 && c.Messages[n-1].Role != openai.ChatMessageRoleAssistant {
		c.Messages = append(c.Messages, message{Role: openai.ChatMessageRoleAssistant, Content: "[interrupted]"})
	}
	c.task = len(c.Messages)
	c.Messages = append(c.Messages, message{Role: openai.ChatMessageRoleUser, Content: prompt})
}

// add appends a reply together with its tool results, so that a saved conversation never has a call without a result.
func (c *conversation) add(step ...message) error {
	c.Messages = append(c.Messages, step...)
	if c.file == "" {
		return nil
	}
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return renameio.WriteFile(c.file, data, 0o600)
}

func (c *conversation) request() []message {
	return slices.Concat([]message{{Role: openai.ChatMessageRoleSystem, Content: instructions}}, c.Messages)
}

func (c *conversation) size() (bytes int) {
	for _, m := range c.Messages {
		bytes += m.size()
	}
	return bytes
}

// fit drops messages until the conversation fits. It drops extra, because each drop invalidates the server's prompt cache.
func (c *conversation) fit() {
	if c.size() <= c.Room {
		return
	}
	for c.size() > c.Room*3/4 {
		if !c.forget() {
			return
		}
	}
}

// shrink lowers Room after the server has refused the conversation as too long. It reports whether anything could be dropped.
func (c *conversation) shrink() bool {
	before := c.size()
	c.Room = before * 3 / 4
	c.fit()
	return c.size() < before
}

// forget drops the least useful part, if there is one: an old tool result, then
// an earlier task, then an old step, and last half of the latest results.
func (c *conversation) forget() bool {
	latest := len(c.Messages)
	for i := c.task; i < len(c.Messages); i++ {
		if c.Messages[i].Role == openai.ChatMessageRoleAssistant {
			latest = i
		}
	}
	if i := slices.IndexFunc(c.Messages[:latest], isLongResult); i >= 0 {
		c.Messages[i].Content = forgotten
		return true
	}
	switch {
	case c.task > 0:
		end := min(c.task, c.nextOf(openai.ChatMessageRoleUser, 0))
		c.Messages, c.task = c.Messages[end:], c.task-end
		return true
	case latest > 1 && len(c.Messages) > 1:
		c.Messages = slices.Delete(c.Messages, 1, c.nextOf(openai.ChatMessageRoleAssistant, 1))
		return true
	}
	if i := slices.IndexFunc(c.Messages, isLongResult); i >= 0 {
		c.Messages[i].Content = excerptOf(c.Messages[i].Content, len(c.Messages[i].Content)/2)
		return true
	}
	// The call itself may be what does not fit.
	if len(c.Messages) > 1 && c.size() > c.Room {
		c.Messages = c.Messages[:1]
		return true
	}
	return false
}

// nextOf returns the index of the first message of a role after from, or else the end.
func (c *conversation) nextOf(role string, from int) int {
	for from++; from < len(c.Messages) && c.Messages[from].Role != role; {
		from++
	}
	return from
}

func isLongResult(m message) bool {
	return m.Role == openai.ChatMessageRoleTool && len(m.Content) > 400
}
