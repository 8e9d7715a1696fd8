package pid1

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// writeTar writes what is below roots as a tar archive: files, folders and symlinks, with their modes and times.
func writeTar(to io.Writer, roots ...string) error {
	archive := tar.NewWriter(to)
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || path == root {
				return err
			}
			return writeTarEntry(archive, path, entry)
		})
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func writeTarEntry(archive *tar.Writer, path string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	// Only this format keeps the fractions of a second, which build tools compare.
	header := &tar.Header{Name: path, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch entry.Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(path)
	case 0:
		header.Size = info.Size()
	default:
		return nil
	}
	if err := errors.Join(err, archive.WriteHeader(header)); err != nil || header.Size == 0 {
		return err
	}
	return sendFile(path, archive)
}

// extractTar writes the wanted entries of a tar archive below dir. It reads the input to its end, so that gzip checks its
// checksum.
func extractTar(dir string, from io.Reader, wanted func(path string) bool) error {
	for archive := tar.NewReader(from); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, from)
			return err
		} else if err != nil {
			return err
		}
		if path := filepath.Join(dir, header.Name); wanted(path) {
			if err := extractTarEntry(path, header, archive); err != nil {
				return err
			}
		}
	}
}

func extractTarEntry(path string, header *tar.Header, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return os.Mkdir(path, 0o755)
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, path)
	}
	return createFile(path, header.FileInfo(), content)
}
