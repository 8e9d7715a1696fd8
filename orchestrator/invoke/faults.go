package invoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/orchestrator/retry"
	"ralph/orchestrator/stop"
)

// Retry repeats call, which runs an agent in a role, until it succeeds. A usage limit moves the work to the fallback, or
// has the next Wait last until it resets, and counts as no retry. A crash is retried only crashRetries times.
func (v *Invoker) Retry(ctx context.Context, tag journal.Tag, role string, crashRetries int, call func() error) error {
	what, retries := v.Backend(tag.Key, role).Name()+" invocation", -1
	return v.opts.Retrier.Do(ctx, tag, what, func() error {
		for retries++; ; {
			err := call()
			fault, _ := errors.AsType[faultError](err)
			_, crashed := errors.AsType[*CrashError](err)
			switch {
			case fault.Kind == gateway.FaultLimit && ctx.Err() == nil:
				v.noteLimit(tag, fault)
			case fault.Kind == gateway.FaultKey:
				return stop.Permanent(err)
			case fault.Kind == gateway.FaultBudget:
				return stop.OverBudget(v.opts.Config.Limits.BudgetUSD)
			case crashed && retries >= crashRetries:
				return cmp.Or(v.opts.Retrier.DiskFull(), retry.Exhausted(what, retries, err))
			default:
				return err
			}
		}
	})
}

// now is the time on the wall clock, by which providers reset their limits. Unlike Go's monotonic clock, it runs on while
// the machine sleeps.
func (v *Invoker) now() time.Time { return v.opts.Journal.Now().Round(0) }

// noteLimit deals with a usage limit: the fallback takes over if it can, and otherwise every worker waits.
func (v *Invoker) noteLimit(tag journal.Tag, fault faultError) {
	now, delay := v.now(), v.opts.Config.Limits.RetryDelay
	until := cmp.Or(fault.ResetAt, now.Add(retry.LongestDelay*delay)).Round(0)
	if earliest := now.Add(max(delay, time.Second)); until.Before(earliest) {
		until = earliest
	}
	e := journal.Event{Kind: journal.UsageLimited, Tag: tag, Message: fault.Message, Until: until}
	v.mu.Lock()
	if fallback := v.opts.Agents.Fallback; fallback != nil && !fault.isFallback {
		v.limitedUntil[fault.agent], e.Kind = until, journal.Notice
		e.Message = fmt.Sprintf("Usage limit: %s\n%s takes over until %s", fault.Message, fallback.Name(), until.Local().Format(time.TimeOnly))
	} else {
		// Whichever agent is back first goes on.
		for _, back := range v.limitedUntil {
			if back.Before(e.Until) && back.After(now) {
				e.Until = back
			}
		}
	}
	v.mu.Unlock()
	v.opts.Journal.Emit(e)
}
