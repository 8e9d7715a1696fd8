package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/prompts"
)

const maxApproach = 16_000

var largeSizes = []string{"standard", "medium", "moderate", "large", "xlarge", "x-large", "huge", "epic", "high", "complex", "m", "l", "xl", "xxl"}

// needsPlan reports whether a task's complexity or size is STANDARD or above. As a number, that is 5 or more.
func needsPlan(task tasks.Task) bool {
	return slices.ContainsFunc(task.Extra, func(field tasks.Field) bool {
		name, value := strings.ToLower(field.Name), strings.ToLower(strings.Trim(field.Value, `" `))
		number, _ := strconv.ParseFloat(value, 64)
		return (name == "complexity" || name == "size") && (number >= 5 || slices.Contains(largeSizes, value))
	})
}

// approach returns the plan for a large task, and has one made if there is none yet. A task can go ahead without.
func (w *worker) approach(ctx context.Context, a assignment) (string, error) {
	if !needsPlan(a.task) || a.record.Approach != "" || a.record.Turns > 0 {
		return a.record.Approach, nil
	}
	tip := w.queue.head()
	instructions, documents, err := w.brief(a.task, tip.Tree, rolePlan)
	if err != nil {
		return "", err
	}
	plan, err := w.Consult(ctx, Question{
		Tag: a.tag, Role: rolePlan, Tries: 1, Worktree: w.scratch(), Commit: tip, Check: func(string) error { return nil },
		Prompt: func(answer prompts.Answer) prompts.Prompt {
			return prompts.Approach{Project: w.project(), Task: a.task, Instructions: instructions, Documents: documents, Answer: answer}
		},
	})
	if _, silent := errors.AsType[*UnansweredError](err); silent {
		return "", nil
	} else if err != nil {
		return "", err
	}
	plan = fmt.Sprintf("%.*s", maxApproach, plan)
	w.Journal.Emit(journal.Event{Kind: journal.TaskPlanned, Tag: a.tag, Output: plan})
	return plan, nil
}
