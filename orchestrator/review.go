package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/orchestrator/evidence"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/prompting"
	"ralph/orchestrator/stop"
	"ralph/orchestrator/verify"
	"ralph/policy"
	"ralph/prompts"
)

const (
	// shownDiff is how much of a diff goes into the reviewer's prompt.
	shownDiff   = 200 << 10
	reviewTries = 2
)

// adviser runs the agents that give an answer and change nothing: the reviewer, and the planner of a large task.
type adviser struct {
	journal  *journal.Journal
	store    *repo.Store
	invoker  *invoke.Invoker
	prompts  prompting.Builder
	worktree *worktree.Worktree
	// trusted is the user's own commit.
	trusted repo.Commit
}

// ask shows an agent a tree, with git's HEAD at a commit that has landed.
func (ad adviser) ask(ctx context.Context, head repo.Commit, tree repo.Hash, q invoke.Question) (string, error) {
	view := worktree.View{Head: head.Hash, Tree: tree}
	return ad.invoker.Ask(ctx, invoke.Workspace{Worktree: ad.worktree, Commit: head, View: view, Limits: ad.prompts.Limits(head.Tree)}, q)
}

// review has a fresh agent judge a candidate, unless one has. It leaves undecided work that may land.
func (ad adviser) review(ctx context.Context, c *candidate, report verify.Report) (v verdict, err error) {
	a, doubts := c.assignment, slices.Concat(c.doubts, report.Doubts)
	if c.review != nil && (c.review.decided() || slices.Equal(doubts, c.reviewed)) {
		return *c.review, nil
	} else if len(doubts) > 0 {
		ad.journal.Notice(a.tag, "A reviewer must approve, as %s", strings.Join(doubts, "; "))
	}
	prompt, err := ad.prompts.Review(a.task, a.history, ad.trusted.Tree, report)
	if err != nil {
		return v, err
	}
	// The end of a prompt loop is judged on all its steps.
	from := c.base
	if a.task.UntilSignal && c.finishes {
		from, prompt.Since = ad.trusted, ad.trusted.Hash.String()
	}
	prompt.Doubts, prompt.Unchecked = doubts, c.unchecked
	if prompt.Diff, prompt.Cut, err = ad.store.Patch(ctx, from.Tree, c.work.Tree, shownDiff); err != nil {
		return v, err
	}
	v, err = ad.askForVerdict(ctx, a.tag, c.base, c.work.Tree, c.unchecked, func(answer prompts.Answer) prompts.Prompt {
		prompt.Answer = answer
		return prompt
	})
	if v.decided() && len(doubts) > 0 {
		v.reason = strings.Join(doubts, ", ") + ", and " + v.reason
	}
	if err == nil {
		c.review, c.reviewed = &v, doubts
	}
	return v, err
}

// reviewPages has the reviewer read the pages of which a criterion for the browser expects something in prose.
func (ad adviser) reviewPages(ctx context.Context, visits []verify.Visit, tip repo.Commit) (verdict, error) {
	var pages []prompts.Document
	for _, visit := range visits {
		if visit.Plan.Prose {
			pages = append(pages, prompts.Document{Name: oneLine(visit.Plan.Criterion), Text: visit.Describe()})
		}
	}
	if len(pages) == 0 {
		return verdict{}, nil
	}
	return ad.askForVerdict(ctx, journal.Tag{}, tip, tip.Tree, nil, func(answer prompts.Answer) prompts.Prompt {
		return prompts.Browser{Pages: pages, Answer: answer}
	})
}

// askForVerdict returns an undecided verdict if the reviewer approves.
func (ad adviser) askForVerdict(
	ctx context.Context, tag journal.Tag, head repo.Commit, tree repo.Hash, criteria []string, prompt func(prompts.Answer) prompts.Prompt,
) (verdict, error) {
	tree, err := ad.withTrustedInstructions(tree)
	if err != nil {
		return verdict{}, err
	}
	var answer evidence.Verdict
	_, err = ad.ask(ctx, head, tree, invoke.Question{
		Tag: tag, Role: invoke.RoleReview, Tries: reviewTries, Prompt: prompt,
		Check: func(text string) (err error) {
			answer, err = evidence.ReadVerdict(text, criteria)
			return err
		},
	})
	if silent, ok := errors.AsType[*invoke.UnansweredError](err); ok {
		ad.journal.WarnOnce("A reviewer must write its verdict to the file in $RALPH_OUTPUT. " +
			"If your agent cannot, name another under roles.review, or set verify.review to false")
		return rejected("the reviewer gave no verdict", silent.Reason), nil
	} else if err != nil {
		return verdict{}, stop.Permanent(err)
	}
	reason := fmt.Sprintf("%.8000s", answer.Reason)
	ad.journal.Emit(journal.Event{Kind: journal.Reviewed, Tag: tag, Passed: &answer.Approved, Message: reason})
	if !answer.Approved {
		return rejected("the reviewer rejected it", reason), nil
	}
	return verdict{}, nil
}

// withTrustedInstructions returns tree with everything that could steer an agent as the user's own commit has it.
func (ad adviser) withTrustedInstructions(tree repo.Hash) (repo.Hash, error) {
	diff, err := ad.store.Diff(ad.trusted.Tree, tree)
	if err != nil {
		return tree, err
	}
	// The virtual environment comes first on PATH, where it could stand in for the agent's program.
	paths := []string{".venv"}
	for _, change := range diff {
		if policy.SteersAgents(change.Path, verify.ModeOf(change.New)) {
			paths = append(paths, change.Path)
		}
	}
	tree, _, err = ad.store.Restore(tree, ad.trusted.Tree, paths)
	return tree, err
}
