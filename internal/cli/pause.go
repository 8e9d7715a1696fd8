package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

func newPauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause",
		Short: "Let the iterations in hand finish, and start no new one",
		Long: `Let the iterations in hand finish, and start no new one until ralph resume.
The time of a pause counts towards --max-duration.`,
		Args: cobra.NoArgs,
		RunE: inProject(func(_ context.Context, p *app.Project, _ []string) error { return tellLiveRun(p, journal.Paused) }),
	}
}

func newResumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Let a paused run go on",
		Args:  cobra.NoArgs,
		RunE:  inProject(func(_ context.Context, p *app.Project, _ []string) error { return tellLiveRun(p, journal.Resumed) }),
	}
}

func tellLiveRun(p *app.Project, kind journal.Kind) error {
	dir, state, err := p.Latest("")
	if err != nil {
		return err
	}
	switch _, live := p.Running(); {
	case !live:
		return errors.New("no run is under way. To carry the last one on: " + ui.Ralph(state.Run.Args...))
	case state.State != journal.Running:
		return errors.New("ralph is not working on tasks just now, so there is nothing to pause or resume: `ralph cancel` stops it")
	case state.Paused && kind == journal.Paused:
		ui.Say(os.Stdout, "The run is paused already")
	case !state.Paused && kind == journal.Resumed:
		ui.Say(os.Stdout, "The run is not paused")
	default:
		return tell(dir, journal.Event{Kind: kind})
	}
	return nil
}
