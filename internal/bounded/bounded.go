// Package bounded has the writers that keep part of a stream of any length in a fixed amount of memory.
package bounded

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
)

// ErrFull is the error of a strict Head that is given more than it keeps.
var ErrFull = errors.New("the output is too long")

// Cap passes Left bytes on, and fails with Full at a write that would be more.
type Cap struct {
	To   io.Writer
	Left int64
	Full error
}

func (c *Cap) Write(p []byte) (int, error) {
	if c.Left -= int64(len(p)); c.Left < 0 {
		return 0, c.Full
	}
	return c.To.Write(p)
}

// Head keeps the first Limit bytes.
type Head struct {
	Limit int
	// Strict makes a write beyond the limit fail, which stops whoever is writing.
	Strict bool

	data []byte
	cut  bool
}

func (h *Head) Write(p []byte) (int, error) {
	n := min(len(p), h.Limit-len(h.data))
	h.data, h.cut = append(h.data, p[:n]...), h.cut || n < len(p)
	if h.Strict && n < len(p) {
		return n, ErrFull
	}
	return len(p), nil
}

// Bytes returns what is kept.
func (h *Head) Bytes() []byte { return h.data }

func (h *Head) String() string { return string(h.data) }

// Cut reports whether there was more.
func (h *Head) Cut() bool { return h.cut }

// Tail keeps the last Limit bytes. It is safe for concurrent use.
type Tail struct {
	Limit int

	mu   sync.Mutex
	data []byte
	seen int64
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.seen += int64(len(p))
	// Trimming only at twice the size keeps the copying linear.
	if len(t.data) >= 2*t.Limit {
		t.data = append(t.data[:0], t.last(t.data)...)
	}
	t.data = append(t.data, t.last(p)...)
	return len(p), nil
}

func (t *Tail) last(data []byte) []byte { return data[max(0, len(data)-t.Limit):] }

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.last(t.data))
}

// Marked is String, after a line that says how much came before, if anything did.
func (t *Tail) Marked() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if gap := t.seen - int64(t.Limit); gap > 0 {
		return fmt.Sprintf("\n[... %d bytes left out ...]\n%s", gap, t.last(t.data))
	}
	return string(t.data)
}

// Excerpt keeps the first Start and the last End bytes, by default 4 and 8 KiB. It is safe for concurrent use.
type Excerpt struct {
	Start, End int

	mu   sync.Mutex
	head []byte
	tail Tail
}

func (e *Excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	n := min(len(p), cmp.Or(e.Start, 4<<10)-len(e.head))
	e.head, e.tail.Limit = append(e.head, p[:n]...), cmp.Or(e.End, 8<<10)
	_, _ = e.tail.Write(p[n:]) // It never fails.
	return len(p), nil
}

// Text returns what is kept as valid UTF-8, with any gap marked.
func (e *Excerpt) Text() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return strings.ToValidUTF8(string(e.head)+e.tail.Marked(), "\uFFFD")
}

// String is Text without the white space around it.
func (e *Excerpt) String() string { return strings.TrimSpace(e.Text()) }
