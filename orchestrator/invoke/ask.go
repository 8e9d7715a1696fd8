package invoke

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
	"ralph/orchestrator/retry"
	"ralph/orchestrator/stop"
	"ralph/prompts"
	"ralph/sandbox/guest"
)

// maxAnswer is the size in bytes of the largest file that an agent may hand back.
const maxAnswer = 1 << 20

// Question asks an agent for a file, and not for a change. Whatever it does to its worktree is thrown away.
type Question struct {
	Tag  journal.Tag
	Role string
	// Prompt words the question, given where the answer goes and what was wrong with the last one.
	Prompt func(prompts.Answer) prompts.Prompt
	// Check returns what is wrong with an answer, in words for the agent. With nil, any answer will do.
	Check func(answer string) error
	Tries int
	// Search lets the provider search the web at any safety level. Give such an agent nothing that it must not leak.
	Search bool
}

// Workspace is where an agent answers a Question.
type Workspace struct {
	// Worktree is set up for Commit. View is what the agent sees there, if that is something else.
	Worktree *worktree.Worktree
	Commit   repo.Commit
	View     worktree.View
	// Instructions and Limits describe the repository, for the prompts that have a place for them.
	Instructions []prompts.Document
	Limits       prompts.Limits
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

// Repeat calls try until it gives an answer that passes the check. try gets the last answer that did not, and returns
// invalid if it has no answer worth checking. refused is told why each answer was not accepted.
func (q Question) Repeat(
	try func(attempt int, last prompts.Answer) (answer string, invalid, err error), refused func(why error),
) (string, error) {
	var last prompts.Answer
	for attempt := 1; attempt <= q.Tries; attempt++ {
		answer, invalid, err := try(attempt, last)
		if err != nil {
			return "", err
		} else if invalid == nil && q.Check != nil {
			invalid = q.Check(answer)
		}
		if invalid == nil {
			return answer, nil
		}
		last.Previous, last.Failure.Reason = answer, invalid.Error()
		refused(invalid)
	}
	return "", &UnansweredError{q.Role, q.Tries, last.Failure.Reason}
}

// Ask puts a question to an agent, each time in a fresh container, until an answer passes the check.
func (v *Invoker) Ask(ctx context.Context, where Workspace, q Question) (string, error) {
	return q.Repeat(func(attempt int, last prompts.Answer) (answer string, invalid, err error) {
		// The name is random so that no code which ran in the worktree earlier can have left an answer under it.
		last.Output = guest.Temp + "/answer-" + strings.ToLower(rand.Text()[:10])
		last.Instructions, last.Limits = where.Instructions, where.Limits
		request := Request{Tag: q.Tag, Role: q.Role, Attempt: attempt, search: q.Search, output: last.Output}
		if request.Prompt, err = v.Render(q.Prompt(last)); err != nil {
			return "", nil, err
		}
		err = v.Retry(ctx, q.Tag, q.Role, retry.Max, func() (err error) {
			answer, invalid, err = v.askOnce(ctx, where, request)
			return err
		})
		return answer, invalid, err
	}, func(why error) {
		v.opts.Journal.Notice(q.Tag, "The %s agent's answer was not accepted: %s", q.Role, why)
	})
}

func (v *Invoker) askOnce(ctx context.Context, where Workspace, request Request) (answer string, invalid, err error) {
	if err := v.Wait(ctx, request.Tag, request.Role); err != nil {
		return "", nil, err
	}
	tx, err := where.Worktree.Begin(ctx, where.Commit, request.Tag)
	if err != nil {
		return "", nil, err
	}
	defer func() {
		ctx, cancel := stop.WithGrace(ctx)
		defer cancel()
		err = cmp.Or(err, tx.Rollback(ctx))
	}()
	if err := tx.Show(ctx, cmp.Or(where.View, worktree.ViewOf(where.Commit))); err != nil {
		return "", nil, err
	}
	reply, err := v.Call(ctx, tx.Container, request)
	if err == nil && tx.Usable() {
		answer, err = tx.ReadFile(ctx, request.output, maxAnswer)
	}
	tooLarge, isTooLarge := errors.AsType[*repo.RejectedError](err)
	switch answered := strings.TrimSpace(answer) != ""; {
	case isTooLarge:
		return "", tooLarge, nil
	case err != nil:
		return "", nil, err
	case answered && reply.OK():
		return answer, nil, nil // It stands, whatever became of a later request to the provider.
	case reply.Err(answered) != nil:
		return "", nil, reply.Err(answered)
	case !reply.OK():
		return answer, errors.New("the agent " + reply.Failure), nil
	}
	return "", errors.New("it wrote nothing to the file that it was given"), nil
}
