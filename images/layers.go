package images

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	maxImageSize    = 32 << 30
	maxImageEntries = 4_000_000

	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
)

// extractor applies layers to a folder. It trusts no name in them: each is
// resolved as if the folder were /. Owners, devices and setuid bits are
// dropped, so the result is harmless on the host and its user can delete it.
type extractor struct {
	root          string
	size, entries int64
	// fresh holds the paths that the current layer wrote. A whiteout (a deletion marker) removes only what earlier layers wrote.
	fresh map[string]bool
}

func applyLayers(ctx context.Context, image v1.Image, root string) error {
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	if err := makeFolder(root); err != nil {
		return err
	}
	x := &extractor{root: root}
	for _, layer := range layers {
		if err := x.applyLayer(ctx, layer); err != nil {
			return err
		}
	}
	return nil
}

func (x *extractor) applyLayer(ctx context.Context, layer v1.Layer) error {
	stream, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer stream.Close()
	x.fresh = map[string]bool{}
	archive := tar.NewReader(stream)
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// A download's digest is checked when its last byte is read.
			_, err = io.Copy(io.Discard, stream)
			return err
		} else if err != nil {
			return err
		}
		x.entries++
		if header.Size > maxImageSize-x.size || x.entries > maxImageEntries {
			return fmt.Errorf("it has more than %d GiB or %d files: use a smaller image", maxImageSize>>30, maxImageEntries)
		}
		x.size += max(header.Size, 0)
		if err := x.applyEntry(header, archive); err != nil {
			return fmt.Errorf("%q: %w", header.Name, err)
		}
	}
	return ctx.Err()
}

// locate follows every symlink in a name but its last element.
func (x *extractor) locate(name string) (string, error) {
	dir, base := path.Split(path.Clean("/" + name))
	parent, err := securejoin.SecureJoin(x.root, dir)
	return filepath.Join(parent, base), err
}

func (x *extractor) applyEntry(header *tar.Header, content io.Reader) error {
	target, err := x.locate(header.Name)
	if err != nil || target == x.root {
		return err
	}
	dir, base := filepath.Dir(target), filepath.Base(target)
	if base == opaqueWhiteout {
		return x.removeOlder(dir)
	}
	if name, ok := strings.CutPrefix(base, whiteoutPrefix); ok {
		if name == "" || name == "." || name == ".." {
			return errors.New("the whiteout names no file")
		}
		return os.RemoveAll(filepath.Join(dir, name))
	}
	if err := makeFolder(dir); err != nil {
		return err
	}
	for made := target; made != x.root && !x.fresh[made]; made = filepath.Dir(made) {
		x.fresh[made] = true
	}
	if old, err := os.Lstat(target); err == nil && (!old.IsDir() || header.Typeflag != tar.TypeDir) {
		if err := os.RemoveAll(target); err != nil {
			return err
		}
	}
	return x.create(target, header, content)
}

func (x *extractor) create(target string, header *tar.Header, content io.Reader) error {
	mode := fs.FileMode(header.Mode).Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		if err := makeFolder(target); err != nil {
			return err
		}
		return os.Chmod(target, mode|0o700)
	case tar.TypeReg, tar.TypeGNUSparse:
		if err := writeFile(target, content, mode|0o600); err != nil {
			return err
		}
		// Python's compiled files are valid only while their sources keep their times.
		return os.Chtimes(target, header.ModTime, header.ModTime)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, target)
	case tar.TypeLink:
		original, err := x.locate(header.Linkname)
		if err != nil {
			return err
		}
		return os.Link(original, target)
	}
	return nil
}

// removeOlder empties a folder of what earlier layers put there.
func (x *extractor) removeOlder(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		var err error
		if child := filepath.Join(dir, entry.Name()); !x.fresh[child] {
			err = os.RemoveAll(child)
		} else if entry.IsDir() {
			err = x.removeOlder(child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeFile makes a new file with exactly the given mode.
func writeFile(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}
