package app

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"ralph/internal/bounded"
	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

const (
	hookTimeout = 5 * time.Minute
	// hookGrace is how long a hook may go on once the run has been told to stop.
	hookGrace = 15 * time.Second
)

// hooks runs the user's commands on the host. The run waits for each, and goes on whatever comes of it.
type hooks struct {
	ctx     context.Context
	config  config.Hooks
	dir     string
	journal *journal.Journal
}

func (h hooks) run(e journal.Event) {
	var name, command string
	switch e.Kind {
	case journal.RunStarted:
		name, command = "session_init", h.config.SessionInit
	case journal.IterationFinished:
		name, command = "iteration", h.config.Iteration
	case journal.RunFinished:
		name, command = "stop", h.config.Stop
	}
	if command == "" {
		return
	}
	// A run that is stopping still owes its last hooks.
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(h.ctx))
	defer cancel(nil)
	endAfter := func(limit time.Duration) *time.Timer {
		return time.AfterFunc(limit, func() { cancel(fmt.Errorf("it ran out of time after %s", limit)) })
	}
	defer endAfter(hookTimeout).Stop()
	defer context.AfterFunc(h.ctx, func() { endAfter(hookGrace) })()
	var event bytes.Buffer
	var output bounded.Excerpt
	e.Memory = nil
	ui.WriteJSON(&event, e)
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = h.dir, &event, &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A hook may leave a process behind that holds its output open.
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
		h.journal.Warn("The %s hook failed: %s\n%s", name, cmp.Or(context.Cause(ctx), err), &output)
	} else if text := output.String(); text != "" {
		h.journal.Notice(journal.Tag{}, "The %s hook says: %s", name, text)
	}
}
