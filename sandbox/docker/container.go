package docker

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	dockerapi "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"ralph/internal/bounded"
	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// daemonTimeout bounds the requests that no caller's context can end.
const daemonTimeout = 30 * time.Second

type container struct {
	daemon *Daemon
	name   string
	stdin  net.Conn
	stdout *os.File
	stderr bounded.Tail
	// drained closes when the daemon has sent all output.
	drained chan struct{}

	// volumes starts the names of the volumes that go with the container, if it has any.
	volumes string

	closing sync.Mutex
	removed bool
}

func (e *engine) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Container, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	options, err := e.translate(spec)
	if err != nil {
		return nil, err
	}
	c := &container{daemon: e.daemon, name: options.Name, drained: make(chan struct{})}
	c.stderr.Limit = launch.StderrSize
	if e.info.Remote {
		if options.Config.Image, err = e.deriveImage(ctx, spec); err != nil {
			return nil, err
		}
		if spec.Volume.Name == "" && len(spec.Volume.Folders) > 0 {
			c.volumes = volumePrefix(spec, c.name)
		}
	}
	err = c.start(ctx, options)
	if e.info.Remote && errdefs.IsNotFound(err) && c.stdin == nil {
		// Somebody has removed the image since.
		e.forgetDerived(options.Config.Image)
		if _, err = e.deriveImage(ctx, spec); err == nil {
			err = c.start(ctx, options)
		}
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *container) start(ctx context.Context, options client.ContainerCreateOptions) error {
	// Ignore cancellation here. The daemon would create the container anyway, after Close had already tried to remove it.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), daemonTimeout)
	defer cancel()
	if _, err := c.daemon.api.ContainerCreate(creating, options); err != nil {
		if strings.Contains(err.Error(), noSource) {
			return fmt.Errorf("the Docker daemon at %s cannot see this machine's files: share the folder with it, or use --engine runc: %w",
				c.daemon.host, err)
		}
		return fmt.Errorf("create the container: %w", err)
	}
	if err := c.attach(ctx); err != nil {
		if c.daemon.podman && strings.HasSuffix(err.Error(), "received 409") {
			// Podman sets the container up at this point, and only a start tells why that failed.
			_, reason := c.daemon.api.ContainerStart(ctx, c.name, client.ContainerStartOptions{})
			err = cmp.Or(reason, err)
		}
		return fmt.Errorf("attach to the container: %w", err)
	}
	if _, err := c.daemon.api.ContainerStart(ctx, c.name, client.ContainerStartOptions{}); err != nil {
		return fmt.Errorf("start the container: %w", err)
	}
	return nil
}

func (c *container) attach(ctx context.Context) error {
	stream, err := c.daemon.api.ContainerAttach(ctx, c.name, client.ContainerAttachOptions{
		Stream: true, Stdin: true, Stdout: true, Stderr: true,
	})
	if err != nil {
		return err
	}
	c.stdin = stream.Conn
	// A pipe's buffer lets a command end while a little of its output is unread.
	drain, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	c.stdout = drain
	go func() {
		defer close(c.drained)
		defer stdout.Close()
		// Wait tells a broken stream from a finished one.
		demultiplex(stream.Reader, stdout, &c.stderr)
	}()
	return nil
}

// demultiplex is stdcopy.StdCopy without its buffer, which hundreds of waiting containers would each hold.
func demultiplex(frames io.Reader, stdout, stderr io.Writer) {
	outputs := map[stdcopy.StdType]io.Writer{stdcopy.Stdout: stdout, stdcopy.Stderr: stderr}
	for header := make([]byte, 8); ; {
		if _, err := io.ReadFull(frames, header); err != nil || outputs[stdcopy.StdType(header[0])] == nil {
			return
		}
		if _, err := io.CopyN(outputs[stdcopy.StdType(header[0])], frames, int64(binary.BigEndian.Uint32(header[4:]))); err != nil {
			return
		}
	}
}

func (c *container) Read(p []byte) (int, error)  { return c.stdout.Read(p) }
func (c *container) Write(p []byte) (int, error) { return c.stdin.Write(p) }

func (c *container) Wait(ctx context.Context) (sandbox.Exit, error) {
	code, err := c.daemon.wait(ctx, c.name, dockerapi.WaitConditionNotRunning)
	if err != nil {
		return sandbox.Exit{}, fmt.Errorf("wait for container %s: %w", c.name, err)
	}
	exit := sandbox.Exit{Code: code}
	if code != 0 {
		details, err := c.daemon.api.ContainerInspect(ctx, c.name, client.ContainerInspectOptions{})
		if err != nil {
			return sandbox.Exit{}, fmt.Errorf("lost container %s: %w", c.name, err)
		}
		exit.OutOfMemory = details.Container.State != nil && details.Container.State.OOMKilled
	}
	select {
	case <-c.drained:
		exit.Stderr = c.stderr.String()
		return exit, nil
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	}
}

func (c *container) Close() error {
	c.closing.Lock()
	defer c.closing.Unlock()
	if c.removed {
		return nil
	}
	if c.stdin != nil {
		c.stdin.Close()
		c.stdout.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), daemonTimeout)
	defer cancel()
	err := c.daemon.remove(ctx, c.name)
	if err == nil && c.volumes != "" {
		err = c.daemon.removeVolumes(ctx, c.volumes, nil)
	}
	c.removed = err == nil
	return err
}

func (d *Daemon) wait(ctx context.Context, name string, condition dockerapi.WaitCondition) (code int, err error) {
	waiting := d.api.ContainerWait(ctx, name, client.ContainerWaitOptions{Condition: condition})
	select {
	case err := <-waiting.Error:
		return 0, err
	case result := <-waiting.Result:
		if result.Error != nil && result.Error.Message != "" {
			return 0, errors.New(result.Error.Message)
		}
		return int(result.StatusCode), nil
	}
}

// remove kills and removes a container, and accepts that it may be gone already.
func (d *Daemon) remove(ctx context.Context, name string) error {
	if d.podman {
		// Podman's forced removal asks politely first, and waits ten seconds.
		_, _ = d.api.ContainerKill(ctx, name, client.ContainerKillOptions{})
	}
	_, err := d.api.ContainerRemove(ctx, name, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // somebody else is removing it
		_, err = d.wait(ctx, name, dockerapi.WaitConditionRemoved)
	}
	if err != nil && !errdefs.IsNotFound(err) {
		return fmt.Errorf("remove container %s: %w", name, err)
	}
	return nil
}
