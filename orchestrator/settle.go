package orchestrator

import (
	"cmp"
	"fmt"
	"strings"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/orchestrator/breaker"
)

// settle records how an iteration ended, and what follows for its task and for the breaker.
func (r *Run) settle(res result) {
	if res.err != nil {
		res.verdict = verdict{outcome: journal.Stopped}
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
		r.noteLanding(res)
	} else if work, _ := r.Plan.Store.Work(r.Plan.Branch.Name, res.workName()); !work.Hash.IsZero() {
		finished.Ref = repo.WorkRef(r.Plan.Branch.Name, res.workName())
	}
	r.Journal.Emit(finished)

	var record journal.Record
	r.Journal.View(func(s *journal.State) { record = s.Records[res.tag.Key] })
	stuck := r.stepBreaker(res, record)
	next := journal.Event{Tag: res.tag, Title: res.task.Title, Message: res.reason, Output: res.output, Ref: finished.Ref}
	switch {
	case res.repair:
		return
	case res.outcome == journal.Landed:
		next.Kind, next.Commit, next.Evidence, next.Unchecked = journal.TaskDone, finished.Commit, res.landing.Evidence, res.landing.unchecked
	case res.outcome == journal.Parked:
		next.Kind, next.Deps = journal.TaskBlocked, res.deps
	case res.outcome != journal.Rejected:
		return
	case stuck:
		next.Kind, next.Message = journal.TaskFailed, fmt.Sprintf("no progress in %d attempts: %s", record.Stalls, res.reason)
	case record.Attempts >= r.Config.Limits.AttemptsPerTask:
		next.Kind, next.Message = journal.TaskFailed, fmt.Sprintf("after %d attempts, %s", record.Attempts, res.reason)
	default:
		return
	}
	r.Journal.Emit(next)
}

func (r *Run) noteLanding(res result) {
	if res.outcome == journal.Landed {
		r.mu.Lock()
		r.Plan.Branch.Landed[res.tag.Key] = res.landing.Landing
		r.mu.Unlock()
		r.completed++
	}
	if err := r.Plan.Store.DropWork(r.Plan.Branch.Name, res.workName()); err != nil {
		r.warn(err.Error())
	}
	r.queue.settle(res.landing.Commit)
	r.unrelayed = true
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
