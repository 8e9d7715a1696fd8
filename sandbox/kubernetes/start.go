package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"

	"ralph/sandbox/internal/launch"
)

// errCannotPull is fatal before a run, and transient once the image has been seen to work.
var errCannotPull = errors.New("the node cannot pull the image")

// start creates a pod, and returns once its command runs. progress, if set, is told why that takes long.
func (e *engine) start(ctx context.Context, b podRequest, progress func(string)) (*container, error) {
	claim, err := e.claim(ctx, b.Spec)
	if err != nil {
		return nil, err
	}
	c, err := e.newContainer(launch.NewName(b.Owner))
	if err != nil {
		return nil, err
	}
	if err = c.create(ctx, e.describe(b, c.pod.name, claim)); err == nil {
		if err = c.awaitRunning(ctx, progress); err == nil {
			err = c.handshake(ctx, b)
		}
	}
	if err != nil {
		_ = c.Close() // A pod that will not go has run nothing, and ends by itself.
		return nil, err
	}
	return c, nil
}

func (c *container) create(ctx context.Context, pod *core.Pod) error {
	// Ignore cancellation here. A cancelled request could still create the pod, after the clean-up had looked for it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	var admitted core.Pod
	if err := c.engine.api.create(ctx, pods, pod, &admitted); err != nil {
		return err
	}
	c.pod.exists()
	return checkAdmitted(&admitted)
}

func (c *container) awaitRunning(ctx context.Context, progress func(string)) error {
	const slow = 5 * time.Second
	for told := ""; ; {
		round, cancel := context.WithTimeout(ctx, slow)
		now, err := c.pod.await(round, func(s state) bool { return s.running || s.cannotPull || s.lost != "" || s.over() })
		cancel()
		switch {
		case err == nil:
			return c.startFailure(now)
		case ctx.Err() != nil:
			return fmt.Errorf("pod %s did not start (%s): %w", c.pod.name, c.whyWaiting(now), ctx.Err())
		case progress != nil:
			why := c.whyWaiting(now)
			if kind, _, _ := strings.Cut(why, ":"); kind != told {
				progress("Waiting for a pod: " + why)
				told = kind
			}
		}
	}
}

// startFailure is nil for a pod that can be connected to.
func (c *container) startFailure(s state) error {
	// The shell's status for a missing program, and the runtime's for a missing shell.
	const noProgram, noShell = 127, 128
	switch {
	case s.lost != "":
		return c.lost(s)
	case s.cannotPull:
		return fmt.Errorf("%w: %s", errCannotPull, s.waiting)
	case s.exit != nil && (s.exit.ExitCode == noProgram || s.exit.ExitCode == noShell && strings.Contains(s.exit.Message, "/bin/sh")):
		return unfitImage(s.exit.Message)
	case s.exit != nil && strings.Contains(s.exit.Message, "exec format error"):
		return unfit("the image is for another processor than the node's: build it for that one, or name %s in sandbox.kubernetes.node_selector",
			core.LabelArchStable)
	case s.exit != nil:
		return fmt.Errorf("pod %s ended as it started, with %d: %s", c.pod.name, s.exit.ExitCode, reason(s.exit.Reason, s.exit.Message))
	}
	return nil
}

func unfitImage(why string) error {
	return unfit("the image cannot serve on Kubernetes: %s. It needs /bin/sh, git, and coreutils or BusyBox", strings.TrimSpace(why))
}

// whyWaiting falls back on the pod's last event, which alone tells of a pull, a volume or a runtime.
func (c *container) whyWaiting(s state) string {
	if s.waiting != "" {
		return s.waiting
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var found core.EventList
	err := c.engine.api.request("GET", events).Param("fieldSelector", "involvedObject.name="+c.pod.name).Do(ctx).Into(&found)
	if err != nil {
		return c.engine.api.explain("list events", err).Error()
	} else if len(found.Items) == 0 {
		return "Kubernetes gives no reason"
	}
	// Event times have one-second steps, so the name breaks a tie.
	last := slices.MaxFunc(found.Items, func(a, b core.Event) int {
		return cmp.Or(a.LastTimestamp.Compare(b.LastTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return reason(last.Reason, last.Message)
}

// handshake connects to the job's container, and reads its first answer.
func (c *container) handshake(ctx context.Context, b podRequest) error {
	if err := c.connect(); err != nil {
		return err
	}
	// The sidecar would wait for ever for a job that ends before it has opened its pipes.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		const lastWords = 10 * time.Second
		if now, err := c.pod.await(ctx, state.over); err == nil && sleep(ctx, lastWords) == nil {
			c.end(cmp.Or(c.startFailure(now), errClosed))
		}
	}()
	answer, err := c.exchange(ctx, []byte("\n"))
	switch {
	case err != nil:
		return err
	case answer == answerOpen:
		return errOpen
	case answer != answerReady:
		return unfitImage(answer)
	case b.canary != nil && !b.canary.alive():
		return errors.New("the pod that shows the network to be closed was lost")
	}
	return nil
}
