package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/internal/ui/logs"
)

type logsOptions struct {
	task, branch, only string
	follow             bool
}

func newLogsCommand() *cobra.Command {
	var o logsOptions
	cmd := &cobra.Command{
		Use:   "logs [TASK]",
		Short: "Print each attempt's prompt, actions, gate output and network log",
		Long: `Print the prompt, the agent's actions, the gates' output and the network log of
each attempt in the latest run. With a task's id, print that task's attempts, also
those in earlier runs on the branch. Terminal escapes are left out.`,
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{onlyLooks: "yes"},
		RunE: func(cmd *cobra.Command, ids []string) error {
			o.task = strings.Join(ids, "")
			return o.run(cmd.Context())
		},
	}
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "go on printing until the run ends")
	choice(cmd, &o.only, "only", "print one log of each attempt", logs.Parts())
	branchFlag(cmd, &o.branch)
	return cmd
}

func (o *logsOptions) run(ctx context.Context) error {
	parts := logs.Parts()
	if o.only != "" && !slices.Contains(parts, o.only) {
		return fmt.Errorf("there is no log %q: choose one of %s", o.only, strings.Join(parts, ", "))
	}
	override(&parts, []string{o.only}, o.only != "")
	p, err := app.OpenProject(ctx, ".")
	if err != nil {
		return err
	}
	dir, state, err := p.Latest(o.branch)
	if err != nil {
		return err
	}
	dirs := []string{dir}
	if o.task != "" {
		if dirs, err = p.RunsUpTo(dir, state); err != nil {
			return err
		}
	}
	attempts := 0
	var printer *logs.Printer
	for _, each := range dirs {
		printer = &logs.Printer{Out: os.Stdout, Run: journal.Follow(each, journal.Bulky()...), Task: o.task, Parts: parts}
		if err := printer.Print(each != dir || !o.follow); err != nil {
			return err
		} else if ctx.Err() != nil && !o.follow {
			return context.Cause(ctx) // After a signal, lines may have been left out.
		}
		attempts += printer.Attempts
	}
	listed := slices.ContainsFunc(state.Listed, func(task journal.Listed) bool { return task.ID == o.task })
	if attempts == 0 && o.task != "" && !listed && state.Listed != nil {
		return fmt.Errorf("the run has no task %q: `ralph status` lists them", o.task)
	} else if attempts == 0 {
		ui.Say(os.Stdout, "There has been no attempt yet")
	}
	if o.follow {
		return follow(ctx, p, printer.Run, printer.Print)
	}
	return nil
}
