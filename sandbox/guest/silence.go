package guest

import (
	"io"
	"sync/atomic"
	"time"
)

// Listener is a stream that notices when nothing comes. A connection to another
// machine can die without either end being told.
type Listener struct {
	io.ReadWriter
	heard atomic.Bool
}

func (l *Listener) Read(p []byte) (int, error) {
	n, err := l.ReadWriter.Read(p)
	l.heard.Store(true)
	return n, err
}

// Close leaves closing to the container's owner. That also ends the session.
func (*Listener) Close() error { return nil }

// Silent waits until nothing has come for as long as patience, or reports false
// once done is closed. It counts intervals, at each of which it calls nudge, so
// the time for which this process is asleep or stopped does not count.
func (l *Listener) Silent(done <-chan struct{}, patience time.Duration, nudge func()) bool {
	const intervals = 6
	ticker := time.NewTicker(patience / intervals)
	defer ticker.Stop()
	for quiet := 0; quiet < intervals; quiet++ {
		select {
		case <-done:
			return false
		case <-ticker.C:
		}
		if l.heard.Swap(false) {
			quiet = -1
		}
		nudge()
	}
	return true
}

// Silent pings the guest until it has not answered for as long as patience, or reports false once the stream has ended.
func (c *Client) Silent(patience time.Duration) bool {
	var pinging atomic.Bool
	return c.stream.Silent(c.session.CloseChan(), patience, func() {
		if pinging.CompareAndSwap(false, true) {
			go func() {
				defer pinging.Store(false)
				_, _ = c.session.Ping() // Only what comes back counts.
			}()
		}
	})
}
