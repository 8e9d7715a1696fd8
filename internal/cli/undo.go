package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/internal/ui"
	"ralph/orchestrator"
)

func newRedoCommand() *cobra.Command {
	var branch string
	cmd := &cobra.Command{
		Use:   "redo TASK [WHY]",
		Short: "Reopen a task that is done, reverted or dropped",
		Long: `Reopen a task that is done, reverted or dropped. The next run gives it to an agent, with WHY,
and the fix lands as a new commit. A commit on the run branch records the reopening, and WHY.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the task, as in `ralph redo T-003 \"the date is in UTC\"`")
			}
			why := strings.Join(args[1:], " ")
			if utf8.RuneCountInString(why) > journal.MaxGuidanceLength {
				return fmt.Errorf("the reason may have at most %d characters: put the rest in the task's description", journal.MaxGuidanceLength)
			}
			return undo(cmd.Context(), branch, &sandboxFlags{}, func(ctx context.Context, run *orchestrator.Run) error {
				if err := run.Redo(ctx, args[0], why); err != nil {
					return err
				}
				run.Journal.View(func(s *journal.State) { ui.Say(os.Stdout, "Carry on: "+ui.Ralph(s.Run.Args...)) })
				return nil
			})
		},
	}
	branchFlag(cmd, &branch)
	return cmd
}

func newDropCommand() *cobra.Command {
	var flags sandboxFlags
	var branch string
	var allowFailing bool
	cmd := &cobra.Command{
		Use:   "drop TASK",
		Short: "Revert a task's commit, if it has one, and keep the task from running",
		Long: `Revert a task's commit, if it has one, and keep the task from running until ` + "`ralph redo`" + `.
The revert is a new commit on the run branch, and lands only if the gates pass without the task.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one task, as in `ralph drop T-003`")
			}
			return undo(cmd.Context(), branch, &flags, func(ctx context.Context, run *orchestrator.Run) error {
				run.AllowFailing = allowFailing
				return run.Drop(ctx, args[0])
			})
		},
	}
	flags.register(cmd)
	branchFlag(cmd, &branch)
	cmd.Flags().BoolVar(&allowFailing, "allow-failing", false, "drop the task although a gate fails without it")
	return cmd
}

// undo calls change with the tasks of the latest run on a branch, or with the default list if there has been no run.
func undo(ctx context.Context, branch string, flags *sandboxFlags, change func(context.Context, *orchestrator.Run) error) error {
	s, err := findSite(ctx)
	if err != nil {
		return err
	}
	last, err := s.runs.Last(branch)
	if err != nil {
		return err
	}
	cfg, err := flags.configureLike(s.checkout.Root, last.Run)
	if err != nil {
		return err
	}
	var plan *orchestrator.Plan
	if last.State == journal.NotStarted {
		plan, err = s.plan(ctx, tasks.Request{}, branch, cfg.Git.BaseBranch)
	} else {
		plan, err = s.planOf(ctx, last)
	}
	if err != nil {
		return err
	}
	return s.betweenRuns(ctx, cfg, plan, change)
}
