package worktree

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAwaitLimit(t *testing.T) {
	const minute = time.Minute
	for name, tc := range map[string]struct {
		// The job prints until prints, and uses a share of a processor until computes. It fills the disk at fills, and ends after two
		// hours.
		prints, computes, fills time.Duration
		share                   float64
		deaf, unbounded         bool
		want                    string
		after                   time.Duration
	}{
		"talkative":              {prints: 99 * minute, want: "ran out of time after 1h0m0s", after: 60 * minute},
		"silent":                 {want: "was silent and idle for 16m0s", after: 16 * minute},
		"falls silent":           {prints: 20 * minute, want: "was silent", after: 36 * minute},
		"quiet but busy":         {computes: 99 * minute, share: 0.5, want: "ran out of time", after: 60 * minute},
		"busy, and then stuck":   {computes: 20 * minute, share: 1, want: "was silent", after: 36 * minute},
		"only ticking over":      {computes: 99 * minute, share: 0.01, want: "was silent", after: 16 * minute},
		"a guest that is silent": {deaf: true, want: "was silent", after: 20 * minute},
		"fills the disk":         {fills: minute, want: "wrote more than 1KiB", after: minute},
		"no limits":              {unbounded: true, after: 120 * minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				l := limits{
					timeout: time.Hour, idle: 16 * minute, disk: 1024, diskEvery: time.Second,
					lastActivity: func() time.Time { return began.Add(min(time.Since(began), tc.prints)) },
					overDisk:     func(context.Context) bool { return tc.fills > 0 && time.Since(began) >= tc.fills },
					cpu: func(ctx context.Context) (time.Duration, error) {
						if tc.deaf {
							<-ctx.Done()
							return 0, errors.New("no answer")
						}
						return time.Duration(tc.share * float64(min(time.Since(began), tc.computes))), nil
					},
				}
				if tc.unbounded {
					l = limits{}
				}
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
				defer cancel()
				assert.Regexp(t, "^"+tc.want, awaitLimit(ctx, l))
				assert.Equal(t, tc.after, time.Since(began))
			})
		})
	}
}

// A time without a monotonic reading is compared by the wall clock, which would count the machine's sleep as silence.
func TestSignsOfLifeAreTimedByTheClockThatStopsInSleep(t *testing.T) {
	var output lastWrite
	_, err := output.of(t.Output()).Write(nil)
	assert.NoError(t, err)
	assert.Contains(t, output.at.Load().String(), " m=")
}
