package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/ui"
)

func newStatusCommand() *cobra.Command {
	var asJSON bool
	var branch string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how the latest run and its tasks stand",
		Args:  cobra.NoArgs,
		RunE: inProject(func(ctx context.Context, p *app.Project, _ []string) error {
			state, err := p.State(ctx, branch)
			if err != nil {
				return err
			}
			if status := ui.NewStatus(state, time.Now()); asJSON {
				ui.WriteJSON(os.Stdout, status)
			} else {
				ui.Say(os.Stdout, status.String())
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	branchFlag(cmd, &branch)
	return cmd
}

func branchFlag(cmd *cobra.Command, branch *string) {
	cmd.Flags().StringVar(branch, "branch", "", "take the latest run on this branch (default: on any)")
}
