package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator/invoke"
	"ralph/prompts"
)

// maxApproach is how much of a plan is kept, in characters.
const maxApproach = 16_000

var largeSizes = strings.Fields("standard medium moderate large xlarge x-large huge epic high complex m l xl xxl")

// needsPlan reports whether a task's complexity or size is STANDARD or above. As a number, that is 5 or more.
func needsPlan(task tasks.Task) bool {
	return slices.ContainsFunc(task.Extra, func(field tasks.Field) bool {
		name, value := strings.ToLower(field.Name), strings.ToLower(strings.Trim(field.Value, `" `))
		number, _ := strconv.ParseFloat(value, 64)
		return (name == "complexity" || name == "size") && (number >= 5 || slices.Contains(largeSizes, value))
	})
}

// approach has an agent plan a large task. The plan is empty if it gives none, and the task goes ahead without.
func (ad adviser) approach(ctx context.Context, a assignment, tip repo.Commit) (string, error) {
	prompt, err := ad.prompts.Approach(a.task, tip.Tree)
	if err != nil {
		return "", err
	}
	text, err := ad.ask(ctx, tip, tip.Tree, invoke.Question{
		Tag: a.tag, Role: invoke.RolePlan, Tries: 1,
		Prompt: func(answer prompts.Answer) prompts.Prompt { prompt.Answer = answer; return prompt },
	})
	if _, silent := errors.AsType[*invoke.UnansweredError](err); silent {
		return "", nil
	} else if err != nil {
		return "", err
	}
	text = fmt.Sprintf("%.*s", maxApproach, text)
	ad.journal.Emit(journal.Event{Kind: journal.TaskPlanned, Tag: a.tag, Output: text})
	return text, nil
}
