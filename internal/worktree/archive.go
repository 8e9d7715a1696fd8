package worktree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/docker/go-units"

	"ralph/internal/bounded"
	"ralph/sandbox"
	"ralph/sandbox/guest"
)

// Carry makes a folder of the cache reach the next container that calls Carry, even if the worktree is ephemeral. There the
// host saves the folder as an archive after Snapshot.
func (c *Container) Carry(ctx context.Context, folder string) error {
	if !c.w.storage.ephemeral() {
		return nil
	} else if c.carried = folder; !c.w.carrying {
		return nil
	}
	err := c.call(ctx, func(ctx context.Context) error { return c.client.Import(ctx, folder, contentOf(c.w.carriedFile())) })
	// An archive that cannot be unpacked must not fail every retry too.
	c.w.carrying = err == nil || errors.Is(err, guest.ErrLost)
	return err
}

func (w *Worktree) carriedFile() string { return filepath.Join(w.dir, "carried") }

// saveCarried saves the folder that Carry named. On failure the last archive stays, and the snapshot is still good.
func (c *Container) saveCarried(ctx context.Context) {
	if c.carried != "" && c.export(ctx, c.carried, c.w.carriedFile()) == nil {
		c.w.carrying = true
	}
}

// export writes a folder of the worktree, or with "" all of it, to an archive on the host. The file appears only if it is
// complete.
func (c *Container) export(ctx context.Context, folder, path string) error {
	file, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	limit := cmp.Or(c.pool.Policy.Disk, maxUpload)
	limited := &bounded.Cap{To: file, Left: limit, Full: sandbox.UnfitError(
		"what setup installed is larger than " + units.BytesSize(float64(limit)) + " even when compressed: raise safety.disk")}
	err = c.call(ctx, func(ctx context.Context) error { return c.client.Export(ctx, folder, limited) })
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func contentOf(path string) func(io.Writer) error {
	return func(to io.Writer) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(to, file)
		return err
	}
}
