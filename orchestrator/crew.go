package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/gateway"
	"ralph/internal/journal"
	"ralph/internal/worktree"
	"ralph/policy"
	"ralph/prompts"
	"ralph/sandbox/guest"
)

const (
	maxRetries = 10
	// longestDelay caps the backoff, as a multiple of limits.retry_delay. It is
	// also the wait for a usage limit whose end is unknown.
	longestDelay = 300
	// lowDisk is the free space below which a failure is put down to the disk.
	lowDisk = 16 << 20
)

// Crew is the agents, and the sandboxes and limits that they all share.
type Crew struct {
	Config  *config.Config
	Policy  policy.Policy
	Journal *journal.Journal
	Prompts *prompts.Set
	// The rest is nil for a run that has no task to work on.
	Pool    *worktree.Pool
	Gateway *gateway.Gateway
	// Agent plays every role that Roles does not name.
	Agent agent.Backend
	Roles map[string]agent.Backend
	// Fallback, if set, stands in for an agent whose provider is at its usage limit.
	Fallback agent.Backend

	deadline time.Time
	// pacing is held by the one worker that waits for its turn to call the model.
	pacing sync.Mutex

	restMu sync.Mutex
	// resting has the end of the usage limit of each agent that Fallback stands in for, by its name.
	resting map[string]time.Time
}

// WithDeadline ends ctx when limits.max_duration has passed since it was first called.
func (c *Crew) WithDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := c.Config.Limits.MaxDuration
	if c.deadline.IsZero() {
		c.deadline = time.Now().Add(limit)
	}
	return context.WithDeadlineCause(ctx, c.deadline, stopf(journal.AtLimit, "Reached the maximum duration of %s", limit))
}

func (c *Crew) overBudget() error {
	return stopf(journal.AtLimit, "Reached the budget of $%.2f", c.Config.Limits.BudgetUSD)
}

// faultError is a failure of the provider.
type faultError struct {
	gateway.Fault
	agent   string
	standIn bool
}

func (e faultError) Error() string { return e.Message }

// crash returns the error of an agent that failed by itself before it had done any work, if it did.
func (r reply) crash(worked bool) error {
	if r.ok() || worked || r.Killed != "" {
		return nil
	}
	return &crashError{message: fmt.Sprintf("it %s and changed nothing. %s", r.failure(), r.tail)}
}

// providerFault returns the error of an agent whose last request failed through no fault of its own, if that did.
func (r reply) providerFault() error {
	if r.fault == nil {
		return nil
	}
	fault := faultError{*r.fault, r.agent, r.standIn}
	if r.Killed != "" && fault.Kind == gateway.FaultPassing {
		fault.Message += ", and the agent " + r.Killed
	}
	return fault
}

// persist calls try until it succeeds. It waits out usage limits, and retries
// ten times after any other error that trying again might get past.
func (c *Crew) persist(ctx context.Context, tag journal.Tag, what string, try func() error) error {
	return c.persistUpTo(ctx, tag, what, maxRetries, try)
}

// persistUpTo is persist with a limit of its own for crashes of the agent.
func (c *Crew) persistUpTo(ctx context.Context, tag journal.Tag, what string, crashRetries int, try func() error) error {
	unit := c.Config.Limits.RetryDelay
	for retries := 0; ; {
		err := try()
		if err == nil {
			return nil
		} else if final := c.final(ctx, err); final != nil {
			return final
		}
		if fault, _ := errors.AsType[faultError](err); fault.Kind == gateway.FaultLimit {
			now := c.Journal.Now()
			c.limited(tag, fault, latest(cmp.Or(fault.ResetAt, now.Add(longestDelay*unit)), now.Add(max(unit, time.Second))))
			continue
		}
		if _, crashed := errors.AsType[*crashError](err); crashed && retries >= crashRetries {
			return &crashError{fmt.Sprintf("%s failed after %d retries: %s", what, retries, err), true}
		} else if retries++; retries > maxRetries {
			return fmt.Errorf("%s failed after %d retries: %w", what, maxRetries, err)
		}
		delay := unit * time.Duration(min(1<<(retries-1), longestDelay))
		delay += rand.N(delay/4 + 1) // Workers that failed together should not return together.
		c.Journal.Emit(journal.Event{Kind: journal.Retrying, Tag: tag, Attempt: retries, Seconds: delay.Seconds(), Message: err.Error()})
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// final returns the error with which to give up, or nil if err is worth another try.
func (c *Crew) final(ctx context.Context, err error) error {
	_, stop := errors.AsType[*Stop](err)
	_, fatal := errors.AsType[guest.UnfitError](err)
	if crash, crashed := errors.AsType[*crashError](err); crashed {
		fatal = crash.final
	}
	switch fault, _ := errors.AsType[faultError](err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case stop || fatal || fault.Kind == gateway.FaultKey:
		return err
	case fault.Kind == gateway.FaultBudget:
		return c.overBudget()
	}
	return c.diskFull()
}

// diskFull returns an error if there is so little space that any failure may be for want of it.
func (c *Crew) diskFull() error {
	for _, dir := range []string{c.Pool.Dir, c.Pool.Store.ObjectsDir()} {
		if worktree.FreeSpace(dir) < lowDisk {
			return stopf(journal.Errored, "The disk that holds %s is full. Free some space, and run the same command again", dir)
		}
	}
	return nil
}

// lastPart cuts text to its last size bytes.
func lastPart(text string, size int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-size):], "")
}
