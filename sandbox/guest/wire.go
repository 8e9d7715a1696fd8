package guest

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// Channel says what a frame carries.
type Channel byte

// A snapshot sends its pack on Stdout and its new LFS objects, as a tar archive, on Stderr.
const (
	Stdout Channel = iota + 1
	Stderr
	replyChannel
	// startedChannel has one empty frame, once a command is running.
	startedChannel
)

const (
	headerSize = 5
	maxFrame   = 1 << 20
)

// SessionConfig is the yamux configuration of both ends.
func SessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	// A busy or sleeping machine is not a lost stream. The host has its own timeouts.
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = 24 * time.Hour
	config.StreamOpenTimeout = 0
	// A call's stream is half closed from the end of its stdin to its reply, which can be hours.
	config.StreamCloseTimeout = 0
	config.MaxStreamWindowSize = 1 << 20
	return config
}

// Answer writes the guest's side of one call. It is safe for concurrent use.
type Answer struct {
	mu     sync.Mutex
	stream io.Writer
	frame  []byte
}

// NewAnswer answers on stream.
func NewAnswer(stream io.Writer) *Answer { return &Answer{stream: stream} }

// Output returns a writer whose bytes reach the host on channel.
func (a *Answer) Output(channel Channel) io.Writer { return output{a, channel} }

// Started tells the host that the command is running.
func (a *Answer) Started() { _ = a.send(startedChannel, nil) } // If this fails, the host finds the stream lost.

// Finish sends the reply that ends the call.
func (a *Answer) Finish(reply Reply) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(reply); err != nil {
		return err
	}
	return a.send(replyChannel, encoded.Bytes())
}

func (a *Answer) send(channel Channel, payload []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.frame = append(a.frame[:0], byte(channel))
	a.frame = binary.BigEndian.AppendUint32(a.frame, uint32(len(payload)))
	a.frame = append(a.frame, payload...)
	_, err := a.stream.Write(a.frame)
	return err
}

type output struct {
	answer  *Answer
	channel Channel
}

func (o output) Write(p []byte) (int, error) {
	for sent := 0; sent < len(p); sent += maxFrame {
		if err := o.answer.send(o.channel, p[sent:min(sent+maxFrame, len(p))]); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

// readAnswer copies a call's output until its reply. Nothing in it is trusted.
func readAnswer(stream io.Reader, streams IO) (Reply, error) {
	var header [headerSize]byte
	var payload bytes.Buffer
	for {
		if _, err := io.ReadFull(stream, header[:]); err != nil {
			return Reply{}, fmt.Errorf("%w: %w", ErrLost, err)
		}
		size := int64(binary.BigEndian.Uint32(header[1:]))
		if size > maxFrame {
			return Reply{}, fmt.Errorf("%w: a frame of %d bytes", ErrLost, size)
		}
		payload.Reset()
		if _, err := io.CopyN(&payload, stream, size); err != nil {
			return Reply{}, fmt.Errorf("%w: %w", ErrLost, err)
		}
		var err error
		switch Channel(header[0]) {
		case Stdout:
			_, err = payload.WriteTo(streams.Stdout)
		case Stderr:
			_, err = payload.WriteTo(streams.Stderr)
		case startedChannel:
			if streams.Started != nil {
				streams.Started()
				streams.Started = nil
			}
		case replyChannel:
			var reply Reply
			if err := gob.NewDecoder(&payload).Decode(&reply); err != nil {
				return Reply{}, fmt.Errorf("%w: %w", ErrLost, err)
			}
			return reply, nil
		default:
			err = fmt.Errorf("%w: a frame of kind %d", ErrLost, header[0])
		}
		if err != nil {
			return Reply{}, err
		}
	}
}

// Conn makes a stream behave as a TCP connection does. In yamux, Close ends
// only the sending half and leaves a blocked Read waiting.
type Conn struct {
	*yamux.Stream
	// Closed, if set, is called once, at the first Close.
	Closed func()
	once   sync.Once
}

// Read reports a deadline with the standard error. After yamux's own, TLS would take the connection for broken, and an HTTP server
// interrupts a read with a deadline after every request.
func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Stream.Read(p)
	if errors.Is(err, yamux.ErrTimeout) {
		err = os.ErrDeadlineExceeded
	}
	return n, err
}

// CloseWrite tells the other end that nothing more will come.
func (c *Conn) CloseWrite() error { return c.Stream.Close() }

// Close ends both halves.
func (c *Conn) Close() error {
	if c.Closed != nil {
		c.once.Do(c.Closed)
	}
	_ = c.SetDeadline(time.Unix(1, 0))
	return c.Stream.Close()
}

type halfCloser interface{ CloseWrite() error }

// Splice copies between two connections until both directions have ended, and closes them.
func Splice(a, b net.Conn) {
	relay := func(to, from net.Conn) {
		// Hiding ReadFrom and WriteTo keeps the large buffer in use.
		_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 128<<10))
		if half, ok := to.(halfCloser); ok && err == nil {
			_ = half.CloseWrite()
			return
		}
		_ = to.Close()
		_ = from.Close()
	}
	var both sync.WaitGroup
	both.Go(func() { relay(a, b) })
	relay(b, a)
	both.Wait()
	_ = a.Close()
	_ = b.Close()
}
