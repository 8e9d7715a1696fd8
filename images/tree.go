package images

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// tree is a small filesystem in memory, keyed by absolute path. Everybody may
// read all of it, and the folders above each entry are implied.
type tree map[string]node

// node is a folder, a symlink or, by default, a file.
type node struct {
	folder bool
	link   string
	data   []byte
}

func (t tree) paths() []string { return slices.Sorted(maps.Keys(t)) }

func (t tree) digest() string {
	hash := sha256.New()
	for _, path := range t.paths() {
		n := t[path]
		fmt.Fprintf(hash, "%s\x00%t\x00%s\x00%d\x00", path, n.folder, n.link, len(n.data))
		hash.Write(n.data)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// save writes a tree to the cache, once, and returns its folder.
func (s Store) save(t tree) (string, error) {
	dir := filepath.Join(s.Dir, "trees", t.digest())
	return dir, makeOnce(dir, func(dir string) error {
		// Backwards, so that nothing is ever written through one of the tree's own symlinks.
		for _, path := range slices.Backward(t.paths()) {
			if err := t[path].write(filepath.Join(dir, path)); err != nil {
				return fmt.Errorf("write %s of the image: %w", path, err)
			}
		}
		return nil
	})
}

func (n node) write(path string) error {
	if n.folder {
		return makeFolder(path)
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if n.link != "" {
		return os.Symlink(n.link, path)
	}
	return writeFile(path, bytes.NewReader(n.data), 0o644)
}

func (t tree) writeTar(w io.Writer) error {
	// Docker would make the implied folders itself, but not always readable.
	all := maps.Clone(t)
	for path := range t {
		for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
			all[dir] = node{folder: true}
		}
	}
	archive := tar.NewWriter(w)
	for _, path := range all.paths() {
		n := all[path]
		header := &tar.Header{Name: path[1:], Typeflag: tar.TypeReg, Mode: 0o644, Size: int64(len(n.data))}
		if n.folder {
			header.Typeflag, header.Mode = tar.TypeDir, 0o755
		} else if n.link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, n.link
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(n.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
