package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"ralph/internal/ui"
	"ralph/internal/worktree"
)

func newCleanCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove this checkout's containers, worktrees and old logs",
		Long: `Remove this checkout's containers, worktrees and old logs. Branches, refs and what
ralph remembers of the tasks stay, and so does work that a crash left unsaved.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runClean(cmd.Context(), all) },
	}
	cmd.Flags().BoolVar(&all, "all", false, "also forget every run: notes, parked tasks, the breaker, and work that has no ref in your repository")
	return cmd
}

func runClean(ctx context.Context, all bool) error {
	s, err := findSite(ctx)
	if err != nil {
		return err
	}
	if s.spareInUse() {
		return errors.New("a `ralph exec`, `plan` or `doctor` is running here: wait for it")
	}
	release, err := s.lock("")
	if err != nil {
		return err
	}
	defer release()
	if err := errors.Join(s.sweep(ctx, all), s.removeLitter(), s.store.PublishAll(ctx)); err != nil {
		return err
	}
	if all {
		err = errors.Join(worktree.Remove(s.cacheDir), os.RemoveAll(string(s.runs)), s.store.Remove())
	} else {
		var kept bool
		if kept, err = worktree.RemoveSaved(s.cacheDir); kept {
			ui.Say(os.Stdout, "Kept a worktree with work that a crash left unsaved. The next `ralph run` saves it, and --all removes it")
		}
		err = errors.Join(err, s.runs.Prune(1), s.store.Compact(ctx))
	}
	if err == nil {
		ui.Say(os.Stdout, "Cleaned up after "+s.checkout.Root)
	}
	return err
}
