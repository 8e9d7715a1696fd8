package live

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// terminal is ralph's standard input and output.
type terminal struct {
	// saved is the mode to go back to, once it has been changed.
	saved *term.State
}

// Wanted reports whether the standard output is a terminal that a person is looking at.
func Wanted() bool {
	kind := os.Getenv("TERM")
	return term.IsTerminal(unix.Stdout) && kind != "" && kind != "dumb" && os.Getenv("CI") == ""
}

// inForeground reports whether fd is a terminal that this process may use. One
// in the background would be stopped for reading it or for changing its mode.
func inForeground(fd int) bool {
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && int(int32(group)) == unix.Getpgrp()
}

func (*terminal) size() (columns, rows int) {
	if columns, rows, err := term.GetSize(unix.Stdout); err == nil && columns > 0 && rows > 0 {
		return columns, rows
	}
	return 80, 24
}

// listen turns off line buffering and echo, and reports whether keys can be read. Call it for each frame: the shell resets the mode
// after Ctrl-Z. term.MakeRaw does not fit, as it also disables Ctrl-C, Ctrl-Z and the newline handling that other output relies on.
func (t *terminal) listen() bool {
	mode, err := unix.IoctlGetTermios(unix.Stdin, getTermios)
	if err != nil || !inForeground(unix.Stdin) {
		return false
	}
	if t.saved == nil {
		t.saved, _ = term.GetState(unix.Stdin) // The same request has just succeeded.
	}
	wanted := *mode
	wanted.Lflag &^= unix.ICANON | unix.ECHO
	wanted.Cc[unix.VMIN], wanted.Cc[unix.VTIME] = 0, 0
	return wanted == *mode || unix.IoctlSetTermios(unix.Stdin, setTermios, &wanted) == nil
}

func (t *terminal) restore() {
	if t.saved != nil && inForeground(unix.Stdin) {
		_ = term.Restore(unix.Stdin, t.saved) // The terminal may be gone.
	}
}

// awaitKey returns when there is something to read, or after limit.
func (*terminal) awaitKey(limit time.Duration) {
	var ready unix.FdSet
	ready.Set(unix.Stdin)
	_, _ = unix.Select(unix.Stdin+1, &ready, nil, nil, new(unix.NsecToTimeval(limit.Nanoseconds()))) // A signal only ends the wait early.
}

// read returns what has been typed. After listen it does not wait.
func (*terminal) read() []byte {
	input := make([]byte, 4096)
	n, _ := unix.Read(unix.Stdin, input)
	return input[:max(0, n)]
}
