package cli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

func newSteerCommand() *cobra.Command {
	var branch string
	var withdraw bool
	cmd := &cobra.Command{
		Use:   "steer TEXT...",
		Short: "Give guidance to the coming iterations",
		Long: `Add guidance to the prompt of every iteration that starts from now on, in this
run and in those that carry it on. It holds until every task is done, or --clear.`,
		RunE: func(cmd *cobra.Command, words []string) error {
			text := strings.TrimSpace(strings.Join(words, " "))
			if withdraw != (text == "") {
				return errors.New(`give either the guidance, as in ralph steer "Keep the old API", or --clear`)
			}
			p, err := app.OpenProject(cmd.Context(), ".")
			if err != nil {
				return err
			}
			dir, state, err := p.Latest(branch)
			if err != nil {
				return err
			}
			if err := tell(dir, journal.Event{Kind: journal.Steered, Message: text}); err != nil {
				return err
			}
			if _, live := p.Running(); !live || state.State != journal.Running {
				ui.Say(os.Stdout, "That is for the next run on "+state.Run.Branch)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&withdraw, "clear", false, "withdraw all guidance")
	branchFlag(cmd, &branch)
	return cmd
}

// tell adds a request to the run in dir, and says so.
func tell(dir string, e journal.Event) error {
	if err := request(dir, e); err != nil {
		return err
	}
	ui.Say(os.Stdout, app.RedactKeys()(ui.Describe(e)))
	return nil
}
