package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/worktree"
	"ralph/orchestrator/evidence"
	"ralph/policy"
	"ralph/prompts"
)

const (
	// shownDiff is how much of a diff goes into the reviewer's prompt.
	shownDiff   = 200 << 10
	reviewTries = 2
)

// review has a fresh agent judge a candidate, where one is wanted or required. It leaves undecided work that may land.
func (w *worker) review(ctx context.Context, c *candidate, f findings) (verdict, error) {
	if c.review == nil && (len(c.doubts) > 0 || config.On(w.Config.Verify.Review)) {
		v, err := w.askReviewer(ctx, c, f)
		if err != nil {
			return v, err
		}
		c.review = &v
	}
	return *cmp.Or(c.review, &verdict{}), nil
}

func (w *worker) askReviewer(ctx context.Context, c *candidate, f findings) (v verdict, err error) {
	if len(c.doubts) > 0 {
		w.Journal.Emit(journal.Event{Kind: journal.Notice, Tag: c.tag, Message: "A reviewer must approve, as " + strings.Join(c.doubts, "; ")})
	}
	prompt := prompts.Review{Project: w.project(), Task: c.task, Doubts: c.doubts, Unchecked: c.unchecked, Checks: f.outputs}
	if c.why != "" {
		prompt.Task.Extra = append(slices.Clip(c.task.Extra), tasks.Field{Name: "the user reopened it, saying", Value: c.why})
	}
	if prompt.Diff, prompt.Cut, err = w.Plan.Store.Patch(ctx, c.base.Tree, c.work.Tree, shownDiff); err != nil {
		return v, err
	}
	if prompt.Instructions, prompt.Documents, err = w.brief(c.task, w.base.Tree, roleReview); err != nil {
		return v, err
	}
	v, err = w.askForVerdict(ctx, c.tag, c.base, c.work.Tree, func(answer prompts.Answer) prompts.Prompt {
		prompt.Answer = answer
		return prompt
	})
	if v.decided() && len(c.doubts) > 0 {
		v.reason = strings.Join(c.doubts, ", ") + ", and " + v.reason
	}
	return v, err
}

// askForVerdict shows the reviewer a tree, with git's HEAD at a landed commit. The verdict is undecided if it approves.
func (w *worker) askForVerdict(ctx context.Context, tag journal.Tag, head repo.Commit, tree repo.Hash, prompt func(prompts.Answer) prompts.Prompt) (verdict, error) {
	tree, err := w.withOwnInstructions(tree)
	if err != nil {
		return verdict{}, err
	}
	var answer evidence.Verdict
	_, err = w.Consult(ctx, Question{
		Tag: tag, Role: roleReview, Tries: reviewTries, Worktree: w.scratch(), Commit: head, View: worktree.View{Head: head.Hash, Tree: tree},
		Prompt: prompt,
		Check: func(text string) (err error) {
			answer, err = evidence.ReadVerdict(text)
			return err
		},
	})
	if silent, ok := errors.AsType[*UnansweredError](err); ok {
		return rejected("the reviewer gave no verdict", silent.Reason), nil
	} else if err != nil {
		return verdict{}, giveUp(err)
	}
	reason := fmt.Sprintf("%.8000s", answer.Reason)
	w.Journal.Emit(journal.Event{Kind: journal.Reviewed, Tag: tag, Passed: &answer.Approved, Message: reason})
	if !answer.Approved {
		return rejected("the reviewer rejected it", reason), nil
	}
	return verdict{}, nil
}

// scratch is the worktree of the agents whose changes are thrown away.
func (w *worker) scratch() *worktree.Worktree {
	return w.Pool.Worktree("scratch-" + strconv.Itoa(w.number))
}

// withOwnInstructions returns tree with everything that could steer an agent as the user's own commit has it.
func (r *Run) withOwnInstructions(tree repo.Hash) (repo.Hash, error) {
	diff, err := r.Plan.Store.Diff(r.base.Tree, tree)
	if err != nil {
		return tree, err
	}
	// The virtual environment comes first on PATH, where it could stand in for the agent's program.
	paths := []string{".venv"}
	for _, change := range diff {
		if policy.SteersAgents(change.Path, modeOf(change.New)) {
			paths = append(paths, change.Path)
		}
	}
	tree, _, err = r.Plan.Store.Restore(tree, r.base.Tree, paths)
	return tree, err
}
