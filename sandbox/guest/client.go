package guest

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/hashicorp/yamux"
)

// ErrLost reports a stream that broke or stopped making sense.
var ErrLost = errors.New("the stream to the container was lost")

// maxConnections bounds what a sandbox can make the host hold open. Further ones wait.
const maxConnections = 256

// Client is the host's end of the stream. Stop, CPU, Growth and Free may be called during a Run. The guest answers the other
// calls one at a time.
type Client struct {
	stream  *Watchdog
	session *yamux.Session
}

// Connect speaks to the guest on stream. Each connection to one of the guest's
// ports is given to serve, which must close it.
func Connect(stream io.ReadWriter, serve func(port uint16, conn net.Conn)) (*Client, error) {
	watchdog := &Watchdog{ReadWriter: stream}
	session, err := yamux.Client(watchdog, SessionConfig())
	if err != nil {
		return nil, err
	}
	go accept(session, serve)
	return &Client{watchdog, session}, nil
}

func accept(session *yamux.Session, serve func(uint16, net.Conn)) {
	slots := make(chan struct{}, maxConnections)
	for {
		select {
		case slots <- struct{}{}:
		case <-session.CloseChan():
			return
		}
		stream, err := session.AcceptStream()
		if err != nil {
			return
		}
		go func() {
			conn := &Conn{Stream: stream, Closed: func() { <-slots }}
			var port uint16
			if binary.Read(conn, binary.BigEndian, &port) != nil {
				_ = conn.Close()
				return
			}
			serve(port, shrinkingConn{conn})
		}()
	}
}

// shrinkingConn frees its receive buffer whenever that is empty. Yamux would otherwise keep a buffer as large as the agent's
// largest request for as long as the connection lasts.
type shrinkingConn struct{ *Conn }

func (f shrinkingConn) Read(p []byte) (int, error) {
	f.Shrink()
	return f.Conn.Read(p)
}

// Lost reports whether the stream has ended.
func (c *Client) Lost() bool { return c.session.IsClosed() }

// IO is a command's standard streams. Stdin may be nil.
type IO struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Started, if set, is called once the command is running, on the goroutine that runs it.
	Started func()
}

func (c *Client) call(ctx context.Context, request Request, streams IO) (Reply, error) {
	stream, err := c.session.OpenStream()
	if err != nil {
		return Reply{}, fmt.Errorf("%w: %w", ErrLost, err)
	}
	conn := &Conn{Stream: stream}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	// A failure to send shows as a missing reply.
	go func() {
		buffered := bufio.NewWriter(conn)
		if gob.NewEncoder(buffered).Encode(request) == nil && buffered.Flush() == nil && streams.Stdin != nil {
			_, _ = io.Copy(conn, streams.Stdin)
		}
		_ = conn.CloseWrite()
	}()
	reply, err := readAnswer(conn, streams)
	switch {
	case err != nil && ctx.Err() != nil:
		return reply, context.Cause(ctx)
	case err == nil && reply.Unfit:
		return reply, UnfitError(reply.Err)
	case err == nil && reply.Content:
		return reply, ContentError(reply.Err)
	case err == nil && reply.Err != "":
		return reply, fmt.Errorf("in the sandbox: %s", reply.Err)
	}
	return reply, err
}

func (c *Client) ask(ctx context.Context, request Request) (Reply, error) {
	return c.call(ctx, request, IO{Stdout: io.Discard, Stderr: io.Discard})
}

// Hello waits for the guest to be ready, and reports whether it can enforce command rules.
func (c *Client) Hello(ctx context.Context, hello Hello) (confined bool, err error) {
	reply, err := c.ask(ctx, Request{Call: CallHello, Hello: hello})
	return !reply.Unconfined, err
}

// Checkout brings the workspace to a tree. Ignored files stay.
func (c *Client) Checkout(ctx context.Context, checkout Checkout) error {
	_, err := c.ask(ctx, Request{Call: CallCheckout, Checkout: checkout})
	return err
}

