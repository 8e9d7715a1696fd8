package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/ui"
	"ralph/internal/worktree"
	"ralph/orchestrator"
)

// spare is a worktree on the user's HEAD, for a command that is not a run and keeps no change.
type spare struct {
	*equipment
	crew     *orchestrator.Crew
	worktree *worktree.Worktree
	head     repo.Commit
}

// withSpare calls use with a spare worktree, which has its dependencies installed. Events go to console.
func (s *site) withSpare(ctx context.Context, cfg *config.Config, withAgent bool, console *ui.Console, use func(*spare) error) (err error) {
	e, err := s.equip(ctx, cfg, withAgent, console.Show)
	if err != nil {
		return err
	}
	defer e.engine.Close()
	name, lock, err := s.lockSpare()
	if err != nil {
		return err
	}
	defer lock.Release() //nolint:errcheck // a file that stays behind holds no lock

	j := journal.New()
	j.Sinks = append(j.Sinks, console.Show)
	place := workplace{owner: s.id + "-" + name, branch: cmp.Or(s.checkout.Branch, "detached"), author: s.checkout.Settings(ctx).Author}
	if place.commit, err = s.fetch(ctx, name, s.checkout.Head, place.author); err != nil {
		return err
	}
	crew := e.crew(j)
	if crew.Pool, err = e.openPool(ctx, j, place); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, crew.Pool.Close()) }()
	crew.Pool.SetBase(worktree.ViewOf(place.commit))
	// These commands are how a user finds out why setup fails.
	if err := crew.Seed(ctx, place.commit); err != nil {
		if _, failed := errors.AsType[*worktree.SetupError](err); !failed {
			return err
		}
		warn(j, "%s", err)
		crew.Pool.SkipSetup()
	}
	return use(&spare{e, crew, crew.Pool.Worktree(name), place.commit})
}

// run runs jobs in one container, and undoes what they wrote.
func (s *spare) run(ctx context.Context, jobs func(*worktree.Box) error) error {
	trial, err := s.worktree.Begin(ctx, s.head, journal.Tag{})
	if err != nil {
		return err
	}
	if err = trial.Enter(); err == nil {
		err = jobs(trial.Box)
	}
	return cmp.Or(err, trial.Discard(context.WithoutCancel(ctx)))
}

// onStderr is a console that leaves standard output to a command.
func onStderr() *ui.Console { return &ui.Console{Out: os.Stderr, Err: os.Stderr} }
