package guest

import (
	"io"
	"sync/atomic"
	"time"
)

// Watchdog wraps a stream, and notices when nothing arrives on it. A connection to another machine can die without either end
// being told.
type Watchdog struct {
	io.ReadWriter
	heard atomic.Bool
}

func (w *Watchdog) Read(p []byte) (int, error) {
	n, err := w.ReadWriter.Read(p)
	w.heard.Store(true)
	return n, err
}

// Close does nothing. The stream ends when the container's owner removes the container.
func (*Watchdog) Close() error { return nil }

// AwaitSilence returns true once nothing has arrived for timeout, or false once done is closed. It calls ping at each tick. It
// counts ticks and not elapsed time, so that time in which this process was asleep or stopped does not count.
func (w *Watchdog) AwaitSilence(done <-chan struct{}, timeout time.Duration, ping func()) bool {
	const intervals = 6
	ticker := time.NewTicker(timeout / intervals)
	defer ticker.Stop()
	for quiet := 0; quiet < intervals; quiet++ {
		select {
		case <-done:
			return false
		case <-ticker.C:
		}
		if w.heard.Swap(false) {
			quiet = -1
		}
		ping()
	}
	return true
}

// AwaitSilence keeps pinging the guest. It returns true once nothing has come back for timeout, or false once the stream has
// ended.
func (c *Client) AwaitSilence(timeout time.Duration) bool {
	var pinging atomic.Bool
	return c.stream.AwaitSilence(c.session.CloseChan(), timeout, func() {
		if pinging.CompareAndSwap(false, true) {
			go func() {
				defer pinging.Store(false)
				_, _ = c.session.Ping() // The Watchdog sees the answer.
			}()
		}
	})
}
