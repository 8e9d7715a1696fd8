package containerd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/containerd/containerd/v2/client"
	"github.com/opencontainers/runtime-spec/specs-go"

	"ralph/internal/bounded"
	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
	"ralph/sandbox/oci"
)

// daemonTimeout bounds the requests that no caller's context can end.
const daemonTimeout = 30 * time.Second

type container struct {
	engine *engine
	name   string
	pipes  *pipes
	record client.Container

	// done closes when the command has ended and exit and err are set.
	done chan struct{}
	exit sandbox.Exit
	err  error

	closeOnce sync.Once
	closeErr  error
}

func (e *engine) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Container, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &container{engine: e, name: launch.NewName(spec.Owner), done: make(chan struct{})}
	config, err := oci.Build(spec, c.name, e.info, e.cgroups)
	if err != nil {
		return nil, err
	}
	if c.pipes, err = openPipes(filepath.Join(e.pipes, c.name)); err != nil {
		return nil, fmt.Errorf("make the container's pipes: %w", err)
	}
	// A start that is cut short can leave a shim behind that containerd has no record of.
	starting, cancel := context.WithTimeout(context.WithoutCancel(ctx), daemonTimeout)
	defer cancel()
	if err := cmp.Or(c.start(starting, spec.Owner, config), ctx.Err()); err != nil {
		return nil, errors.Join(fmt.Errorf("start the container: %w", err), c.Close())
	}
	return c, nil
}

func (c *container) start(ctx context.Context, owner string, config *specs.Spec) error {
	record, err := c.engine.api.NewContainer(ctx, c.name,
		client.WithSpec(config), client.WithContainerLabels(map[string]string{launch.OwnerLabel: owner}))
	if err != nil {
		return err
	}
	c.record = record
	task, err := record.NewTask(ctx, c.pipes.attach)
	// containerd gives this error no code of its own.
	if err != nil && strings.Contains(err.Error(), "binary not installed") {
		return sandbox.UnfitError(fmt.Sprintf("containerd lacks the runtime: install its shim, or change sandbox.runtime: %s", err))
	} else if err != nil {
		return err
	}
	// Have the shim close its own write end of stdin, so that the container sees end of file when this process dies.
	if err := task.CloseIO(ctx, client.WithStdinCloser); err != nil {
		return err
	}
	exited, err := task.Wait(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	go c.watch(exited)
	return task.Start(ctx)
}

func (c *container) watch(exited <-chan client.ExitStatus) {
	defer close(c.done)
	stderr := bounded.Tail{Limit: launch.StderrSize}
	var draining sync.WaitGroup
	draining.Go(func() { _, _ = io.Copy(&stderr, c.pipes.stderr) })
	code, _, err := (<-exited).Result()
	// Our end is also open for reading, so a Write would now block instead of failing. Close it.
	c.pipes.stdin.Close()
	if err != nil {
		c.err = fmt.Errorf("lost container %s: %w", c.name, err)
		return
	}
	outOfMemory := code != 0 && c.engine.cgroups.OutOfMemory(c.name)
	draining.Wait()
	c.exit = sandbox.Exit{Code: int(code), OutOfMemory: outOfMemory, Stderr: stderr.String()}
}

func (c *container) Read(p []byte) (int, error)  { return c.pipes.stdout.Read(p) }
func (c *container) Write(p []byte) (int, error) { return c.pipes.stdin.Write(p) }

func (c *container) Wait(ctx context.Context) (sandbox.Exit, error) {
	select {
	case <-c.done:
		return c.exit, c.err
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	}
}

func (c *container) Close() error {
	c.closeOnce.Do(func() {
		defer c.pipes.close()
		if c.record == nil {
			c.closeErr = os.RemoveAll(filepath.Join(c.engine.pipes, c.name))
			return
		}
		// The shim waits two seconds for output that nobody takes.
		go func() { _, _ = io.Copy(io.Discard, c.pipes.stdout) }()
		ctx, cancel := context.WithTimeout(context.Background(), daemonTimeout)
		defer cancel()
		c.closeErr = c.engine.remove(ctx, c.record)
	})
	return c.closeErr
}
