package cli

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/internal/ui"
	"ralph/orchestrator"
)

func newStatusCommand() *cobra.Command {
	var asJSON bool
	var branch string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show how the latest run and its tasks stand",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := findSite(cmd.Context())
			if err != nil {
				return err
			}
			state, err := s.state(cmd.Context(), branch)
			if err != nil {
				return err
			}
			if status := ui.NewStatus(state, time.Now()); asJSON {
				ui.WriteJSON(os.Stdout, status)
			} else {
				ui.Say(os.Stdout, status.String())
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	branchFlag(cmd, &branch)
	return cmd
}

func branchFlag(cmd *cobra.Command, branch *string) {
	cmd.Flags().StringVar(branch, "branch", "", "take the latest run on this branch (default: on any)")
}

// state is how the latest run on a branch stands, or the default task list before any run.
func (s *site) state(ctx context.Context, branch string) (*journal.State, error) {
	// A run that ends while its journal is read must not look as if it had died.
	_, live := s.running()
	state, err := s.runs.Last(branch)
	if err != nil {
		return nil, err
	}
	switch state.State {
	case journal.NotStarted:
		if plan, err := s.plan(ctx, tasks.Request{}, branch, ""); err == nil {
			state.Run.Branch = plan.Branch.Name
			state.Apply(journal.Event{Kind: journal.Planned, Tasks: plan.Listed()})
		}
	case journal.Running:
		if _, started := s.running(); live || started {
			break
		}
		state.State = journal.Crashed
	}
	if state.State != journal.NotStarted && state.State != journal.Running {
		_, err = orchestrator.FollowBranch(ctx, s.checkout, s.store, state)
	}
	return state, err
}
