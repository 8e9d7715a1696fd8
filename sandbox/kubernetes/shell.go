package kubernetes

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"time"

	"ralph/sandbox"
)

// startTimeout is how long a run waits, before its first job, for a node, a quota or a large image.
const startTimeout = 10 * time.Minute

// shell is a pod that answers questions about the image and the network.
type shell struct{ *container }

func (e *engine) startShell(ctx context.Context, image sandbox.Image, role string, canary *shell, progress func(string)) (*shell, error) {
	c, err := e.start(ctx, podRequest{role: role, canary: canary,
		Owner: "shell-" + rand.Text(), Image: image, Lifetime: 24 * time.Hour,
		Command: []string{"/bin/sh", "-c", functions + `while read -r line; do (eval "$line") </dev/null 2>/dev/null; echo; done`},
		Limits:  sandbox.Limits{Memory: 128 << 20, CPUs: 1}}, progress)
	if err != nil {
		return nil, err
	}
	return &shell{c}, nil
}

// ask runs one line of shell, which must print no line break, and returns what it printed.
func (s *shell) ask(ctx context.Context, line string) (string, error) {
	return s.exchange(ctx, []byte(line+"\n"))
}

// try reports whether one line of shell succeeds.
func (s *shell) try(ctx context.Context, line string) (bool, error) {
	answer, err := s.ask(ctx, "{ "+line+"; } >/dev/null && printf yes")
	return answer == "yes", err
}

// address is where the shell function listen listens.
func (s *shell) address() string {
	now, _ := s.pod.current()
	return net.JoinHostPort(now.ip, probePort)
}

func (s *shell) alive() bool { return s.life.Err() == nil }

// discard removes a shell's pod in the background. One that will not go ends with its stream.
func (e *engine) discard(s *shell) {
	if s != nil {
		e.discarding.Go(func() { _ = s.Close() })
	}
}

// retry repeats after each transient error, for up to startTimeout.
func retry(ctx context.Context, progress func(string), try func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for delay := time.Second; ; delay = min(2*delay, 30*time.Second) {
		err := try(bounded)
		if err == nil || isUnfit(err) {
			return err
		}
		if bounded.Err() == nil {
			progress(fmt.Sprintf("Trying again in %s: %s", delay, err))
		}
		if sleep(bounded, delay) != nil {
			return fmt.Errorf("gave up waiting for the cluster: %w", err)
		}
	}
}
