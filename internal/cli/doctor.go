package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/ui"
	"ralph/policy"
)

func newDoctorCommand() *cobra.Command {
	var flags agentFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try each limit in a sandbox, and show what is in force on this machine",
		Long: `Start a sandbox as a run would, try to pass each limit, and look for the agent and its key.
No model is called and nothing of the project runs. The exit code is 1 only if a run could not start.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDoctor(cmd.Context(), flags) },
	}
	flags.register(cmd)
	return cmd
}

func runDoctor(ctx context.Context, flags agentFlags) error {
	own, err := app.OpenProject(ctx, ".")
	if err != nil && !strings.Contains(err.Error(), "is not in a git repository") {
		return err
	} else if err != nil {
		ui.Say(os.Stdout, "This is no git repository, so only your own settings are tried")
	}
	p, remove, err := app.EmptyProject(own)
	if err != nil {
		return err
	}
	defer remove()
	cfg, err := flags.configure(p.Checkout.Root, policy.Moderate)
	if err != nil {
		return err
	}
	return p.Doctor(ctx, cfg, newTerminal(false), func(line string) { ui.Say(os.Stdout, line) })
}
