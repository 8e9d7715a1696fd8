package kubernetes

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"ralph/internal/bounded"
	"ralph/sandbox"
	"ralph/sandbox/internal/launch"
)

// longestAnswer has room for an image's environment.
const longestAnswer = 1 << 20

type container struct {
	engine *engine
	pod    *tracker

	// The kernel's pipe holds the last output of a job that nobody is reading yet.
	stdin         *io.PipeWriter
	stdinOther    *io.PipeReader
	stdout        *bufio.Reader
	output, other *os.File
	stderr        bounded.Tail

	// life ends with the stream. Its cause is errOutputEnded if the stream delivered all of the job's output.
	life context.Context
	end  context.CancelCauseFunc

	closing sync.Mutex
	removed bool
}

var (
	errOutputEnded = errors.New("the job's output has ended")
	errClosed      = errors.New("it was closed")
)

func (e *engine) newContainer(name string) (c *container, err error) {
	c = &container{engine: e}
	c.stderr.Limit = launch.StderrSize
	if c.output, c.other, err = os.Pipe(); err != nil {
		return nil, err
	}
	c.stdout, c.pod = bufio.NewReader(c.output), e.watcher.track(name)
	c.stdinOther, c.stdin = io.Pipe()
	c.life, c.end = context.WithCancelCause(context.Background())
	context.AfterFunc(c.life, func() { _, _ = c.stdinOther.Close(), c.other.Close() })
	return c, nil
}

// connect opens the stream in the background. A failure shows as its end.
func (c *container) connect() error {
	api := c.engine.api
	url := api.request("POST", pods).Name(c.pod.name).SubResource("exec").Param("container", sidecarName).
		Param("command", "/bin/sh").Param("command", "-c").Param("command", streamScript).
		Param("stdin", "true").Param("stdout", "true").Param("stderr", "true").URL()
	websocket, websocketErr := remotecommand.NewWebSocketExecutor(api.config, "GET", url.String())
	spdy, spdyErr := remotecommand.NewSPDYExecutor(api.config, "POST", url)
	// Clusters before 1.30, and some proxies, speak only SPDY.
	executor, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err := errors.Join(websocketErr, spdyErr, err); err != nil {
		return err
	}
	go func() {
		err := executor.StreamWithContext(c.life, remotecommand.StreamOptions{Stdin: c.stdinOther, Stdout: c.other, Stderr: &c.stderr})
		if exit, ok := errors.AsType[exec.CodeExitError](err); ok && exit.Code == endOfOutput {
			c.end(errOutputEnded)
		} else if err == nil {
			c.end(io.ErrUnexpectedEOF)
		} else {
			c.end(api.explain("keep a stream to a pod", err))
		}
	}()
	// The stream to a node that has died would stay open.
	go func() {
		if now, err := c.pod.await(c.life, func(s state) bool { return s.lost != "" }); err == nil {
			c.end(c.lost(now))
		}
	}()
	return nil
}

func (c *container) lost(s state) error { return fmt.Errorf("lost pod %s: %s", c.pod.name, s.lost) }

func (c *container) Write(p []byte) (int, error) { return c.stdin.Write(p) }

func (c *container) Read(p []byte) (int, error) {
	n, err := c.stdout.Read(p)
	if cause := context.Cause(c.life); errors.Is(err, io.EOF) && !errors.Is(cause, errOutputEnded) {
		err = cause
	}
	return n, err
}

// exchange sends a request to one of this package's scripts, and returns the line that answers it.
func (c *container) exchange(ctx context.Context, request []byte) (string, error) {
	defer context.AfterFunc(ctx, func() { c.end(ctx.Err()) })()
	_, _ = c.Write(request) // The answer is then missing.
	var line []byte
	for len(line) < longestAnswer {
		next, err := c.stdout.ReadByte()
		if err != nil {
			return "", fmt.Errorf("pod %s did not answer: %w", c.pod.name, c.failure(ctx))
		} else if next == '\n' {
			break
		}
		line = append(line, next)
	}
	return string(line), nil
}

// failure says why a stream ended that should not have.
func (c *container) failure(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	exit, err := c.Wait(ctx)
	if err != nil {
		return err
	}
	return fmt.Errorf("it exited with %d. %s", exit.Code, strings.TrimSpace(exit.Stderr))
}

func (c *container) Wait(ctx context.Context) (sandbox.Exit, error) {
	select {
	case <-c.life.Done():
	case <-ctx.Done():
		return sandbox.Exit{}, ctx.Err()
	}
	// The pod's status lags behind its stream. If that was cut, the status may yet say why.
	cause, startTimeout := context.Cause(c.life), apiTimeout
	if !errors.Is(cause, errOutputEnded) {
		startTimeout = 2 * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	now, err := c.pod.await(ctx, func(s state) bool { return s.lost != "" || s.over() })
	switch {
	case now.lost != "":
		return sandbox.Exit{}, c.lost(now)
	case !errors.Is(cause, errOutputEnded):
		return sandbox.Exit{}, fmt.Errorf("lost the connection to pod %s: %w", c.pod.name, cause)
	case err != nil:
		return sandbox.Exit{}, fmt.Errorf("the cluster has not said how pod %s ended: %w", c.pod.name, err)
	}
	code := int(now.exit.ExitCode)
	return sandbox.Exit{Code: code, OutOfMemory: code != 0 && now.exit.Reason == "OOMKilled", Stderr: c.stderr.String()}, nil
}

func (c *container) Close() error {
	c.end(errClosed)
	_ = c.output.Close()
	c.closing.Lock()
	defer c.closing.Unlock()
	if c.removed {
		return nil
	}
	if err := c.engine.remove(context.Background(), c.pod); err != nil {
		return err
	}
	c.removed = true
	c.pod.forget()
	return nil
}
