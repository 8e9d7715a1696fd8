package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator/evidence"
	"ralph/prompts"
)

// The roles that agents have in a run, as RALPH_ROLE and the configuration name them.
const (
	rolePlan      = "plan"
	roleImplement = "implement"
	roleTest      = "test"
	roleReview    = "review"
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
		Prompt: func(output, _ string, _ prompts.Failure) prompts.Prompt {
			return prompts.Approach{Project: w.project(), Task: a.task, Instructions: instructions, Documents: documents, Output: output}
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

// addTests has a second agent write tests for a turn's work, where that is turned on. It returns the turn with them.
func (w *worker) addTests(ctx context.Context, a assignment, t turn) (turn, verdict, error) {
	if !config.On(w.Config.Verify.Tests) || t.work.Tree == t.base.Tree {
		return t, verdict{}, nil
	}
	tested, err := w.takeTurns(ctx, a, roleTest, func() (startingPoint, prompts.Prompt, error) {
		instructions, _, err := w.brief(a.task, t.base.Tree, roleTest)
		prompt := prompts.Test{Project: w.project(), Task: a.task, Instructions: instructions, Gates: w.gatesFor(t.base.Tree, t.work.Tree), Services: w.services()}
		return startingPoint{base: t.base, tree: t.work.Tree}, prompt, err
	})
	switch {
	case err != nil:
		return t, verdict{}, err
	case tested.unusable != "":
		return t, rejected("the tests could not be kept: "+tested.unusable, ""), nil
	case !tested.reply.ok():
		return t, rejected("the test agent "+tested.reply.failure(), tested.reply.tail), nil
	}
	t.work = tested.work
	return t, verdict{}, nil
}

// onlyTests undoes the changes from one tree to another that are not to test files, and names what it undid.
func (r *Run) onlyTests(tree, from repo.Hash) (repo.Hash, []string, error) {
	diff, err := r.Plan.Store.Diff(from, tree)
	if err != nil {
		return tree, nil, err
	}
	var others []string
	for _, change := range diff {
		if !evidence.IsTest(change.Path) {
			others = append(others, change.Path)
		}
	}
	return r.Plan.Store.Restore(tree, from, others)
}

// matches reports whether a glob matches a word of a task, or the last part of a path in it. Case is ignored.
func matches(pattern string, task tasks.Task) bool {
	texts := append([]string{task.Title, task.Description, task.Spec}, task.Criteria...)
	for _, field := range task.Extra {
		texts = append(texts, field.Value)
	}
	text, pattern := strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(pattern)
	if strings.Contains(pattern, " ") {
		return strings.Contains(text, pattern)
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n`'\"()[]{},;:!?", r) }) {
		word = strings.TrimRight(word, ".")
		if doublestar.MatchUnvalidated(pattern, word) || doublestar.MatchUnvalidated(pattern, path.Base(word)) {
			return true
		}
	}
	return false
}
