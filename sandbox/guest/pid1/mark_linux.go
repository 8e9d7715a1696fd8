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

// mark is the state of a worktree, held in memory where no command can reach it.
type mark struct {
	checkout  guest.Checkout
	files     map[string]stamp
	index     []byte
	indexTime time.Time
}

func newMark(c guest.Checkout) (*mark, error) {
	c.Have = ""
	m := &mark{checkout: c, files: map[string]stamp{}}
	info, err := os.Stat(ownIndex)
	if err != nil {
		return nil, err
	}
	m.indexTime = info.ModTime()
	if m.index, err = os.ReadFile(ownIndex); err != nil {
		return nil, err
	}
	return m, walkStamps(func(path string, now stamp) error {
		m.files[path] = now
		return nil
	})
}

func (w *workspace) discard(installed time.Time) (damaged bool, err error) {
	m := w.mark
	w.ledger = nil
	if m == nil {
		return false, errors.New("nothing was marked")
	}
	reclaimRoots()
	if err := errors.Join(walkStamps(m.restore), empty(guest.GitDir)); err != nil {
		return false, err
	}
	if err := errors.Join(os.WriteFile(ownIndex, m.index, 0o644), os.Chtimes(ownIndex, m.indexTime, m.indexTime)); err != nil {
		return false, err
	}
	if err := w.checkout(m.checkout); err != nil {
		return false, err
	}
	// What is left in files was changed or removed. Git has brought back the
	// tracked ones, and a file newer than setup was a cache that a tool will make again.
	for path, was := range m.files {
		if _, err := os.Lstat(path); err != nil && !time.Unix(0, was.changed).After(installed) {
			return true, nil // A missing file is the finding.
		}
	}
	return false, nil
}

// restore removes a file that is new or changed, and forgets one that is not.
func (m *mark) restore(path string, now stamp) error {
	was := m.files[path]
	switch {
	case was.isDir() && now.isDir() && was.inode == now.inode:
		delete(m.files, path)
		if was.mode != now.mode {
			return syscall.Chmod(path, was.mode&^syscall.S_IFMT)
		}
		return nil
	case was == now:
		delete(m.files, path)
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
