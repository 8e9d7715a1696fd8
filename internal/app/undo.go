package app

import (
	"context"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/orchestrator"
	"ralph/orchestrator/plan"
)

// Redo reopens a task of the latest run, and returns the command line that carries that on. why goes into the task's next prompts.
func (p *Project) Redo(ctx context.Context, o UndoOptions, why string, view View) (args []string, err error) {
	err = p.undo(ctx, o, view, func(ctx context.Context, run orchestrator.Options, u *orchestrator.Undo) error {
		run.Journal.View(func(s *journal.State) { args = s.Run.Args })
		return u.Redo(ctx, why)
	})
	return args, err
}

// Drop reverts a task's commits, and keeps it from running. It needs an engine only if there are any.
func (p *Project) Drop(ctx context.Context, o UndoOptions, view View) error {
	return p.undo(ctx, o, view, func(ctx context.Context, run orchestrator.Options, u *orchestrator.Undo) error {
		if reverts, err := u.CheckDrop(); err != nil {
			return err
		} else if !reverts {
			return u.Drop(ctx, orchestrator.Sandboxes{})
		}
		return p.forVerification(ctx, run, view, func(sandboxes orchestrator.Sandboxes) error { return u.Drop(ctx, sandboxes) })
	})
}

// UndoOptions names a task.
type UndoOptions struct {
	Config *config.Config
	// Last is the latest run on Branch, or on any branch if that is empty. If there has been none, the task is of the default list.
	Last   *journal.State
	Branch string
	Task   string
	// AllowFailing drops the task although a gate fails without it.
	AllowFailing bool
}

func (p *Project) undo(
	ctx context.Context, o UndoOptions, view View, change func(context.Context, orchestrator.Options, *orchestrator.Undo) error,
) (err error) {
	run := orchestrator.Options{Config: o.Config, AllowFailing: o.AllowFailing}
	if o.Last.State == journal.NotStarted {
		run.Plan, err = p.openPlan(ctx, tasks.Request{}, plan.Options{Branch: o.Branch, Base: o.Config.Git.BaseBranch})
	} else {
		run.Plan, err = p.planOf(ctx, o.Last)
	}
	if err != nil {
		return err
	}
	return p.betweenRuns(ctx, run, view, func(ctx context.Context, run orchestrator.Options) error {
		u, err := orchestrator.NewUndo(ctx, run, o.Task)
		if err != nil {
			return err
		}
		return change(ctx, run, u)
	})
}
