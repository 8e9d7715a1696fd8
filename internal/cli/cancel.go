package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/ui"
)

func newCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel",
		Short: "Stop the run in this checkout, keeping its work",
		Args:  cobra.NoArgs,
		RunE:  inProject(runCancel),
	}
}

func runCancel(ctx context.Context, p *app.Project, _ []string) error {
	pid, found := p.Running()
	if !found {
		ui.Say(os.Stdout, "No run is under way")
		return nil
	} else if pid <= 1 {
		return errors.New("the lock names no process yet: try again")
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return fmt.Errorf("signalling the run (PID %d): %w", pid, err)
	}
	ui.Say(os.Stdout, fmt.Sprintf("Stopping the run (PID %d)", pid))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		p.WaitUntilFree()
	}()
	select {
	case <-stopped:
		ui.Say(os.Stdout, "It has stopped. The same command carries it on")
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