// Run runs a command, then kills every process that it left. While services
// run, it kills only the command's process group, and any call but Run and Modified kills the rest.
func (c *Client) Run(ctx context.Context, command Command, streams IO) (Exit, error) {
	reply, err := c.call(ctx, Request{Call: CallRun, Command: command}, streams)
	return reply.Exit, err
}

// KillServices kills every process in the container but the guest.
func (c *Client) KillServices(ctx context.Context) error {
	_, err := c.ask(ctx, Request{Call: CallKillServices})
	return err
}

// Stop kills the command with that id, or keeps it from starting.
func (c *Client) Stop(ctx context.Context, id int) error {
	_, err := c.ask(ctx, Request{Call: CallStop, Command: Command{ID: id}})
	return err
}

// CPU returns the processor time that commands have used in this container.
func (c *Client) CPU(ctx context.Context) (time.Duration, error) {
	reply, err := c.ask(ctx, Request{Call: CallCPU})
	return reply.CPU, err
}

// Growth returns the disk space taken by files written since the running command started.
func (c *Client) Growth(ctx context.Context) (int64, error) {
	reply, err := c.ask(ctx, Request{Call: CallGrowth})
	return reply.Bytes, err
}

// Snapshot records the workspace, last brought to from, as a tree. It writes the objects that the store may
// lack to pack, and new LFS objects to lfs. With restore, tracked files that are missing are put back first.
func (c *Client) Snapshot(ctx context.Context, from Checkout, restore bool, pack, lfs io.Writer) (Snapshot, error) {
	from.Files = slices.Clone(from.Files)
	for i := range from.Files {
		from.Files[i].Data = nil // Only their paths matter here.
	}
	reply, err := c.call(ctx, Request{Call: CallSnapshot, Checkout: from, Restore: restore}, IO{Stdout: pack, Stderr: lfs})
	return reply.Snapshot, err
}

// Modified writes the paths of the tracked files that differ from the checkout, each followed by NUL.
// It leaves the services running.
func (c *Client) Modified(ctx context.Context, to io.Writer) error {
	_, err := c.call(ctx, Request{Call: CallModified}, IO{Stdout: to, Stderr: io.Discard})
	return err
}

// Checkpoint records the state of every file in the workspace and the cache, for Rollback.
func (c *Client) Checkpoint(ctx context.Context) error {
	_, err := c.ask(ctx, Request{Call: CallCheckpoint})
	return err
}

// Rollback removes whatever was written since Checkpoint, and restores tracked files. damaged is set if a file that setup made
// is gone afterwards. installed is when setup ended.
func (c *Client) Rollback(ctx context.Context, installed time.Time) (damaged bool, err error) {
	reply, err := c.ask(ctx, Request{Call: CallRollback, Since: installed})
	return reply.Damaged, err
}

// DropOutputs removes the ignored files that were made after setup, which ended at installed.
func (c *Client) DropOutputs(ctx context.Context, installed time.Time) error {
	_, err := c.ask(ctx, Request{Call: CallDropOutputs, Since: installed})
	return err
}

// Reset empties the workspace and the cache, and fills them from a folder of SeedDir, if one is named. It returns the
// container's time when that is done.
func (c *Client) Reset(ctx context.Context, seed string, cacheOnly bool) (time.Time, error) {
	reply, err := c.ask(ctx, Request{Call: CallReset, Path: seed, CacheOnly: cacheOnly})
	return reply.Now, err
}

// Installed lists the untracked files that git does not ignore, and gives the container's time.
func (c *Client) Installed(ctx context.Context, from Checkout) (paths []string, now time.Time, err error) {
	from.Files = nil
	reply, err := c.ask(ctx, Request{Call: CallInstalled, Checkout: from})
	return reply.Paths, reply.Now, err
}

// ReadFile copies a regular file out of the container. A missing one gives no bytes.
func (c *Client) ReadFile(ctx context.Context, path string, to io.Writer) error {
	_, err := c.call(ctx, Request{Call: CallReadFile, Path: path}, IO{Stdout: to, Stderr: io.Discard})
	return err
}
