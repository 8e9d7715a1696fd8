package index

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// share is the part of the user's inotify watches that one container may take. Editors and the project's own tools need them too.
const share = 32

// Watch tells whether anything has happened in a folder. Each of its watches ends at its first
// event, and the kernel numbers the next one anew, so no event need ever be read.
type Watch struct{ fd int }

// NewWatch returns nil, which is a Watch that knows nothing, if that many folders cannot be watched.
func NewWatch(folders int) *Watch {
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	if limit, _ := strconv.Atoi(strings.TrimSpace(string(setting))); folders > limit/share {
		return nil
	}
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &Watch{fd}
}

// add returns the number of a folder's watch, or zero if it cannot have one.
func (w *Watch) add(dir string) int {
	// Closing a file stands for the writes to its memory map, which are no events.
	const events = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	if w == nil {
		return 0
	}
	number, _ := unix.InotifyAddWatch(w.fd, dir, events|unix.IN_ONESHOT|unix.IN_MASK_ADD)
	return max(number, 0)
}
