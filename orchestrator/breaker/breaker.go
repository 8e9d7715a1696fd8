// Package breaker decides when a run is stuck. One stuck task is not a stuck
// run: it fails, and the breaker opens only if the next task is stuck too.
package breaker

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"time"

	"ralph/internal/english"
	"ralph/internal/journal"
)

// Thresholds are counts of attempts in a row. A task has PerTask attempts, which may be fewer than NoProgress.
type Thresholds struct{ NoProgress, SameError, PerTask int }

// Attempt is what the breaker learns of an attempt. Those that were blocked,
// overtaken or cut short count neither way, and are not shown to it.
type Attempt struct {
	Key            string
	Started, Ended time.Time
	// Stalls counts this task's attempts in a row without progress, this one included.
	Stalls int
	// Error is the reason and the output of an attempt that failed.
	Error string
}

// Step returns the breaker after an attempt, and whether that attempt's task has failed.
func (t Thresholds) Step(b journal.Breaker, a Attempt) (next journal.Breaker, failTask bool) {
	failTask = a.Stalls >= max(1, t.NoProgress-1)
	if b.State == journal.BreakerOpen {
		return b, failTask
	}
	if digest := digestOf(a.Error); digest == "" {
		b.Error, b.Repeats = "", 0
	} else if digest == b.Error {
		b.Repeats++
	} else {
		b.Error, b.Repeats = digest, 1
	}
	anotherStuck := b.State == journal.BreakerHalfOpen && a.Key != b.Key && !a.Started.Before(b.Since)
	if anotherStuck {
		b.Stalls++
	}
	switch {
	case b.Repeats >= t.SameError:
		b.State, b.Reason = journal.BreakerOpen, english.Count(b.Repeats, "attempt")+" in a row ended with the same error"
	case a.Stalls == 0:
		b = journal.Breaker{State: journal.BreakerClosed, Error: b.Error, Repeats: b.Repeats}
	case anotherStuck && b.Stalls >= t.NoProgress || t.NoProgress == 1:
		b.State, b.Reason = journal.BreakerOpen, english.Count(t.NoProgress, "attempt")+" in a row made no progress"
	case (failTask || a.Stalls >= t.PerTask) && b.State == journal.BreakerClosed:
		b.State, b.Reason = journal.BreakerHalfOpen, "a task made no progress"
		b.Since, b.Key, b.Stalls = a.Ended, a.Key, a.Stalls
	}
	return b, failTask
}

// noise is what differs between two runs of the same failure: times, addresses and temporary names.
var noise = regexp.MustCompile(`\d+(\.\d+)? ?(ns|µs|ms|s)\b|duration_ms:? [\d.]+|\d\d:\d\d:\d\d[.\d]*|0x[0-9a-f]+|/tmp/\S+`)

func digestOf(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(noise.ReplaceAll([]byte(text), nil)))
}
