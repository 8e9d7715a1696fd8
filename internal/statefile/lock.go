package statefile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// ErrHeld reports a lock that a live process holds.
var ErrHeld = errors.New("the lock is held")

// Lock is a file under an exclusive lock. The kernel releases it when its
// process dies, so a file that a dead process left never blocks.
type Lock struct{ file *os.File }

// TryLock takes the lock at path, or returns ErrHeld.
func TryLock(path string) (*Lock, error) { return lock(path, syscall.LOCK_NB) }

// WaitLock takes the lock at path, as soon as it is free.
func WaitLock(path string) (*Lock, error) { return lock(path, 0) }

func lock(path string, flags int) (*Lock, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|flags); err != nil {
			_ = file.Close()
			if errors.Is(err, syscall.EWOULDBLOCK) && Held(path) {
				return nil, ErrHeld
			} else if errors.Is(err, syscall.EWOULDBLOCK) {
				continue // It was only being probed.
			}
			return nil, &fs.PathError{Op: "lock", Path: path, Err: err}
		}
		// The last holder may have removed the file after it was opened here.
		if l := (&Lock{file}); l.inPlace() {
			return l, nil
		}
		_ = file.Close()
	}
}

func (l *Lock) inPlace() bool {
	ours, err := l.file.Stat()
	named, namedErr := os.Lstat(l.file.Name())
	return err == nil && namedErr == nil && os.SameFile(ours, named)
}

// Set replaces the content of the locked file.
func (l *Lock) Set(content string) error {
	_, err := l.file.WriteAt([]byte(content), 0)
	return errors.Join(err, l.file.Truncate(int64(len(content))))
}

// Release removes the file and frees the lock.
func (l *Lock) Release() error {
	var err error
	if l.inPlace() {
		err = os.Remove(l.file.Name())
	}
	return errors.Join(err, l.file.Close())
}

// Held reports whether a live process holds the lock at path.
func Held(path string) bool { return probe(path, syscall.LOCK_NB) }

// WaitFree returns once no process holds the lock at path.
func WaitFree(path string) { probe(path, 0) }

func probe(path string, flags int) (held bool) {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|flags), syscall.EWOULDBLOCK)
}
