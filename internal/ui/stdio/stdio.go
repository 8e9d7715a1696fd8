// Package stdio keeps a reader that has stopped reading from holding up the process.
//
// Capture puts pipes of the process's own in place of os.Stdout and os.Stderr, so the rest of the program prints as usual. What
// it prints waits in a queue until the real stream takes it. At first a full queue makes the program wait, as a full pipe would.
// After NeverWait or Stopping its oldest lines are left out instead, and a note takes their place.
package stdio

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/term"
)

const (
	// exitTimeout is how long a process that has finished waits for its reader.
	exitTimeout = 10 * time.Second
	// waitTimeout is how long any other wait for the reader may take, once waits are bounded.
	waitTimeout = time.Second
)

// Note returns the line that replaces dropped lines. It ends with a line break.
type Note func(lines int) []byte

// Streams are the process's standard output and error.
type Streams struct {
	pipes    []*bufferedPipe
	realErr  *os.File
	stopping context.Context
	stop     context.CancelFunc
}

// Capture replaces os.Stdout and os.Stderr. Call it before anything else uses them, and call Close before the process exits.
func Capture(note Note) (*Streams, error) {
	s := &Streams{realErr: os.Stderr}
	s.stopping, s.stop = context.WithCancel(context.Background())
	out, errOut := statIfBlocking(os.Stdout), statIfBlocking(os.Stderr)
	if out != nil {
		if err := s.capture(&os.Stdout, note); err != nil {
			return nil, err
		}
	}
	switch {
	case errOut == nil:
	case out != nil && os.SameFile(out, errOut):
		// One queue for both keeps the lines in the order in which they were printed.
		os.Stderr = os.Stdout
	default:
		if err := s.capture(&os.Stderr, note); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// statIfBlocking returns the FileInfo of a pipe, a socket or a terminal, whose reader can block a write. For a plain file it returns nil.
func statIfBlocking(file *os.File) fs.FileInfo {
	info, err := file.Stat()
	if err != nil {
		return nil
	} else if info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 || term.IsTerminal(int(file.Fd())) {
		return info
	}
	return nil
}

func (s *Streams) capture(stream **os.File, note Note) error {
	r, err := newBufferedPipe(*stream, note)
	if err == nil {
		*stream, s.pipes = r.input, append(s.pipes, r)
	}
	return err
}

// NeverWait is for work that must go on whether or not anybody reads. It lets each queue grow to 8 MiB, and gives the notes for
// standard output and error.
func (s *Streams) NeverWait(out, errOut Note) {
	for _, r := range s.pipes {
		if r.input == os.Stdout {
			r.queue.neverWait(out)
		} else {
			r.queue.neverWait(errOut)
		}
	}
}

// Stopping says that the process has been told to end. From a second later on, no write waits for the reader.
func (s *Streams) Stopping() {
	s.stop()
	for _, r := range s.pipes {
		r.queue.stopping()
	}
}

// Close waits for the reader to take what is queued: for ten seconds, or for one once Stopping has been called. Whatever is left
// then goes to a `cat` process, which outlives this one until the reader has read it all or has gone. Close reports whether that
// was needed.
func (s *Streams) Close() (unread bool) {
	for _, r := range s.pipes {
		r.closeInput()
	}
	waiting, giveUp := context.WithTimeout(context.Background(), exitTimeout)
	defer giveUp()
	defer context.AfterFunc(s.stopping, func() { time.AfterFunc(waitTimeout, giveUp) })()
	for _, r := range s.pipes {
		if rest := r.finish(waiting); len(rest) > 0 {
			unread = true
			if err := handOver(rest, r.real); err != nil {
				s.warn(fmt.Sprintf("[ralph] WARNING: The end of the output was not read, and is lost: %s\n", err))
			}
		}
	}
	return unread
}

// warn writes to the real standard error, unless that is not being read either.
func (s *Streams) warn(text string) {
	if hasRoom(s.realErr) {
		_, _ = s.realErr.WriteString(text) // There is nowhere else to say it.
	}
}
