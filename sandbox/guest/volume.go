package guest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"
)

// Contents is what a remote worktree's volume turns out to hold.
type Contents struct {
	// ID is the one that Refill last gave it. It is empty if any part of the volume has been replaced since.
	ID string
	// Seal changes with any change to the files under StoreDir.
	Seal string
}

// Inspect looks at the volume, and removes what commands have left in KeptDir.
func (c *Client) Inspect(ctx context.Context) (Contents, error) {
	reply, err := c.ask(ctx, Request{Call: CallInspect})
	return reply.Contents, err
}

// Stock adds the git pack that write produces to StoreDir, and returns the new seal. With afresh, it first empties that folder.
func (c *Client) Stock(ctx context.Context, afresh bool, write func(io.Writer) error) (seal string, err error) {
	reply, err := c.feed(ctx, Request{Call: CallStock, Afresh: afresh}, write)
	return reply.Contents.Seal, err
}

// StockLFS is Stock for a tar archive of LFS objects.
func (c *Client) StockLFS(ctx context.Context, write func(io.Writer) error) (seal string, err error) {
	reply, err := c.feed(ctx, Request{Call: CallStockLFS}, write)
	return reply.Contents.Seal, err
}

// Export writes a folder as an archive for Import or, with no folder, the workspace and the cache as one for Refill.
func (c *Client) Export(ctx context.Context, folder string, to io.Writer) error {
	_, err := c.call(ctx, Request{Call: CallExport, Path: folder}, IO{Stdout: to, Stderr: io.Discard})
	return err
}

// Import replaces a folder by the export of it that write produces.
func (c *Client) Import(ctx context.Context, folder string, write func(io.Writer) error) error {
	_, err := c.feed(ctx, Request{Call: CallImport, Path: folder}, write)
	return err
}

// Refill is Replace for a volume, which it gives an id. The seed is what write produces: an export, or nothing.
func (c *Client) Refill(ctx context.Context, id string, cacheOnly bool, write func(io.Writer) error) (time.Time, error) {
	reply, err := c.feed(ctx, Request{Call: CallRefill, ID: id, CacheOnly: cacheOnly}, write)
	return reply.Now, err
}

// Free returns the space that is left on the workspace's disk. It may be called during a Run.
func (c *Client) Free(ctx context.Context) (int64, error) {
	reply, err := c.ask(ctx, Request{Call: CallFree})
	return reply.Bytes, err
}

// feed makes a call whose input is what write produces. It holds none of that in memory.
func (c *Client) feed(ctx context.Context, request Request, write func(io.Writer) error) (Reply, error) {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(writer)
		written <- err
		writer.CloseWithError(err)
	}()
	reply, err := c.call(ctx, request, IO{Stdin: reader, Stdout: io.Discard, Stderr: io.Discard})
	select {
	case cause := <-written:
		// The guest took input that was cut short for a fault of its own, or did not notice.
		return reply, cmp.Or(cause, err)
	default:
		reader.Close()
		if cause := <-written; err == nil && !errors.Is(cause, io.ErrClosedPipe) {
			err = cause
		}
		return reply, err
	}
}
