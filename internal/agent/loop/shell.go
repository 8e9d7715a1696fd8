package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const defaultSeconds = 600

func shell(ctx context.Context, args arguments) (string, error) {
	if args.Command == "" {
		return "", errors.New("the argument command is missing")
	}
	program := "bash"
	if _, err := exec.LookPath(program); err != nil {
		program = "sh"
	}
	return execute(ctx, cmp.Or(max(args.Seconds, 0), defaultSeconds), program, "-c", args.Command)
}

func search(ctx context.Context, args arguments) (string, error) {
	output, err := execute(ctx, defaultSeconds, "git", "grep", "--untracked", "-InE", "-e", args.Pattern, "--", cmp.Or(args.Path, "."))
	if output == "\n[exit status 1]" {
		return "No line matches.", nil
	}
	return output, err
}

// execute returns a program's output, and how it ended if it failed.
func execute(ctx context.Context, seconds int, program string, args ...string) (string, error) {
	const day = 24 * 60 * 60
	ctx, cancel := context.WithTimeout(ctx, time.Duration(min(seconds, day))*time.Second)
	defer cancel()
	reader, writer, err := os.Pipe()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = writer, writer
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output := collect(reader)
	err = cmd.Run()
	writer.Close()
	switch text := output(); {
	case ctx.Err() != nil:
		return fmt.Sprintf("%s\n[ended after %d seconds]", text, seconds), nil
	case err != nil:
		return fmt.Sprintf("%s\n[%s]", text, err), nil
	default:
		return text, nil
	}
}

// collect reads a pipe to its end in the background, and returns a function that gives an excerpt. That function waits only briefly, since
// a background server may hold the pipe open. Reading goes on, or the server would die at its next write.
func collect(pipe io.ReadCloser) func() string {
	output := newExcerpt(maxResultBytes)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer pipe.Close()
		_, _ = io.Copy(output, pipe) // What was read is the output.
	}()
	return func() string {
		select {
		case <-done:
		case <-time.After(time.Second):
		}
		return output.Text()
	}
}
