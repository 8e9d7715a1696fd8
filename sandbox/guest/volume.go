package guest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"
)

// VolumeInfo lets the host tell whether a remote worktree's volume is still as it left it.
type VolumeInfo struct {
	// ID is the one that ResetVolume last gave it. It is empty if any part of the volume has been replaced since.
	ID string
	// Fingerprint changes with any change to the files under StoreDir.
	Fingerprint string
}

// Inspect describes the volume, and removes what commands have left in PersistentDir.
func (c *Client) Inspect(ctx context.Context) (VolumeInfo, error) {
	reply, err := c.ask(ctx, Request{Call: CallInspect})
	return reply.VolumeInfo, err
}

// AddPack adds the git pack that write produces to StoreDir, and returns the new fingerprint. With first, it empties that
// folder beforehand.
func (c *Client) AddPack(ctx context.Context, first bool, write func(io.Writer) error) (fingerprint string, err error) {
	reply, err := c.feed(ctx, Request{Call: CallAddPack, Clear: first}, write)
	return reply.VolumeInfo.Fingerprint, err
}

// AddLFS is like AddPack, for a tar archive of LFS objects.
func (c *Client) AddLFS(ctx context.Context, write func(io.Writer) error) (fingerprint string, err error) {
	reply, err := c.feed(ctx, Request{Call: CallAddLFS}, write)
	return reply.VolumeInfo.Fingerprint, err
}

// Export writes a folder as an archive for Import. With no folder, it writes the workspace and the cache as an archive for
// ResetVolume.
func (c *Client) Export(ctx context.Context, folder string, to io.Writer) error {
	_, err := c.call(ctx, Request{Call: CallExport, Path: folder}, IO{Stdout: to, Stderr: io.Discard})
	return err
}

// Import replaces a folder by the export of it that write produces.
func (c *Client) Import(ctx context.Context, folder string, write func(io.Writer) error) error {
	_, err := c.feed(ctx, Request{Call: CallImport, Path: folder}, write)
	return err
}

// ResetVolume is like Reset, and also gives the volume an id. write produces the seed: an archive from Export, or nothing.
func (c *Client) ResetVolume(ctx context.Context, id string, cacheOnly bool, write func(io.Writer) error) (time.Time, error) {
	reply, err := c.feed(ctx, Request{Call: CallResetVolume, ID: id, CacheOnly: cacheOnly}, write)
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
		// If write failed, that is the real cause: the guest only saw its input end early.
		return reply, cmp.Or(cause, err)
	default:
		reader.Close()
		if cause := <-written; err == nil && !errors.Is(cause, io.ErrClosedPipe) {
			err = cause
		}
		return reply, err
	}
}
