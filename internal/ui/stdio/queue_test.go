package stdio

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func note(lines int) []byte { return fmt.Appendf(nil, "<%d>\n", lines) }

func readAll(q *queue) string {
	var all strings.Builder
	for piece := q.peek(); len(piece) > 0; piece = q.peek() {
		all.Write(piece)
		q.sent(len(piece))
	}
	return all.String()
}

func TestWhatAFullQueueLeavesOut(t *testing.T) {
	for name, c := range map[string]struct {
		// begun has been offered to the reader when the writes come.
		begun  string
		writes []string
		want   string
	}{
		"nothing up to the limit":   {"", []string{"aaa\nbbb\n", "ccc\nddd\n"}, "aaa\nbbb\nccc\nddd\n"},
		"the oldest half":           {"", []string{"aaa\nbbb\nccc\nddd\n", "e\n"}, "<2>\nccc\nddd\ne\n"},
		"whole lines":               {"", []string{"aaaaa\nbbbbb\nccc\n", "d\n"}, "<2>\nccc\nd\n"},
		"with one note for one gap": {"z\n", []string{"aaa\nbbb\nccc\nddd\n", "eee\nfff\n", "g\n"}, "z\n<4>\neee\nfff\ng\n"},
		"not a line that has begun": {"a", []string{"aaa\nbbb\nccc\nddd\n", "e\n"}, "aaaa\n<1>\nccc\nddd\ne\n"},
		"part of an endless line":   {"a", []string{"bbbbbbbbcccccccc", "d"}, "a\n<1>\nbccccccccd"},
	} {
		synctest.Test(t, func(t *testing.T) {
			q := newQueue(note)
			q.limit, q.bounded = 16, true
			if _, _ = io.WriteString(q, c.begun); c.begun != "" {
				q.peek()
			}
			for _, text := range c.writes {
				_, _ = io.WriteString(q, text)
			}
			q.close()
			assert.Equal(t, c.want, readAll(q), name)
		})
	}
}

func TestHowLongAWriteWaitsForTheReader(t *testing.T) {
	const lines = 3 * largeQueue / 1024
	line := strings.Repeat("x", 1023) + "\n"
	for name, c := range map[string]struct {
		prepare            func(*queue)
		readsAfter, waited time.Duration
		whole              bool
	}{
		"as long as it takes":          {func(*queue) {}, time.Hour, time.Hour, true},
		"a second for each half queue": {func(q *queue) { q.neverWait(note) }, time.Hour, 4 * time.Second, false},
		"for one that is just behind":  {func(q *queue) { q.neverWait(note) }, waitTimeout / 2, waitTimeout / 2, true},
		"a second in all once stopped": {func(q *queue) { time.AfterFunc(time.Minute, q.stopping) }, time.Hour, time.Minute + waitTimeout, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			q, began, read := newQueue(note), time.Now(), make(chan string)
			c.prepare(q)
			time.AfterFunc(c.readsAfter, func() { read <- readAll(q) })
			for range lines {
				_, _ = io.WriteString(q, line)
			}
			q.close()
			assert.Equal(t, c.waited, time.Since(began), name)
			assert.Equal(t, c.whole, <-read == strings.Repeat(line, lines), name)
		})
	}
}
