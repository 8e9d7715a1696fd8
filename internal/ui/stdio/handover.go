package stdio

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// handOver starts a `cat` that writes text to a stream however long its reader takes. A pager that is scrolled hours later cannot
// be told from a reader that will never read, and this way neither keeps the process alive nor loses a line.
func handOver(text []byte, stream *os.File) error {
	file, err := os.CreateTemp("", "ralph-output")
	if err != nil {
		return err
	}
	defer file.Close()
	// With no name, the file goes when cat does.
	if err := os.Remove(file.Name()); err != nil {
		return err
	} else if _, err := file.Write(text); err != nil {
		return err
	} else if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	cat := exec.Command("cat")
	// It holds no key and no folder. In a session of its own, it is spared a Ctrl-C that is meant for the pager.
	cat.Stdin, cat.Stdout, cat.Env, cat.Dir, cat.SysProcAttr = file, stream, []string{}, "/", &syscall.SysProcAttr{Setsid: true}
	return cat.Start()
}
