package stdio

import (
	"bytes"
	"math"
	"sync"
	"time"
)

const (
	// smallQueue is the limit while writes wait for the reader. A larger one would only leave more to scroll by after Ctrl-C.
	smallQueue = 128 << 10
	largeQueue = 8 << 20
	// pieceSize is the most that Linux writes to a pipe atomically (PIPE_BUF).
	pieceSize = 4096
)

// queue holds what has been printed and not yet read. One goroutine adds to it, and another takes from it.
type queue struct {
	mu      sync.Mutex
	changed *sync.Cond
	note    Note
	limit   int
	// bounded is set if each wait for room has a limit. stopAt, once set, is when all waiting ends.
	bounded bool
	stopAt  time.Time
	closed  bool

	// The reader gets head, then the note for the lines that were left out, if any were, and then rest.
	head    []byte
	leftOut int
	rest    []byte
	// midLine is set if the last byte that went into head ended no line.
	midLine bool
}

func newQueue(note Note) *queue {
	q := &queue{note: note, limit: smallQueue}
	q.changed = sync.NewCond(&q.mu)
	return q
}

func (q *queue) change(alter func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	alter()
	q.changed.Broadcast()
}

func (q *queue) neverWait(note Note) {
	q.change(func() { q.note, q.limit, q.bounded = note, largeQueue, true })
}

func (q *queue) stopping() {
	q.change(func() {
		if q.stopAt.IsZero() {
			q.stopAt = time.Now().Add(waitTimeout)
		}
	})
}

// removeLimit lets the queue grow freely. The program has finished printing, so little more can come.
func (q *queue) removeLimit() { q.change(func() { q.limit = math.MaxInt }) }

// close says that nothing more will be added.
func (q *queue) close() { q.change(func() { q.closed = true }) }

// Write adds to the queue. It never fails.
func (q *queue) Write(p []byte) (int, error) {
	q.change(func() {
		if len(q.rest)+len(p) > q.limit && !q.awaitRoom() {
			q.dropOldest()
		}
		q.rest = append(q.rest, p...)
	})
	return len(p), nil
}

// awaitRoom reports whether the reader took half of a full queue in time. Even a fast reader falls behind a burst of output, and
// asking for half keeps a very slow one from setting the program's pace.
func (q *queue) awaitRoom() bool {
	began := time.Now()
	for len(q.rest) > q.limit/2 {
		deadline := q.stopAt
		if deadline.IsZero() && q.bounded {
			deadline = began.Add(waitTimeout)
		}
		if deadline.IsZero() {
			q.changed.Wait()
		} else if left := time.Until(deadline); left > 0 {
			alarm := time.AfterFunc(left, func() { q.change(func() {}) })
			q.changed.Wait()
			alarm.Stop()
		} else {
			return false
		}
	}
	return true
}

// dropOldest halves the queue. The newest lines stay, since they say how things stand and how they ended.
func (q *queue) dropOldest() {
	cut := len(q.rest) - q.limit/2
	cut += bytes.IndexByte(q.rest[cut-1:], '\n') // To the end of a line. If no line ends, this is -1, which does no harm.
	old := q.rest[:cut]
	// Never drop the rest of a line that the reader has begun to receive.
	if end := bytes.IndexByte(old, '\n') + 1; q.midLine && q.leftOut == 0 && end > 0 {
		q.head, old, q.midLine = append(bytes.Clone(q.head), old[:end]...), old[end:], false
	}
	if len(old) > 0 {
		q.leftOut += bytes.Count(old[:len(old)-1], []byte("\n")) + 1
	}
	q.rest = bytes.Clone(q.rest[cut:])
}

// peek waits for the next piece for the reader, and leaves it in the queue. It returns nothing once the queue is closed and empty.
func (q *queue) peek() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.head)+q.leftOut+len(q.rest) == 0 && !q.closed {
		q.changed.Wait()
	}
	if len(q.head) == 0 && q.leftOut > 0 {
		q.head = q.takeNote()
	} else if len(q.head) == 0 && len(q.rest) > 0 {
		size := min(len(q.rest), pieceSize)
		// Whole lines cannot be torn by another program that writes to the same pipe.
		if end := bytes.LastIndexByte(q.rest[:size], '\n') + 1; end > 0 {
			size = end
		}
		q.head, q.rest, q.midLine = q.rest[:size], q.rest[size:], q.rest[size-1] != '\n'
		q.changed.Broadcast()
	}
	return q.head[:min(len(q.head), pieceSize)]
}

// sent removes the first bytes of what peek returned.
func (q *queue) sent(count int) {
	q.change(func() { q.head = q.head[count:] })
}

// unsent returns all that the reader has still to get.
func (q *queue) unsent() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	return bytes.Join([][]byte{q.head, q.takeNote(), q.rest}, nil)
}

func (q *queue) takeNote() (note []byte) {
	if q.leftOut == 0 {
		return nil
	} else if q.midLine {
		note = []byte("\n")
	}
	note = append(note, q.note(q.leftOut)...)
	q.leftOut, q.midLine = 0, false
	return note
}
