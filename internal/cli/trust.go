package cli

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/config"
	"ralph/internal/ui"
)

func newTrustCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "trust",
		Short: "Accept the keys of .ralph/ralph.yml that loosen the sandbox, as they are now",
		Args:  cobra.NoArgs,
		RunE: inProject(func(_ context.Context, p *app.Project, _ []string) error {
			keys, err := config.Trust(config.Request{Root: p.Checkout.Root, Getenv: os.Getenv})
			if err != nil {
				return err
			} else if len(keys) == 0 {
				ui.Say(os.Stdout, "Nothing in .ralph/ralph.yml needs trust")
				return nil
			}
			ui.Say(os.Stdout, "Trusted, until their values change: "+strings.Join(keys, ", "))
			return nil
		}),
	}
}
