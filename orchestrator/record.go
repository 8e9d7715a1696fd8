package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/config"
	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/orchestrator/breaker"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/mergequeue"
	"ralph/orchestrator/publish"
	"ralph/orchestrator/work"
)

// recorder writes down how iterations end, and what follows for their tasks and for the circuit breaker.
type recorder struct {
	limits    config.Limits
	breakerOn bool
	journal   *journal.Journal
	keeper    *work.Keeper
	queue     *mergequeue.Queue
	publisher *publish.Publisher

	crashes crashes
	// completed counts the tasks that this run has finished.
	completed int
}

// record takes in the result of an iteration. An error ends the run.
func (r *recorder) record(ctx context.Context, res result) error {
	a, v, err := res.assignment, res.verdict, res.err
	if _, crashed := errors.AsType[*invoke.CrashError](err); crashed && !a.repair {
		return r.recordCrash(res)
	} else if err != nil {
		v = verdict{outcome: journal.Stopped}
	} else if res.turn.reply.OK() {
		r.crashes.agentWorked()
	}
	landed := !res.landing.commit.IsZero()
	stalled := !landed && !res.turn.progressed && v.outcome != journal.Raced
	// Otherwise an agent that only ever says "in progress" would keep a task for ever.
	if v.outcome == journal.Continued && stalled {
		v = rejected("the agent made no progress", "")
	}
	finished := journal.Event{
		Kind: journal.IterationFinished, Tag: a.tag, Title: a.task.Title, Outcome: v.outcome, Message: v.reason, Output: v.output,
		Stalled: stalled, Seconds: res.took.Seconds(),
	}
	if reply := res.turn.reply; reply.OK() {
		finished.Note = strings.TrimSpace(reply.Claim.Notes + "\n" + reply.Claim.Recommendation)
	}
	if landed {
		finished.Commit = res.landing.commit.String()
		if err := r.keeper.Forget(a.task); err != nil {
			r.journal.WarnOnce("%s", err)
		}
		err = r.publisher.UpTo(ctx, r.queue.Tip().Hash) // The iteration hook must find the commit on the branch.
	} else {
		finished.Ref = r.keeper.Ref(ctx, a.tag, a.task)
	}
	r.journal.Emit(finished)
	r.recordTask(a, v, res.landing, finished)
	return err
}

// recordTask records that a task is done, blocked or failed, if its iteration has made it so.
func (r *recorder) recordTask(a assignment, v verdict, l landing, finished journal.Event) {
	var record journal.Record
	r.journal.View(func(s *journal.State) { record = s.Records[a.tag.Key] })
	e := journal.Event{Tag: a.tag, Title: a.task.Title, Message: v.reason, Output: v.output, Ref: finished.Ref}
	switch stuck := r.stepBreaker(a, v, record); {
	case a.repair:
		return
	case v.outcome == journal.Landed:
		r.completed++
		e.Kind, e.Commit, e.Evidence, e.Unchecked, e.Proof = journal.TaskDone, finished.Commit, l.evidence, l.unchecked, l.proof
	case v.outcome == journal.Parked:
		e.Kind, e.Deps = journal.TaskBlocked, v.deps
	case v.outcome != journal.Rejected:
		return
	case stuck:
		e.Kind, e.Message = journal.TaskFailed, fmt.Sprintf("no progress in %s: %s", english.Count(record.Stalls, "attempt"), v.reason)
	case record.Attempts >= r.limits.AttemptsPerTask:
		e.Kind, e.Message = journal.TaskFailed, fmt.Sprintf("after %s, %s", english.Count(record.Attempts, "attempt"), v.reason)
	default:
		return
	}
	r.journal.Emit(e)
}

// recordCrash is record for an iteration in which the agent crashed.
func (r *recorder) recordCrash(res result) error {
	a := res.assignment
	e := journal.Event{Kind: journal.IterationFinished, Tag: a.tag, Title: a.task.Title, Outcome: journal.Stopped, Seconds: res.took.Seconds()}
	r.journal.Emit(e)
	switch r.crashes.record(a.tag.Key, a.crashRetries) {
	case blameAgent:
		return res.err
	case blameTask:
		reason := "the agent crashes on this task, and works on others: " + res.err.Error()
		r.journal.Emit(journal.Event{Kind: journal.TaskFailed, Tag: a.tag, Title: a.task.Title, Message: reason})
	case blameUnknown:
		r.journal.Notice(a.tag, "The agent crashes on task %s. Another task goes first, to see whether it works at all", a.task.ID)
	}
	return nil
}

// stepBreaker shows an attempt to the breaker, and reports whether its task is stuck.
func (r *recorder) stepBreaker(a assignment, v verdict, record journal.Record) (stuck bool) {
	if !r.breakerOn || !slices.Contains([]journal.Outcome{journal.Landed, journal.Continued, journal.Rejected}, v.outcome) {
		return false
	}
	var before journal.Breaker
	r.journal.View(func(s *journal.State) { before = s.Breaker })
	attempt := breaker.Attempt{Key: a.tag.Key, Started: a.started, Ended: r.journal.Now()}
	if v.outcome == journal.Rejected {
		attempt.Stalls, attempt.Error = record.Stalls, v.reason+"\n"+v.output
	}
	thresholds := breaker.Thresholds{
		NoProgress: r.limits.NoProgressThreshold, SameError: r.limits.SameErrorThreshold, PerTask: r.limits.AttemptsPerTask,
	}
	after, stuck := thresholds.Step(before, attempt)
	if after != before {
		changed := journal.Event{Kind: journal.BreakerChanged, Breaker: &after}
		if after.State != before.State {
			changed.Message = cmp.Or(after.Reason, "there is progress again")
		}
		r.journal.Emit(changed)
	}
	return stuck
}
