package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/ui"
)

func newCleanCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove this checkout's containers, worktrees and old logs",
		Long: `Remove this checkout's containers, worktrees and old logs. Branches, refs and what
ralph remembers of the tasks stay, and so does work that a crash left unsaved.`,
		Args: cobra.NoArgs,
		RunE: inProject(func(ctx context.Context, p *app.Project, _ []string) error { return runClean(ctx, p, all) }),
	}
	cmd.Flags().BoolVar(&all, "all", false,
		"also forget every run: notes, parked tasks, the breaker, and work that has no ref in your repository")
	return cmd
}

func runClean(ctx context.Context, p *app.Project, all bool) error {
	keptWork, err := p.Clean(ctx, all)
	if keptWork {
		ui.Say(os.Stdout, "Kept a worktree with work that a crash left unsaved. The next `ralph run` saves it, and --all removes it")
	}
	if err == nil {
		ui.Say(os.Stdout, "Cleaned up after "+p.Checkout.Root)
	}
	return err
}
