package cli

import (
	"bytes"
	"context"
	"os/exec"
	"syscall"
	"time"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

const hookTimeout = 5 * time.Minute

// hooks runs the user's commands on the host. The run waits for each, and goes on whatever comes of it.
type hooks struct {
	ctx     context.Context
	config  config.Hooks
	dir     string
	journal *journal.Journal
}

func newHooks(ctx context.Context, commands config.Hooks, dir string, j *journal.Journal) hooks {
	// A run that is stopping still owes its last hooks.
	return hooks{context.WithoutCancel(ctx), commands, dir, j}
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
	ctx, cancel := context.WithTimeout(h.ctx, hookTimeout)
	defer cancel()
	var event bytes.Buffer
	var output journal.Excerpt
	e.Memory = nil
	ui.WriteJSON(&event, e)
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = h.dir, &event, &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A hook may leave a process behind that holds its output open.
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()) {
		warn(h.journal, "The %s hook failed: %s\n%s", name, err, &output)
	} else if text := output.String(); text != "" {
		notice(h.journal, "The %s hook says: %s", name, text)
	}
}
