// Package stop has the errors that end a run, and decide its state and exit code.
package stop

import (
	"context"
	"errors"
	"fmt"
	"time"

	"ralph/internal/journal"
)

// Error is a reason for a run to end. It is never retried. Cancel a run's context with one to say why.
type Error struct {
	State journal.RunState
	// Err says what happened and, where there is one, the remedy.
	Err error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Errorf makes an Error.
func Errorf(state journal.RunState, format string, args ...any) error {
	return &Error{state, fmt.Errorf(format, args...)}
}

// Is reports whether err ends a run.
func Is(err error) bool {
	_, found := errors.AsType[*Error](err)
	return found
}

// Permanent marks an error as one that trying again cannot mend. It returns nil for nil.
func Permanent(err error) error {
	if err == nil || Is(err) {
		return err
	}
	return &Error{journal.Errored, err}
}

// StateOf is the state of a run that ended with err.
func StateOf(err error) journal.RunState {
	if stop, found := errors.AsType[*Error](err); found {
		return stop.State
	}
	return journal.Errored
}

// After ends a context once limits.max_duration has passed since the work began.
func After(ctx context.Context, began time.Time, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithDeadlineCause(ctx, began.Add(limit), Errorf(journal.AtLimit, "Reached the maximum duration of %s", limit))
}

// OverBudget is the error of a run that has spent limits.budget_usd.
func OverBudget(usd float64) error {
	return Errorf(journal.AtLimit, "Reached the budget of $%.2f", usd)
}

// BreakerOpen is the error of a run whose circuit breaker is open.
func BreakerOpen(breaker journal.Breaker) error {
	return Errorf(journal.Errored,
		"The circuit breaker is OPEN: %s. See `ralph status`, mend the cause, and run again with --reset-circuit", breaker.Reason)
}

// Sleep waits for some time, or until ctx ends. It returns why ctx has ended, if it has.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// WithGrace returns a context that ends a minute after ctx does, for saving work and cleaning up once a run is told to stop.
func WithGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	unregister := context.AfterFunc(ctx, func() {
		_ = Sleep(later, time.Minute)
		cancel(context.Cause(ctx))
	})
	return later, func() { unregister(); cancel(nil) }
}
