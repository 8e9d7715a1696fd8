package invoke

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/agent"
	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/orchestrator/stop"
	"ralph/policy"
)

func TestNextCall(t *testing.T) {
	now := time.Unix(1e9, 0)
	minutes := func(offsets ...int) (times []time.Time) {
		for _, offset := range offsets {
			times = append(times, now.Add(time.Duration(offset)*time.Minute))
		}
		return times
	}
	for name, tc := range map[string]struct {
		calls                []int
		perHour, limit, wait int
		cause                string
	}{
		"below the limit":        {calls: []int{-50}, perHour: 2},
		"at the limit":           {calls: []int{-50, -5}, perHour: 2, wait: 10, cause: "--calls"},
		"a lowered limit":        {calls: []int{-50, -20, -5}, perHour: 2, wait: 40, cause: "--calls"},
		"old calls":              {calls: []int{-90, -61}, perHour: 2},
		"no limit":               {calls: []int{-2, -1}},
		"a clock that ran ahead": {calls: []int{5000, -1}, perHour: 2},
		"a later usage limit":    {calls: []int{-50}, perHour: 1, limit: 30, wait: 30, cause: "usage limit"},
		"an earlier usage limit": {calls: []int{-50}, perHour: 1, limit: 5, wait: 10, cause: "--calls"},
	} {
		until, cause := nextCall(journal.Memory{Calls: minutes(tc.calls...), LimitUntil: minutes(tc.limit)[0]}, tc.perHour, now)
		assert.Equal(t, minutes(tc.wait)[0], until, name)
		assert.Contains(t, cause, tc.cause, name)
	}
}

// limitedInvoker may start two agents an hour, for three hours. Its wall clock is ahead of its timers by the time that it slept.
type limitedInvoker struct {
	*Invoker
	slept, countdowns atomic.Int64
}

func newLimitedInvoker(t *testing.T) (*limitedInvoker, context.Context) {
	backend, err := agent.New(agent.Settings{Backend: "command", Command: []string{"true"}})
	require.NoError(t, err)
	limits := config.Limits{CallsPerHour: 2, MaxDuration: 3 * time.Hour}
	c := &limitedInvoker{Invoker: New(Options{
		Config: &config.Config{Limits: limits}, Policy: policy.Policy{Breaker: true}, Journal: journal.New(), Agents: Agents{Default: backend},
	})}
	c.opts.Journal.Now = func() time.Time { return time.Now().Add(time.Duration(c.slept.Load())) }
	c.opts.Journal.Sinks = append(c.opts.Journal.Sinks, func(e journal.Event) {
		if e.Kind == journal.Waiting {
			c.countdowns.Add(1)
		}
	})
	ctx, cancel := stop.After(t.Context(), time.Now(), limits.MaxDuration)
	t.Cleanup(cancel)
	return c, ctx
}

func (c *limitedInvoker) call(ctx context.Context) error {
	return c.Wait(ctx, journal.Tag{}, RoleImplement)
}

func (c *limitedInvoker) limitFor(length time.Duration) {
	c.opts.Journal.Emit(journal.Event{Kind: journal.UsageLimited, Until: c.opts.Journal.Now().Add(length)})
}

func TestWaitLastsForTheHourWithACountdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newLimitedInvoker(t)
		began := time.Now()
		for _, after := range []time.Duration{0, 0, time.Hour, time.Hour, 2 * time.Hour} {
			require.NoError(t, c.call(ctx))
			assert.Equal(t, after, time.Since(began))
		}
		assert.EqualValues(t, 120, c.countdowns.Load())
	})
}

func TestWaitCountsNoCallsAtMinimalButHonoursAUsageLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newLimitedInvoker(t)
		c.opts.Policy.Breaker = false
		c.limitFor(time.Minute)
		began := time.Now()
		for range 5 {
			require.NoError(t, c.call(ctx))
			assert.Equal(t, time.Minute, time.Since(began))
		}
	})
}

func TestSleepUsesUpAWaitButNotTheRunsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newLimitedInvoker(t)
		c.limitFor(2 * time.Hour)
		began := time.Now()
		time.AfterFunc(90*time.Second, func() { c.slept.Store(int64(8 * time.Hour)) })
		require.NoError(t, c.call(ctx))
		assert.Equal(t, 2*time.Minute, time.Since(began))
		<-ctx.Done()
		assert.Equal(t, 3*time.Hour, time.Since(began))
		assert.Equal(t, journal.AtLimit, stop.StateOf(context.Cause(ctx)))
	})
}

func TestWaitDoesNotLastPastTheRunsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newLimitedInvoker(t)
		c.limitFor(4 * time.Hour)
		assert.Equal(t, journal.AtLimit, stop.StateOf(c.call(ctx)))
		assert.Zero(t, c.countdowns.Load())
	})
}

func TestAStopReleasesEveryWaitingWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newLimitedInvoker(t)
		c.limitFor(time.Hour)
		ctx, cancel := context.WithCancelCause(ctx)
		cause := errors.New("stop")
		var workers sync.WaitGroup
		for range 3 {
			workers.Go(func() { assert.ErrorIs(t, c.call(ctx), cause) })
		}
		cancel(cause)
		workers.Wait()
		c.opts.Journal.View(func(s *journal.State) { assert.Empty(t, s.Calls) })
	})
}
