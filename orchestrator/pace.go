package orchestrator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"ralph/internal/english"
	"ralph/internal/journal"
)

// countdown is how often a wait looks at the clock, and says how long is left.
const countdown = time.Minute

// pace waits until an agent may start, and records that one does. Limits reset
// by the wall clock, which goes on while the machine sleeps.
func (c *Crew) pace(ctx context.Context, tag journal.Tag, role string) error {
	c.pacing.Lock()
	defer c.pacing.Unlock()
	perHour := c.Config.Limits.CallsPerHour
	if !c.Policy.Breaker {
		perHour = 0
	}
	for {
		var until time.Time
		var cause string
		now := c.Journal.Now().Round(0)
		c.Journal.View(func(s *journal.State) { until, cause = nextCall(s.Memory, perHour, now) })
		left := until.Sub(now)
		if left <= 0 {
			break
		} else if left > time.Until(c.deadline) {
			return stopf(journal.AtLimit, "Reached %s, which resets at %s, after the run's maximum duration", cause, until.Local().Format("2006-01-02 15:04:05 MST"))
		}
		c.Journal.Emit(journal.Event{Kind: journal.Waiting, Until: until, Message: cause})
		if err := sleep(ctx, min(left, countdown)); err != nil {
			return err
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	c.Journal.Emit(journal.Event{Kind: journal.AgentStarted, Tag: tag, Name: c.agentFor(role).Name(), Role: role})
	return nil
}

// nextCall returns the earliest time for the next agent to start, and the limit that sets it. A perHour of 0 is none.
func nextCall(memory journal.Memory, perHour int, now time.Time) (until time.Time, cause string) {
	// Calls from a clock that was far ahead, and has been set right, must not hold up every run until then.
	calls := slices.DeleteFunc(slices.Clone(memory.Calls), func(call time.Time) bool { return call.Sub(now).Abs() > time.Hour })
	if perHour > 0 && len(calls) >= perHour {
		until, cause = calls[len(calls)-perHour].Add(time.Hour), fmt.Sprintf("the limit of %s an hour (--calls)", english.Count(perHour, "call"))
	}
	if memory.LimitUntil.After(until) {
		return memory.LimitUntil, "the provider's usage limit"
	}
	return until, cause
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
