package orchestrator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/worktree"
	"ralph/prompts"
	"ralph/sandbox/guest"
)

// maxAnswer is the size in bytes of the largest file that a role may hand back.
const maxAnswer = 1 << 20

// Question asks an agent for a file, and not for a change. Whatever it does to its worktree is thrown away.
type Question struct {
	Tag  journal.Tag
	Role string
	// Worktree is set up for Commit. View is what the agent sees there, if that is something else.
	Worktree *worktree.Worktree
	Commit   repo.Commit
	View     worktree.View
	// Prompt words the question, given where the answer goes and what was wrong with the last.
	Prompt func(prompts.Answer) prompts.Prompt
	// Check returns what is wrong with an answer, in words for the agent.
	Check func(answer string) error
	Tries int
	// Instructions are the repository's, and Blind is set for an agent that does not see that.
	Instructions []prompts.Document
	Blind        bool
	// Search lets the provider search the web at any level. Give such an agent nothing that it must not leak.
	Search bool
}

// UnansweredError reports that no try gave an answer that passed the check.
type UnansweredError struct {
	Role   string
	Tries  int
	Reason string
}

func (e *UnansweredError) Error() string {
	return fmt.Sprintf("the %s agent gave no valid answer in %s: %s", e.Role, english.Count(e.Tries, "try"), e.Reason)
}

// Repeat calls try until it gives an answer that passes the check. try gets the last answer that
// did not, and returns a fault if it has no answer worth checking. refused is told of each fault.
func (q Question) Repeat(try func(attempt int, last prompts.Answer) (answer string, fault, err error), refused func(fault error)) (string, error) {
	var last prompts.Answer
	for attempt := 1; attempt <= q.Tries; attempt++ {
		answer, fault, err := try(attempt, last)
		if err != nil {
			return "", err
		} else if fault == nil {
			fault = q.Check(answer)
		}
		if fault == nil {
			return answer, nil
		}
		last.Previous, last.Failure.Reason = answer, fault.Error()
		refused(fault)
	}
	return "", &UnansweredError{q.Role, q.Tries, last.Failure.Reason}
}

// Consult asks an agent, each time in a fresh container, until an answer passes the check.
func (c *Crew) Consult(ctx context.Context, q Question) (string, error) {
	return q.Repeat(func(attempt int, last prompts.Answer) (answer string, fault, err error) {
		// Nothing that ran before the agent can know the name, and so answer in its place.
		last.Output = guest.Temp + "/answer-" + strings.ToLower(rand.Text()[:10])
		if last.Instructions = q.Instructions; !q.Blind {
			last.Limits = c.limits(q.Commit.Tree)
		}
		request := call{tag: q.Tag, role: q.Role, attempt: attempt, search: q.Search, output: last.Output}
		if request.prompt, err = c.Prompts.Render(q.Prompt(last)); err != nil {
			return "", nil, err
		}
		err = c.persist(ctx, q.Tag, c.agentFor(q.Role).Name()+" invocation", func() (err error) {
			answer, fault, err = c.consultOnce(ctx, q, request)
			return err
		})
		return answer, fault, err
	}, func(fault error) {
		c.Journal.Emit(journal.Event{Kind: journal.Notice, Tag: q.Tag, Message: fmt.Sprintf("The %s agent's answer was not accepted: %s", q.Role, fault)})
	})
}

func (c *Crew) consultOnce(ctx context.Context, q Question, request call) (answer string, fault, err error) {
	if err := c.pace(ctx, q.Tag, q.Role); err != nil {
		return "", nil, err
	}
	trial, err := q.Worktree.Begin(ctx, q.Commit, q.Tag)
	if err != nil {
		return "", nil, err
	}
	defer func() {
		ending, cancel := outliving(ctx, rescueTimeout)
		defer cancel()
		err = cmp.Or(err, trial.Rollback(ending))
	}()
	if err := trial.Show(ctx, cmp.Or(q.View, worktree.ViewOf(q.Commit))); err != nil {
		return "", nil, err
	}
	reply, err := c.ask(ctx, trial.Container, request)
	if err == nil && trial.Usable() {
		answer, err = trial.ReadFile(ctx, request.output, maxAnswer)
	}
	if refused, ok := errors.AsType[*repo.RejectedError](err); ok {
		return "", refused, nil
	} else if err != nil {
		return "", nil, err
	}
	// A whole answer stands, whatever became of a later request.
	if err := cmp.Or(reply.providerFault(), reply.crash(answer != "")); err != nil && (answer == "" || !reply.ok()) {
		return "", nil, err
	}
	switch {
	case !reply.ok():
		return answer, errors.New("the agent " + reply.failure()), nil
	case strings.TrimSpace(answer) == "":
		return "", errors.New("it wrote nothing to the file that it was given"), nil
	}
	return answer, nil, nil
}
