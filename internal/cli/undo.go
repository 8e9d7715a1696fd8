package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/journal"
	"ralph/internal/ui"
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
			p, last, cfg, err := sandboxFlags{}.openLastRun(cmd.Context(), branch)
			if err != nil {
				return err
			}
			again, err := p.Redo(cmd.Context(), app.UndoOptions{Config: cfg, Last: last, Branch: branch, Task: args[0]}, why, newTerminal(false))
			if err == nil {
				ui.Say(os.Stdout, "Carry on: "+ui.Ralph(again...))
			}
			return err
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
			p, last, cfg, err := flags.openLastRun(cmd.Context(), branch)
			if err != nil {
				return err
			}
			o := app.UndoOptions{Config: cfg, Last: last, Branch: branch, Task: args[0], AllowFailing: allowFailing}
			return p.Drop(cmd.Context(), o, newTerminal(false))
		},
	}
	flags.register(cmd)
	branchFlag(cmd, &branch)
	cmd.Flags().BoolVar(&allowFailing, "allow-failing", false, "drop the task although a gate fails without it")
	return cmd
}
