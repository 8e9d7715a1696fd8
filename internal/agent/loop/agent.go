package loop

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/sashabaranov/go-openai"
)

// maxBadReplies is how many replies in a row may be empty, be cut off, or repeat the last one with the same results.
const maxBadReplies = 8

type agent struct {
	model        model
	conversation *conversation
	emit         func(EventType, string)
}

// work answers a prompt, and returns the model's last message.
func (a *agent) work(ctx context.Context, prompt string) (string, error) {
	a.conversation.begin(prompt)
	var previous string
	for badReplies := 0; badReplies < maxBadReplies; {
		reply, err := a.next(ctx)
		if err != nil {
			return "", err
		}
		a.emit(Said, reply.text)
		step, outcome := a.act(ctx, reply)
		if err := a.conversation.add(step...); err != nil {
			return "", fmt.Errorf("keeping the conversation: %w", err)
		}
		if len(step) == 1 {
			return reply.text, nil
		}
		if badReplies++; outcome != previous {
			badReplies, previous = 0, outcome
		}
	}
	return "", errors.New("the model goes round in circles: its replies are empty, cut off, or the same calls with the same results")
}

// next asks the model, dropping old messages until the request fits its context window.
func (a *agent) next(ctx context.Context) (reply, error) {
	for {
		a.conversation.fit()
		r, err := a.model.ask(ctx, a.conversation.request())
		if !isTooLong(err) {
			return r, err
		}
		if !a.conversation.shrink() {
			return r, fmt.Errorf("the task alone is too long for the model's context window; give the model a larger one: %w", err)
		}
	}
}

// act returns the model's reply followed by the messages that answer it; a final reply has none. outcome is equal for two steps with the
// same calls and results, which is how a loop is detected.
func (a *agent) act(ctx context.Context, r reply) (step []message, outcome string) {
	said := message{Role: openai.ChatMessageRoleAssistant, Content: r.text}
	if r.cutOff || r.text == "" && len(r.calls) == 0 {
		said.Content += "\n[incomplete]"
		return []message{
			said, {Role: openai.ChatMessageRoleUser, Content: "Your reply was empty or cut off, and none of it was run. Go on, in smaller steps."},
		}, ""
	}
	said.reasoning = r.reasoning
	var results []message
	for _, call := range r.calls {
		// Some local servers give no id, or the same one every time.
		if len(call.ID) < 9 {
			call.ID = rand.Text()[:9]
		}
		result := a.run(ctx, &call.Function)
		a.emit(Returned, result)
		said.ToolCalls = append(said.ToolCalls, call)
		results = append(results, message{Role: openai.ChatMessageRoleTool, ToolCallID: call.ID, Content: result})
		outcome += call.Function.Name + call.Function.Arguments + result
	}
	return append([]message{said}, results...), outcome
}
