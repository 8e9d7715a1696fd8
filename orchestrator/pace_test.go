package orchestrator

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

// pacedCrew may start two agents an hour, for three hours. Its wall clock is ahead of its timers by the time that it slept.
type pacedCrew struct {
	*Crew
	slept, countdowns atomic.Int64
}

func newPacedCrew(t *testing.T) (*pacedCrew, context.Context) {
	backend, err := agent.New(agent.Settings{Backend: "command", Command: []string{"true"}})
	require.NoError(t, err)
	limits := config.Limits{CallsPerHour: 2, MaxDuration: 3 * time.Hour}
	c := &pacedCrew{Crew: &Crew{Config: &config.Config{Limits: limits}, Policy: policy.Policy{Breaker: true}, Journal: journal.New(), Agent: backend}}
	c.Journal.Now = func() time.Time { return time.Now().Add(time.Duration(c.slept.Load())) }
	c.Journal.Sinks = append(c.Journal.Sinks, func(e journal.Event) {
		if e.Kind == journal.Waiting {
			c.countdowns.Add(1)
		}
	})
	ctx, cancel := c.WithDeadline(t.Context())
	t.Cleanup(cancel)
	return c, ctx
}

func (c *pacedCrew) call(ctx context.Context) error { return c.pace(ctx, journal.Tag{}, roleImplement) }

func (c *pacedCrew) limitFor(length time.Duration) {
	c.Journal.Emit(journal.Event{Kind: journal.UsageLimited, Until: c.Journal.Now().Add(length)})
}

func TestPaceWaitsForTheHourWithACountdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newPacedCrew(t)
		began := time.Now()
		for _, after := range []time.Duration{0, 0, time.Hour, time.Hour, 2 * time.Hour} {
			require.NoError(t, c.call(ctx))
			assert.Equal(t, after, time.Since(began))
		}
		assert.EqualValues(t, 120, c.countdowns.Load())
	})
}

func TestPaceCountsNoCallsAtMinimalButHonoursAUsageLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newPacedCrew(t)
		c.Policy.Breaker = false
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
		c, ctx := newPacedCrew(t)
		c.limitFor(2 * time.Hour)
		began := time.Now()
		time.AfterFunc(90*time.Second, func() { c.slept.Store(int64(8 * time.Hour)) })
		require.NoError(t, c.call(ctx))
		assert.Equal(t, 2*time.Minute, time.Since(began))
		<-ctx.Done()
		assert.Equal(t, 3*time.Hour, time.Since(began))
		assert.Equal(t, journal.AtLimit, StateOf(context.Cause(ctx)))
	})
}

func TestPaceDoesNotWaitPastTheRunsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newPacedCrew(t)
		c.limitFor(4 * time.Hour)
		assert.Equal(t, journal.AtLimit, StateOf(c.call(ctx)))
		assert.Zero(t, c.countdowns.Load())
	})
}

func TestAStopReleasesEveryWaitingWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ctx := newPacedCrew(t)
		c.limitFor(time.Hour)
		ctx, cancel := context.WithCancelCause(ctx)
		stop := errors.New("stop")
		var workers sync.WaitGroup
		for range 3 {
			workers.Go(func() { assert.ErrorIs(t, c.call(ctx), stop) })
		}
		cancel(stop)
		workers.Wait()
		c.Journal.View(func(s *journal.State) { assert.Empty(t, s.Calls) })
	})
}
