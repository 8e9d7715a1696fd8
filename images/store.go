// Package images makes the root filesystems that containers run on: the view
// of the host's programs, and OCI images that it pulls, unpacks or describes
// for a build.
package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"ralph/internal/statefile"
	"ralph/sandbox"
)

// Store keeps root filesystems in a cache folder. Processes may share one.
type Store struct {
	// Dir is made when it is first needed.
	Dir string
	// Connect reaches the local Docker daemon, whose images are preferred to a
	// registry's. It may be nil, and its failure only means that there are none.
	Connect func(context.Context) (Daemon, error)
}

// Daemon is a source of local images.
type Daemon interface {
	// ImageID returns "" for an image that the daemon does not have.
	ImageID(ctx context.Context, name string) (string, error)
	// Save returns an image in the format of `docker save`.
	Save(ctx context.Context, id string) (io.ReadCloser, error)
	Close() error
}

// Folder prepares an image whose Ref is a folder that holds its root filesystem.
func (s Store) Folder(ctx context.Context, request sandbox.ImageRequest, user sandbox.User) (sandbox.Image, error) {
	if request.Name == sandbox.HostImage {
		view, err := s.Host(request.Hidden, user)
		return view.Image, err
	}
	image, err := s.unpacked(ctx, request)
	if err != nil {
		return sandbox.Image{}, err
	}
	return s.Complete(image, user)
}

// makeOnce creates dir with the content that fill gives it, unless it exists.
// The folder appears whole or not at all, and only one process fills it.
func makeOnce(dir string, fill func(dir string) error) error {
	if exists(dir) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return fmt.Errorf("make the image cache: %w", err)
	}
	lock, err := statefile.WaitLock(dir + ".lock")
	if err != nil {
		return fmt.Errorf("lock the image cache: %w", err)
	}
	defer lock.Release() //nolint:errcheck // a file that stays behind holds no lock
	if exists(dir) {
		return nil
	}
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil { // left by a process that was killed
		return err
	}
	err = makeFolder(partial)
	if err == nil {
		err = fill(partial)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	return os.Rename(partial, dir)
}

// makeFolder is like os.MkdirAll, but lets everybody in whatever the umask is.
func makeFolder(dir string) error {
	err := os.Mkdir(dir, 0o755)
	if errors.Is(err, fs.ErrNotExist) {
		if err = makeFolder(filepath.Dir(dir)); err == nil {
			err = os.Mkdir(dir, 0o755)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func report(request sandbox.ImageRequest, message string) {
	if request.Progress != nil {
		request.Progress(message)
	}
}
