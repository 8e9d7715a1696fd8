package worktree

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/docker/go-units"

	"ralph/internal/gateway"
)

const (
	// unknownSpace is more than any disk has.
	unknownSpace = 1 << 62
	// busyShare is the part of one processor above which a silent job counts as working.
	busyShare = 0.05
)

// limits is what ends a job early, and how to find out.
type limits struct {
	timeout, idle time.Duration
	// lastActivity is when the job last printed or used the network.
	lastActivity func() time.Time
	cpu          func(context.Context) (time.Duration, error)
	disk         int64
	diskEvery    time.Duration
	overDisk     func(context.Context) bool
}

func (c *Container) limits(job Job, output *lastWrite, session *gateway.Session) limits {
	disk := c.pool.Policy.Disk
	gauge := c.w.storage.disk(c)
	free := gauge.initial
	return limits{
		timeout: job.Timeout, idle: job.Idle, cpu: c.client.CPU, disk: disk, diskEvery: gauge.interval,
		lastActivity: func() time.Time {
			if printed := output.at.Load(); printed != nil && printed.After(session.LastActivity()) {
				return *printed
			}
			return session.LastActivity()
		},
		// Measuring the worktree is slow, so it is done only once the whole disk has lost more space than the limit.
		overDisk: func(ctx context.Context) bool {
			now := gauge.free(ctx)
			if free = max(free, now); free-now <= disk {
				return false
			}
			grown, err := c.client.Growth(ctx)
			free = now + grown
			return err == nil && grown > disk
		},
	}
}

// awaitLimit blocks until a job has passed a limit and describes it, or returns "" once ctx ends. Go's timers stand still while
// the machine sleeps, so that time does not count.
func awaitLimit(ctx context.Context, l limits) string {
	every := func(interval time.Duration, on bool) <-chan time.Time {
		if !on {
			return nil
		}
		return time.Tick(max(interval, time.Millisecond))
	}
	deadline, idleTick, diskTick := every(l.timeout, l.timeout > 0), every(l.idle/4, l.idle > 0), every(l.diskEvery, l.disk > 0)
	lastBusy, lastCPU := time.Now(), time.Duration(0)
	for {
		select {
		case <-ctx.Done():
			return ""
		case <-deadline:
			return fmt.Sprintf("ran out of time after %s", l.timeout)
		case <-diskTick:
			if l.overDisk(ctx) {
				return fmt.Sprintf("wrote more than %s, the limit that safety.disk sets", units.BytesSize(float64(l.disk)))
			}
		case <-idleTick:
			asking, cancel := context.WithTimeout(ctx, l.idle)
			if used, err := l.cpu(asking); err == nil {
				if float64(used-lastCPU) > busyShare*float64(l.idle/4) {
					lastBusy = time.Now()
				}
				lastCPU = used
			}
			cancel()
			if ctx.Err() == nil && min(time.Since(lastBusy), time.Since(l.lastActivity())) >= l.idle {
				return fmt.Sprintf("was silent and idle for %s", l.idle)
			}
		}
	}
}

// lastWrite notes when any of its writers was last used.
type lastWrite struct{ at atomic.Pointer[time.Time] }

func (l *lastWrite) of(to io.Writer) io.Writer { return timedWriter{to, l} }

type timedWriter struct {
	to   io.Writer
	last *lastWrite
}

func (t timedWriter) Write(p []byte) (int, error) {
	t.last.at.Store(new(time.Now()))
	return t.to.Write(p)
}
