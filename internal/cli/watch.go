package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/journal"
	"ralph/internal/ui"
	"ralph/internal/ui/live"
)

// recentEvents is how much of the past `ralph watch` starts with.
const recentEvents = 15

// onlyLooks marks a command that has no work to keep, so that a signal ends it without a word.
const onlyLooks = "only-looks"

func newWatchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "watch",
		Short: "Show the live view of the run in this checkout",
		Long: `Show the live view of the run in this checkout, until it ends. The keys are p to
pause, r to resume, s to steer and q to leave. Leaving, also by Ctrl-C, does not
stop the run. Without a terminal it prints the run's lines as they come.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{onlyLooks: "yes"},
		RunE:        inProject(watch),
	}
}

func watch(ctx context.Context, p *app.Project, _ []string) error {
	dir, err := awaitRun(ctx, p)
	if err != nil {
		return err
	}
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	view := newTerminal(false)
	view.leave = leave
	run := journal.Follow(dir)
	var past []journal.Event
	if err := run.CatchUp(func(e journal.Event) {
		if e.Kind == journal.RunStarted {
			view.Show(e)
		} else if ui.Describe(e) != "" {
			past = append(past[max(0, len(past)+1-recentEvents):], e)
		}
	}); err != nil {
		return err
	}
	for _, e := range past {
		view.Show(e)
	}
	defer view.Attach(ctx, dir)()
	if err := follow(ctx, p, run, func(bool) error { return run.CatchUp(view.Show) }); err != nil {
		return err
	}
	if ctx.Err() == nil && run.State.State == journal.Running {
		return errors.New("the run died without a summary. To carry it on: " + ui.Ralph(run.State.Run.Args...))
	}
	return nil
}

// awaitRun returns the folder of the latest run, once a ralph that is still preparing one has started it.
func awaitRun(ctx context.Context, p *app.Project) (string, error) {
	for told := false; ; told = true {
		_, held := p.Running()
		if state, err := p.Runs.Last(""); err != nil {
			return "", err
		} else if !held || state.State == journal.Running {
			return p.LatestDir("")
		}
		if !told {
			ui.Say(os.Stdout, "Waiting for ralph to start on its tasks")
		}
		if !nextFrame(ctx) {
			return "", exitCode(0)
		}
	}
}

// follow calls read, which must catch up with run, until the run or ctx has ended. The last call is told so.
func follow(ctx context.Context, p *app.Project, run *journal.Follower, read func(final bool) error) error {
	for {
		// Asked first, so that the last events of a run that is just ending are read.
		_, held := p.Running()
		newest, err := p.Runs.Latest("")
		if err != nil {
			return err
		}
		over := !held || newest != run.Dir || run.State.Summary != nil
		if err := read(over); err != nil || over || !nextFrame(ctx) {
			return err
		}
	}
}

func nextFrame(ctx context.Context) bool {
	select {
	case <-time.After(live.Frame):
		return true
	case <-ctx.Done():
		return false
	}
}
