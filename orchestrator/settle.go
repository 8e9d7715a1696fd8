package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/orchestrator/breaker"
)

// settle records how an iteration ended, and what follows for its task and for the breaker. An error ends the run.
func (r *Run) settle(ctx context.Context, res result) (err error) {
	crash, crashed := errors.AsType[*crashError](res.err)
	if err = res.err; crashed && !res.repair {
		return r.settleCrash(res, crash)
	} else if err != nil {
		res.verdict = verdict{outcome: journal.Stopped}
	} else if res.turn.reply.ok() {
		r.crashes.agentWorked()
	}
	landed := !res.landing.Commit.IsZero()
	stalled := !landed && !res.turn.progressed && res.outcome != journal.Raced
	// Otherwise an agent that only ever says "in progress" would keep a task for ever.
	if res.outcome == journal.Continued && stalled {
		res.verdict = rejected("the agent made no progress", "")
	}
	finished := journal.Event{
		Kind: journal.IterationFinished, Tag: res.tag, Title: res.task.Title, Outcome: res.outcome, Message: res.reason, Output: res.output,
		Stalled: stalled, Note: noteOf(res.turn), Seconds: res.took.Seconds(),
	}
	if landed {
		finished.Commit, finished.Digest = res.landing.Commit.String(), res.landing.digest
		// The iteration hook must find the commit on the branch.
		err = r.noteLanding(ctx, res)
	} else {
		finished.Ref = r.refOfWork(ctx, res.assignment)
	}
	r.Journal.Emit(finished)

	var record journal.Record
	r.Journal.View(func(s *journal.State) { record = s.Records[res.tag.Key] })
	stuck := r.stepBreaker(res, record)
	next := journal.Event{Tag: res.tag, Title: res.task.Title, Message: res.reason, Output: res.output, Ref: finished.Ref}
	switch {
	case res.repair:
		return err
	case res.outcome == journal.Landed:
		next.Kind, next.Commit, next.Evidence, next.Unchecked = journal.TaskDone, finished.Commit, res.landing.Evidence, res.landing.unchecked
	case res.outcome == journal.Parked:
		next.Kind, next.Deps = journal.TaskBlocked, res.deps
	case res.outcome != journal.Rejected:
		return err
	case stuck:
		next.Kind, next.Message = journal.TaskFailed, fmt.Sprintf("no progress in %s: %s", english.Count(record.Stalls, "attempt"), res.reason)
	case record.Attempts >= r.Config.Limits.AttemptsPerTask:
		next.Kind, next.Message = journal.TaskFailed, fmt.Sprintf("after %s, %s", english.Count(record.Attempts, "attempt"), res.reason)
	default:
		return err
	}
	r.Journal.Emit(next)
	return err
}

func (r *Run) noteLanding(ctx context.Context, res result) error {
	if res.outcome == journal.Landed {
		r.completed++
	}
	if err := r.Plan.Store.DropWork(r.Plan.Branch.Name, res.workName()); err != nil {
		r.warn(err.Error())
	}
	return r.publishLanding(ctx)
}

// refOfWork is where the user's repository will have a task's unfinished work, if it will.
func (r *Run) refOfWork(ctx context.Context, a assignment) string {
	store := r.Plan.Store
	work, _ := store.Work(r.Plan.Branch.Name, a.workName())
	if work.Hash.IsZero() {
		return ""
	}
	if withheld, _ := store.Withheld(context.WithoutCancel(ctx), work.Commit); withheld {
		message := "The work changes a file that has a git filter, so only ralph's store has it: " + ui.Command(store.ShowCommand(work.Hash)...)
		r.Journal.Emit(journal.Event{Kind: journal.Notice, Tag: a.tag, Message: message})
		return ""
	}
	return repo.WorkRef(r.Plan.Branch.Name, a.workName())
}

// stepBreaker shows an attempt to the breaker, and reports whether its task is stuck.
func (r *Run) stepBreaker(res result, record journal.Record) (stuck bool) {
	counts := res.outcome == journal.Landed || res.outcome == journal.Continued || res.outcome == journal.Rejected
	if !r.Policy.Breaker || !counts {
		return false
	}
	var before journal.Breaker
	r.Journal.View(func(s *journal.State) { before = s.Breaker })
	attempt := breaker.Attempt{Key: res.tag.Key, Started: res.started, Ended: r.Journal.Now()}
	if res.outcome == journal.Rejected {
		attempt.Stalls, attempt.Error = record.Stalls, res.reason+"\n"+res.output
	}
	limits := r.Config.Limits
	after, stuck := breaker.Thresholds{NoProgress: limits.NoProgressThreshold, SameError: limits.SameErrorThreshold, PerTask: limits.AttemptsPerTask}.Step(before, attempt)
	if after != before {
		changed := journal.Event{Kind: journal.BreakerChanged, Breaker: &after}
		if after.State != before.State {
			changed.Message = cmp.Or(after.Reason, "there is progress again")
		}
		r.Journal.Emit(changed)
	}
	return stuck
}

func noteOf(t turn) string {
	if !t.reply.ok() {
		return ""
	}
	return strings.TrimSpace(t.claim.Notes + "\n" + t.claim.Recommendation)
}
