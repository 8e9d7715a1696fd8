// Package cli is ralph's command line. Each command has a file, with its
// options, its constructor and its run function. It parses flags, calls package app and prints.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"ralph/internal/agent"
	"ralph/internal/app"
	"ralph/internal/journal"
	"ralph/internal/results/collect"
	"ralph/internal/ui"
	"ralph/internal/ui/stdio"
	"ralph/orchestrator/stop"
	"ralph/sandbox/guest"
	"ralph/sandbox/guest/pid1"
)

// version is set when a release is built.
var version string

// exitCode ends ralph with a code, once the reason has been shown.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit %d", int(c)) }

// Main runs a command line, and returns its exit code.
func Main(args []string) int {
	if len(args) > 0 && args[0] == agent.BuiltinArg {
		return agent.BuiltinMain(args[1:])
	}
	if len(args) > 0 && args[0] == collect.Arg {
		return collect.Main(args[1:])
	}
	if len(args) == 1 && args[0] == guest.Arg {
		return conclude(pid1.Main())
	}
	streams, err := stdio.Capture(leftOutNote("", false))
	if err != nil {
		return conclude(fmt.Errorf("setting up the output: %w", err))
	}
	root := NewRoot(args)
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) { configureOutput(cmd, streams) }
	cmd, _, _ := root.Find(args) // Executing reports an unknown command.
	ctx := context.WithValue(untilSignal(cmd != nil && cmd.Annotations[onlyLooks] != ""), streamsKey{}, streams)
	waitForReaderUntil(ctx)
	code := conclude(execute(ctx, root, args))
	// A command that had only its output left to deliver was still stopped by the signal.
	if unread := streams.Close(); unread && ctx.Err() != nil {
		return stop.StateOf(context.Cause(ctx)).ExitCode()
	}
	return code
}

// conclude shows a command's error, unless that has been done, and returns the exit code for it.
func conclude(err error) int {
	if code, shown := errors.AsType[exitCode](err); shown || err == nil {
		return int(code)
	}
	state := stop.StateOf(err)
	if state == journal.Errored {
		ui.SayError(os.Stderr, err.Error())
	} else {
		ui.Say(os.Stderr, err.Error())
	}
	return state.ExitCode()
}

func execute(ctx context.Context, root *cobra.Command, args []string) error {
	// Root's sandboxes run as another user, who must be able to read the store.
	if os.Geteuid() == 0 {
		syscall.Umask(0o022)
	}
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if _, shown := errors.AsType[exitCode](err); err != nil && !shown {
		return cmp.Or(context.Cause(ctx), err)
	}
	return err
}

// NewRoot returns the tree of commands, for a command line with those arguments.
func NewRoot(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "ralph",
		Short:         "Work through a task list with a coding agent, unattended and sandboxed",
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("ralph {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(newPluginCommand())
	group("Do the work:", newRunCommand(args), newPlanCommand(), newAutopilotCommand(args), newPRCommand(), newScheduleCommand())
	group("Watch and steer a run:", newStatusCommand(), newWatchCommand(), newLogsCommand(), newReportCommand(),
		newPauseCommand(), newResumeCommand(), newSteerCommand(), newCancelCommand(), newCleanCommand())
	group("Change what becomes of a task:", newRetryCommand(), newRedoCommand(), newDropCommand())
	group("Set up the sandbox:", newInitCommand(), newDoctorCommand(), newTrustCommand(), newExecCommand(), newImageCommand())
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print ralph's version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "ralph", root.Version) },
	})
	return root
}

// inProject returns the RunE of a command that works on the checkout around the working directory.
func inProject(run func(ctx context.Context, p *app.Project, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		p, err := app.OpenProject(cmd.Context(), ".")
		if err != nil {
			return err
		}
		return run(cmd.Context(), p, args)
	}
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}
