package pid1

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"

	"ralph/sandbox/guest"
)

// worktreeDirs are the writable folders that outlive the container.
var worktreeDirs = []string{guest.Workspace, guest.Cache, guest.GitDir}

// restoreDirModes undoes a command's chmod of the worktreeDirs themselves.
func restoreDirModes() {
	for _, root := range worktreeDirs {
		_ = os.Chmod(root, 0o755)
	}
}

// makeAccessible makes everything below root readable and removable, and removes FIFOs and sockets.
func makeAccessible(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Type() == fs.ModeSymlink {
			return nil
		}
		needed := fs.FileMode(0o400)
		if entry.IsDir() {
			needed = 0o700
		}
		if info, err := entry.Info(); err == nil && info.Mode()&needed != needed {
			_ = os.Chmod(path, info.Mode()|needed)
		}
		if !entry.IsDir() && !entry.Type().IsRegular() {
			// Opening a FIFO releases whoever waits on it.
			fifo, _ := os.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0)
			_, _ = os.Remove(path), fifo.Close()
		}
		return nil
	})
}

// removeAll also removes what a command has write-protected.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	makeAccessible(path)
	return os.RemoveAll(path)
}

func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, removeAll(filepath.Join(dir, entry.Name())))
	}
	return err
}

func writeFiles(dir string, files []guest.File) error {
	for _, file := range files {
		path := filepath.Join(dir, file.Path)
		if file.Link != "" {
			if err := os.Symlink(file.Link, path); err != nil {
				return err
			}
			continue
		}
		if hasContent(path, file.Data) {
			continue
		}
		mode := fs.FileMode(0o644)
		if file.Executable {
			mode = 0o755
		}
		if err := errors.Join(removeAll(path), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
			return err
		}
		if err := os.WriteFile(path, file.Data, mode); err != nil {
			return err
		}
	}
	return nil
}

// hasContent reports whether path is a regular file with that content.
func hasContent(path string, content []byte) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(content)) {
		return false
	}
	data, err := os.ReadFile(path)
	return err == nil && bytes.Equal(data, content)
}

// copyFile keeps the mode, and the time by which git and build tools tell what is new.
func copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	return createFile(to, info, source)
}

// createFile writes a new file, with the permissions and the time of like.
func createFile(path string, like fs.FileInfo, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, like.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close(), os.Chtimes(path, like.ModTime(), like.ModTime()))
}

func copyTree(to, from string) error {
	var copies errgroup.Group
	copies.SetLimit(runtime.GOMAXPROCS(0))
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		target := to + path[len(from):]
		switch {
		case err != nil || path == from:
			return err
		case entry.IsDir():
			return os.Mkdir(target, 0o755)
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(path)
			return errors.Join(err, os.Symlink(link, target))
		case entry.Type().IsRegular():
			copies.Go(func() error { return copyFile(target, path) })
		}
		return nil
	})
	return errors.Join(err, copies.Wait())
}

func resetWorktree(seed string) error {
	restoreDirModes()
	for _, root := range worktreeDirs {
		if err := empty(root); err != nil {
			return err
		}
	}
	if seed == "" {
		return nil
	}
	return errors.Join(
		copyTree(guest.Workspace, filepath.Join(guest.SeedDir, seed, "workspace")),
		copyTree(guest.Cache, filepath.Join(guest.SeedDir, seed, "cache")))
}

func sendFile(path string, to io.Writer) error {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return nil // Anything but a regular file counts as missing.
	}
	makeAccessible(path)
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
