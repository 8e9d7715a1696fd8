package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/orchestrator/stop"
)

// untilSignal returns a context that the first signal ends. The second ends the
// process: every guest then sees its stream close, and exits.
func untilSignal(quiet bool) context.Context {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	// Under nohup, a closed terminal is no reason to stop.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	stopFor := func(received os.Signal) *stop.Error {
		if received == syscall.SIGINT {
			return &stop.Error{State: journal.Interrupted, Err: errors.New("Interrupted")}
		}
		return &stop.Error{State: journal.Terminated, Err: errors.New("Terminated")}
	}
	go func() {
		first := <-signals
		// Ctrl-C also ends the program that ralph's output is piped to.
		signal.Ignore(syscall.SIGPIPE)
		cancel(stopFor(first))
		if !quiet {
			ui.Say(os.Stderr, "Stopping, and keeping the work. A second signal stops at once")
		}
		os.Exit(stopFor(<-signals).State.ExitCode())
	}()
	return ctx
}
