// Package retry repeats a step that failed for a reason which may pass, such as a lost container or a provider's outage.
package retry

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/worktree"
	"ralph/orchestrator/stop"
	"ralph/sandbox/guest"
)

const (
	// Max is how often a step is retried.
	Max = 10
	// LongestDelay caps the backoff, as a multiple of limits.retry_delay.
	LongestDelay = 300
	// lowDisk is the free space, in bytes, below which any failure is blamed on the disk.
	lowDisk = 16 << 20
)

// Retrier retries with a growing delay, and records each retry in the journal.
type Retrier struct {
	journal *journal.Journal
	delay   time.Duration
	dirs    []string
}

// New returns a Retrier whose first delay is given. It gives up at once while the disk of one of dirs is full.
func New(j *journal.Journal, delay time.Duration, dirs ...string) *Retrier {
	return &Retrier{j, delay, dirs}
}

// Do calls step until it succeeds, fails with an error of package stop, or has been retried Max times. what names the step.
func (r *Retrier) Do(ctx context.Context, tag journal.Tag, what string, step func() error) error {
	for retries := 1; ; retries++ {
		err := step()
		if err == nil {
			return nil
		} else if permanent := r.permanent(ctx, err); permanent != nil {
			return permanent
		} else if retries > Max {
			return Exhausted(what, Max, err)
		}
		delay := r.delay * time.Duration(min(1<<(retries-1), LongestDelay))
		delay += rand.N(delay/4 + 1) // Workers that failed together should not all try again together.
		r.journal.Emit(journal.Event{Kind: journal.Retrying, Tag: tag, Attempt: retries, Seconds: delay.Seconds(), Message: err.Error()})
		if err := stop.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// Exhausted is the error of a step that still failed with err after its last retry.
func Exhausted(what string, retries int, err error) error {
	return stop.Errorf(journal.Errored, "%s failed after %s: %w", what, english.Count(retries, "retry"), err)
}

// permanent returns the error with which to give up, or nil if err is worth another try.
func (r *Retrier) permanent(ctx context.Context, err error) error {
	if _, unfit := errors.AsType[guest.UnfitError](err); ctx.Err() != nil || unfit || stop.Is(err) {
		return cmp.Or(context.Cause(ctx), err)
	}
	return r.DiskFull()
}

// DiskFull returns an error if there is so little space that any failure may be for want of it.
func (r *Retrier) DiskFull() error {
	for _, dir := range r.dirs {
		if worktree.FreeSpace(dir) < lowDisk {
			return stop.Errorf(journal.Errored, "The disk that holds %s is full. Free some space, and run the same command again", dir)
		}
	}
	return nil
}
