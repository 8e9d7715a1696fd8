package pid1

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"ralph/sandbox/guest"
)

// stamp identifies the state of a file. No unprivileged process can set a
// change time, so an equal stamp means that the file was left alone.
type stamp struct {
	inode   uint64
	changed int64
	size    int64
	mode    uint32
}

func (s stamp) isDir() bool { return s.mode&syscall.S_IFMT == syscall.S_IFDIR }

// checkpoint is the state of a worktree that a rollback returns to. It is held in memory, where no command can alter it.
type checkpoint struct {
	checkout  guest.Checkout
	files     map[string]stamp
	index     []byte
	indexTime time.Time
}

func newCheckpoint(c guest.Checkout) (*checkpoint, error) {
	c.Have = ""
	cp := &checkpoint{checkout: c, files: map[string]stamp{}}
	info, err := os.Stat(ownIndex)
	if err != nil {
		return nil, err
	}
	cp.indexTime = info.ModTime()
	if cp.index, err = os.ReadFile(ownIndex); err != nil {
		return nil, err
	}
	return cp, walkStamps(func(path string, now stamp) error {
		cp.files[path] = now
		return nil
	})
}

func (w *workspace) rollback(installed time.Time) (damaged bool, err error) {
	cp := w.checkpoint
	w.index = nil
	if cp == nil {
		return false, errors.New("nothing was marked")
	}
	restoreDirModes()
	if err := errors.Join(walkStamps(cp.restore), empty(guest.GitDir)); err != nil {
		return false, err
	}
	if err := errors.Join(os.WriteFile(ownIndex, cp.index, 0o644), os.Chtimes(ownIndex, cp.indexTime, cp.indexTime)); err != nil {
		return false, err
	}
	if err := w.checkout(cp.checkout); err != nil {
		return false, err
	}
	// What is left in files was changed or removed, and git has brought back the tracked ones. Losing a file that is newer than
	// setup does no harm: it was a cache, which a tool will make again.
	for path, was := range cp.files {
		if _, err := os.Lstat(path); err != nil && !time.Unix(0, was.changed).After(installed) {
			return true, nil // The error only says that the file is missing.
		}
	}
	return false, nil
}

// restore removes a file that is new or changed. One that is unchanged is deleted from files, which ends up listing the losses.
func (cp *checkpoint) restore(path string, now stamp) error {
	was := cp.files[path]
	switch {
	case was.isDir() && now.isDir() && was.inode == now.inode:
		delete(cp.files, path)
		if was.mode != now.mode {
			return syscall.Chmod(path, was.mode&^syscall.S_IFMT)
		}
		return nil
	case was == now:
		delete(cp.files, path)
		return nil
	}
	if err := removeAll(path); err != nil || !now.isDir() {
		return err
	}
	return fs.SkipDir
}

// walkStamps visits the workspace, less its .git, and the cache. A folder is visited before it is read.
func walkStamps(visit func(path string, now stamp) error) error {
	step := func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		var stat syscall.Stat_t
		if err := syscall.Lstat(path, &stat); err != nil {
			return err
		}
		now := stamp{stat.Ino, stat.Ctim.Nano(), stat.Size, stat.Mode}
		if path == workspaceRepo && now.isDir() {
			return fs.SkipDir
		}
		return visit(path, now)
	}
	return errors.Join(filepath.WalkDir(guest.Workspace, step), filepath.WalkDir(guest.Cache, step))
}
