package invoke

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/orchestrator/stop"
)

// countdown is how often a wait looks at the clock, and says how long is left.
const countdown = time.Minute

// Wait returns once the hourly limit and the provider's usage limit let an agent start, and records that one does.
// It does not wait for a reset that comes after ctx's deadline.
func (v *Invoker) Wait(ctx context.Context, tag journal.Tag, role string) error {
	v.waiting.Lock()
	defer v.waiting.Unlock()
	j, perHour := v.opts.Journal, v.opts.Config.Limits.CallsPerHour
	if !v.opts.Policy.Breaker {
		perHour = 0
	}
	for {
		var until time.Time
		var cause string
		now := v.now()
		j.View(func(s *journal.State) { until, cause = nextCall(s.Memory, perHour, now) })
		left := until.Sub(now)
		if left <= 0 {
			break
		} else if deadline, set := ctx.Deadline(); set && left > time.Until(deadline) {
			return stop.Errorf(journal.AtLimit, "Reached %s, which resets at %s, after the run's maximum duration",
				cause, until.Local().Format("2006-01-02 15:04:05 MST"))
		}
		j.Emit(journal.Event{Kind: journal.Waiting, Until: until, Message: cause})
		if err := stop.Sleep(ctx, min(left, countdown)); err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	chosen, err := v.pick(tag.Key, role)
	if err != nil {
		return err
	} else if chosen.escalated {
		j.Notice(tag, "An attempt at task %s was rejected, so agent.escalate has it now", tag.Task)
	}
	j.Emit(journal.Event{Kind: journal.AgentStarted, Tag: tag, Name: chosen.backend.Name(), Role: role})
	return nil
}

// CheckBudget returns an error once the run has spent its budget.
func (v *Invoker) CheckBudget() error {
	if v.opts.Gateway.OverBudget() {
		return stop.OverBudget(v.opts.Config.Limits.BudgetUSD)
	}
	return nil
}

// nextCall returns the earliest time for the next agent to start, and the limit that sets it. A perHour of 0 is none.
func nextCall(memory journal.Memory, perHour int, now time.Time) (until time.Time, cause string) {
	// Calls from a clock that was far ahead, and has been set right, must not hold up every run until then.
	calls := slices.DeleteFunc(slices.Clone(memory.Calls), func(call time.Time) bool { return call.Sub(now).Abs() > time.Hour })
	if perHour > 0 && len(calls) >= perHour {
		until = calls[len(calls)-perHour].Add(time.Hour)
		cause = fmt.Sprintf("the limit of %s an hour (--calls)", english.Count(perHour, "call"))
	}
	if memory.LimitUntil.After(until) {
		return memory.LimitUntil, "the provider's usage limit"
	}
	return until, cause
}
