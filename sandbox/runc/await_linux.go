package runc

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// awaitFile returns a channel that closes when a file has content. runc moves
// its pid file into place, and crun writes it there.
func awaitFile(path string) (written <-chan struct{}, stop func(), err error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot watch for the container's start, so raise the sysctl fs.inotify.max_user_instances: %w", err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, filepath.Dir(path), unix.IN_MOVED_TO|unix.IN_CLOSE_WRITE); err != nil {
		events.Close()
		return nil, nil, fmt.Errorf("cannot watch for the container's start, so raise the sysctl fs.inotify.max_user_watches: %w", err)
	}
	seen := make(chan struct{})
	go func() {
		defer close(seen)
		event := make([]byte, unix.SizeofInotifyEvent+unix.NAME_MAX+1)
		for {
			if _, err := events.Read(event); err != nil {
				return
			}
			if info, err := os.Stat(path); err == nil && info.Size() > 0 {
				return
			}
		}
	}()
	// The kernel takes milliseconds to close an inotify descriptor.
	return seen, func() { go events.Close() }, nil
}
