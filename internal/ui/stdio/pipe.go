package stdio

import (
	"context"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// pollInterval is how long each poll for room in a stream waits.
const pollInterval = 50 * time.Millisecond

// bufferedPipe passes what the program writes to input through a queue, and on to the real stream.
type bufferedPipe struct {
	input, real *os.File
	queue       *queue
	// halted tells send to leave the rest in the queue, and ended is closed once it has returned.
	halted atomic.Bool
	ended  chan struct{}
}

func newBufferedPipe(stream *os.File, note Note) (*bufferedPipe, error) {
	pipe, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r := &bufferedPipe{input: input, real: stream, queue: newQueue(note), ended: make(chan struct{})}
	go func() {
		defer r.queue.close()
		_, _ = io.Copy(r.queue, pipe) // It fails only if the pipe is closed below.
	}()
	go func() {
		defer close(r.ended)
		if r.send() != nil {
			// The program's writes now fail, as they would on the real stream.
			_ = pipe.Close()
			r.queue.removeLimit()
		}
	}()
	return r, nil
}

// send writes only when the stream has room. So it is never blocked in a write at exit, and what remains unsent is known exactly.
func (r *bufferedPipe) send() error {
	for !r.halted.Load() {
		piece := r.queue.peek()
		if len(piece) == 0 {
			return nil
		} else if !hasRoom(r.real) {
			continue
		}
		count, err := r.real.Write(piece)
		if r.queue.sent(count); err != nil && !errors.Is(err, unix.EAGAIN) {
			return err
		}
	}
	return nil
}

// hasRoom waits a moment for a stream to take a write. It is true also for one that is broken, so that the write finds that out.
func hasRoom(stream *os.File) bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(stream.Fd()), Events: unix.POLLOUT}}, int(pollInterval.Milliseconds()))
	return ready > 0 || err != nil && !errors.Is(err, unix.EINTR)
}

func (r *bufferedPipe) closeInput() {
	r.queue.removeLimit()
	_ = r.input.Close() // A pipe has nothing to flush.
}

// finish waits until all has been sent or the stream has broken. If ctx ends first, it returns what is left.
func (r *bufferedPipe) finish(ctx context.Context) []byte {
	select {
	case <-r.ended:
		return nil
	case <-ctx.Done():
	}
	select {
	case <-r.ended: // Another stream used up the time.
		return nil
	default:
	}
	r.halted.Store(true)
	select {
	case <-r.ended:
	case <-time.After(4 * pollInterval):
		// A terminal can report room and then take only part of a piece. That part is shown twice, which is better than a gap.
	}
	return r.queue.unsent()
}
