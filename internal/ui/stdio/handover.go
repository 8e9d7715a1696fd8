package stdio

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// handOver starts a `cat` that writes text to a stream, however long the reader takes. A pager that is scrolled hours later looks the same
// as a reader that is stuck. This way ralph can exit in both cases, and no line is lost.
func handOver(text []byte, stream *os.File) error {
	file, err := os.CreateTemp("", "ralph-output")
	if err != nil {
		return err
	}
	defer file.Close()
	// The file is unlinked, so it disappears when cat exits.
	if err := os.Remove(file.Name()); err != nil {
		return err
	} else if _, err := file.Write(text); err != nil {
		return err
	} else if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	cat := exec.Command("cat")
	// cat gets no environment and does not hold the working folder. Its own session shields it from a Ctrl-C meant for the pager.
	cat.Stdin, cat.Stdout, cat.Env, cat.Dir, cat.SysProcAttr = file, stream, []string{}, "/", &syscall.SysProcAttr{Setsid: true}
	return cat.Start()
}
