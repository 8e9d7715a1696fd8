package runc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"ralph/internal/bounded"
	"ralph/sandbox"
)

// closeTimeout bounds the wait for processes that are stuck in the kernel.
const closeTimeout = 30 * time.Second

type container struct {
	engine        *engine
	name, bundle  string
	stdin, stdout *os.File
	stderr        bounded.Tail
	// runtime is the `runc run` process, and init is the container's PID 1.
	runtime, init *os.Process

	// done closes when the runtime has exited and exit and err are set.
	done chan struct{}
	exit sandbox.Exit
	err  error

	closeOnce sync.Once
	closeErr  error
}

func (c *container) Read(p []byte) (int, error)  { return c.stdout.Read(p) }
func (c *container) Write(p []byte) (int, error) { return c.stdin.Write(p) }

func (c *container) Wait(ctx context.Context) (sandbox.Exit, error) {
	select {
	case <-c.done:
		return c.exit, c.err
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	}
}

// outcome reads the runtime's exit, whose status is the container's own.
func (c *container) outcome(waitErr error) (sandbox.Exit, error) {
	exit := sandbox.Exit{Stderr: c.stderr.String()}
	if waitErr == nil {
		return exit, nil
	}
	if status, ok := errors.AsType[*exec.ExitError](waitErr); ok && status.Exited() {
		exit.Code, exit.OutOfMemory = status.ExitCode(), c.engine.cgroups.OutOfMemory(c.name)
		return exit, nil
	}
	return sandbox.Exit{}, fmt.Errorf("lost container %s, because its runtime ended: %w", c.name, waitErr)
}

func (c *container) Close() error {
	c.closeOnce.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		c.closeErr = errors.Join(c.kill(ctx), c.engine.remove(ctx, c.name))
	})
	return c.closeErr
}

// kill also serves a start that failed halfway, so any field may be unset.
func (c *container) kill(ctx context.Context) error {
	if c.init != nil {
		// The kernel ends the other processes before PID 1 can be reaped.
		_ = c.init.Kill()
		defer func() { _ = c.init.Release() }()
	}
	c.stdin.Close()
	c.stdout.Close()
	if c.runtime == nil {
		return nil
	}
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("container %s is still running %s after it was killed: look for a hung filesystem", c.name, closeTimeout)
	}
}
