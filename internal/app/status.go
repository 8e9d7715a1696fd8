package app

import (
	"context"
	"errors"
	"slices"

	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/orchestrator/plan"
)

// State is how the latest run on a branch stands, or the default task list before any run.
func (p *Project) State(ctx context.Context, branch string) (*journal.State, error) {
	// A run that ends while its journal is read must not look as if it had died.
	_, live := p.Running()
	state, err := p.Runs.Last(branch)
	if err != nil {
		return nil, err
	}
	switch state.State {
	case journal.NotStarted:
		if found, err := p.openPlan(ctx, tasks.Request{}, plan.Options{Branch: branch}); err == nil {
			state.Run.Branch = found.Branch.Name
			state.Apply(journal.Event{Kind: journal.Planned, Tasks: found.Listed()})
		}
	case journal.Running:
		if _, started := p.Running(); live || started {
			break
		}
		state.State = journal.Crashed
	}
	if state.State != journal.NotStarted && state.State != journal.Running {
		_, err = plan.FollowBranch(ctx, p.Checkout, p.Store, state)
	}
	return state, err
}

// Latest returns the folder and the state of the latest run on a branch, or on any for "".
func (p *Project) Latest(branch string) (dir string, state *journal.State, err error) {
	if dir, err = p.LatestDir(branch); err != nil {
		return "", nil, err
	}
	state, err = journal.Read(dir)
	return dir, state, err
}

// LatestDir is Latest without reading the journal.
func (p *Project) LatestDir(branch string) (string, error) {
	dir, err := p.Runs.Latest(branch)
	switch {
	case err == nil && dir == "" && branch != "":
		err = errors.New("there has been no run on " + branch + ": leave out --branch for the latest run")
	case err == nil && dir == "":
		err = errors.New("there has been no run here yet: start one with `ralph run`")
	}
	return dir, err
}

// RunsUpTo returns the folders of the runs that the one in dir carried on, oldest first, and then dir.
func (p *Project) RunsUpTo(dir string, state *journal.State) ([]string, error) {
	dirs, err := p.Runs.OfWork(state)
	return append(slices.DeleteFunc(dirs, func(other string) bool { return other == dir }), dir), err
}
