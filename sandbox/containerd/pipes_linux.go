package containerd

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/containerd/containerd/v2/pkg/cio"
)

// pipes are our ends of the named pipes through which containerd's shim passes stdio.
type pipes struct {
	config                cio.Config
	stdin, stdout, stderr *os.File
}

// openPipes does not wait for the shim. Until it has opened its ends, reads report end of file.
func openPipes(dir string) (*pipes, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	p := &pipes{config: cio.Config{
		Stdin: filepath.Join(dir, "stdin"), Stdout: filepath.Join(dir, "stdout"), Stderr: filepath.Join(dir, "stderr"),
	}}
	var stdinErr, stdoutErr, stderrErr error
	// Only a pipe that is open for reading too can be opened for writing with nobody there.
	p.stdin, stdinErr = openPipe(p.config.Stdin, os.O_RDWR)
	p.stdout, stdoutErr = openPipe(p.config.Stdout, os.O_RDONLY)
	p.stderr, stderrErr = openPipe(p.config.Stderr, os.O_RDONLY)
	if err := errors.Join(stdinErr, stdoutErr, stderrErr); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

func openPipe(path string, flag int) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, flag|syscall.O_NONBLOCK, 0)
}

func (p *pipes) close() {
	p.stdin.Close()
	p.stdout.Close()
	p.stderr.Close()
}

// attach is a cio.Creator that only tells containerd the paths.
func (p *pipes) attach(string) (cio.IO, error) { return cio.Load(cio.NewFIFOSet(p.config, nil)) }
