package worktree

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/docker/go-units"

	"ralph/internal/gateway"
)

const (
	diskInterval       = time.Second
	remoteDiskInterval = 5 * time.Second
	// unknownSpace is more than any disk has.
	unknownSpace = 1 << 62
	// busyShare is the part of one processor above which a silent job counts as working.
	busyShare = 0.05
)

// limits is what ends a job early, and how to find out.
type limits struct {
	timeout, idle time.Duration
	// lastSign is when the job last printed or used the network.
	lastSign  func() time.Time
	cpu       func(context.Context) (time.Duration, error)
	disk      int64
	diskEvery time.Duration
	overDisk  func(context.Context) bool
}

func (b *Container) limits(job Job, output *lastWrite, session *gateway.Session) limits {
	disk := b.pool.Policy.Disk
	free, interval := FreeSpace(b.w.dir), diskInterval
	if b.pool.engine.Remote {
		// Asking now would hold the job up, so the first look measures the worktree.
		free, interval = unknownSpace, remoteDiskInterval
	}
	return limits{
		timeout: job.Timeout, idle: job.Idle, cpu: b.client.CPU, disk: disk, diskEvery: interval,
		lastSign: func() time.Time {
			if printed := output.at.Load(); printed != nil && printed.After(session.LastActivity()) {
				return *printed
			}
			return session.LastActivity()
		},
		// Measuring the worktree is slow, so it waits until the disk as a whole has lost enough.
		overDisk: func(ctx context.Context) bool {
			now := b.freeSpace(ctx)
			if free = max(free, now); free-now <= disk {
				return false
			}
			grown, err := b.client.Growth(ctx)
			free = now + grown
			return err == nil && grown > disk
		},
	}
}

// watch returns the limit that a job has passed, or "" once ctx ends. Go's
// timers stand still while the machine sleeps, so sleep passes no limit.
func watch(ctx context.Context, l limits) string {
	every := func(interval time.Duration, on bool) <-chan time.Time {
		if !on {
			return nil
		}
		return time.Tick(max(interval, time.Millisecond))
	}
	deadline, idleTick, diskTick := every(l.timeout, l.timeout > 0), every(l.idle/4, l.idle > 0), every(cmp.Or(l.diskEvery, diskInterval), l.disk > 0)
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
			if ctx.Err() == nil && min(time.Since(lastBusy), time.Since(l.lastSign())) >= l.idle {
				return fmt.Sprintf("was silent and idle for %s", l.idle)
			}
		}
	}
}

func (b *Container) freeSpace(ctx context.Context) int64 {
	if !b.pool.engine.Remote {
		return FreeSpace(b.w.dir)
	}
	free, _ := b.client.Free(ctx) // Then the worktree is measured.
	return free
}

// FreeSpace returns the bytes that are left on the disk which holds dir. Where
// that is unknown it is huge.
func FreeSpace(dir string) int64 {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil || stat.Blocks == 0 {
		return unknownSpace
	}
	return int64(stat.Bavail * uint64(stat.Bsize))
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
