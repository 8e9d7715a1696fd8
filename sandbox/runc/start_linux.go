package runc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
	"ralph/sandbox/oci"
)

const abortGrace = 2 * time.Second

func (e *engine) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Container, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &container{engine: e, name: launch.NewName(spec.Owner), done: make(chan struct{})}
	c.stderr.Limit = launch.StderrSize
	c.bundle = filepath.Join(e.bundles, c.name)
	err := c.writeBundle(spec)
	if err == nil {
		err = c.run(ctx, spec.Limits.Memory > 0 && e.runtime.canKeep)
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *container) writeBundle(spec sandbox.Spec) error {
	config, err := oci.Build(spec, c.name, c.engine.info, c.engine.cgroups)
	if err != nil {
		return err
	}
	data, err := json.Marshal(config)
	if err != nil {
		return err
	}
	if err := os.Mkdir(c.bundle, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.bundle, "config.json"), data, 0o600)
}

// run returns once the container's command is running. With keep, the cgroup
// outlives the command, so that it can tell whether memory ran out.
func (c *container) run(ctx context.Context, keep bool) error {
	// The only sign of a start is the runtime's pid file.
	pidFile := filepath.Join(c.bundle, "pid")

	args := []string{"run", "--bundle", c.bundle, "--pid-file", pidFile}
	if keep {
		args = append(args, "--keep")
	}
	if err := c.spawn(append(args, c.name)); err != nil {
		return fmt.Errorf("run %s: %w", c.engine.runtime.path, err)
	}
	// A runtime that is killed halfway leaves processes and cgroups that it has
	// no record of, so a cancelled start first gets a moment to finish.
	cancelKill := context.AfterFunc(ctx, func() {
		select {
		case <-c.done:
		case <-time.After(abortGrace):
			_ = c.runtime.Kill()
		}
	})
	defer cancelKill()
	pid, err := strconv.Atoi(strings.TrimSpace(string(c.awaitFile(pidFile))))
	if err != nil || pid <= 0 {
		return fmt.Errorf("%s could not start the container (fix the cause, or choose another --engine): %s",
			c.engine.runtime.version, strings.TrimSpace(c.stderr.String()))
	}
	// This holds the process by a descriptor, so a reused pid is never signalled.
	c.init, err = os.FindProcess(pid)
	return err
}

// awaitFile returns the content of a file once it has any, or once the runtime has exited.
func (c *container) awaitFile(path string) (content []byte) {
	for exited := false; !exited && len(content) == 0; {
		select {
		case <-c.done:
			exited = true
		case <-time.After(2 * time.Millisecond):
		}
		content, _ = os.ReadFile(path) // It is missing at first.
	}
	return content
}

func (c *container) spawn(args []string) error {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	c.stdin = feed
	drain, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdout.Close()
	c.stdout = drain

	cmd := c.engine.runtime.command(context.Background(), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &c.stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	c.runtime = cmd.Process
	go func() {
		defer close(c.done)
		c.exit, c.err = c.outcome(cmd.Wait())
	}()
	return nil
}
