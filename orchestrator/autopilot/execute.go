package autopilot

import (
	"cmp"
	"context"
	"errors"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator"
	"ralph/orchestrator/pullrequest"
)

// execute works through the tasks. A run that ends unfinished is no error here: its work is still delivered.
func (f *flight) execute(ctx context.Context) error {
	if f.Outcome == journal.Complete {
		return nil
	} else if err := f.enter(Executing); err != nil {
		return err
	}
	plan, err := f.plan(ctx)
	if err != nil {
		return err
	}
	summary, err := f.Workshop.Execute(ctx, Execution{plan, f.limit, f.watch})
	if err != nil {
		return err
	}
	f.markDone(ctx, plan)
	return f.change(func(r *Record) {
		r.Outcome, r.TasksCompleted, r.TasksTotal = summary.State, summary.Done, summary.Total
		f.attempted = summary.Done+len(summary.Left) > 0
		if summary.State != journal.Complete {
			r.FailureReason = f.Journal.Redact(cmp.Or(summary.Reason, "tasks failed or are blocked"))
		}
	})
}

// plan takes the tasks from the run's own copy. The checkout may have another list at the same path.
func (f *flight) plan(ctx context.Context) (*orchestrator.Plan, error) {
	file, err := f.Shelf.path(f.file(tasksFile))
	if err != nil {
		return nil, err
	}
	source, err := tasks.Open(ctx, tasks.Request{Dir: f.Checkout.Root, Root: f.Checkout.Root, Path: file})
	if err != nil {
		return nil, err
	}
	plan, err := orchestrator.NewPlan(ctx, f.Checkout, f.Store, source, f.BranchName, f.Base)
	if err == nil && f.TasksPath != f.file(tasksFile) {
		plan.File = repo.File{Path: f.TasksPath, Tracked: true}
	}
	return plan, err
}

// markDone brings the run's own copy up to date, for the archive.
func (f *flight) markDone(ctx context.Context, plan *orchestrator.Plan) {
	if err := plan.Source.MarkDone(context.WithoutCancel(ctx), plan.Unmarked()); err != nil {
		f.emit(journal.Warning, "%s does not show every task that has landed: %s", f.file(tasksFile), err)
	}
}

// watch keeps the record and the progress log in step with the run. The phase's own save reports a failure.
func (f *flight) watch(e journal.Event) {
	if text := pullrequest.Milestone(e); text != "" {
		f.log(text)
	}
	switch e.Kind {
	case journal.RunStarted:
		_ = f.change(func(r *Record) { r.SessionID = e.Run.ID })
	case journal.TaskDone:
		_ = f.change(func(r *Record) {
			// The checks of the whole follow the last task.
			if r.TasksCompleted++; r.TasksCompleted >= r.TasksTotal {
				r.Status = Verifying
			}
		})
	}
}

// deliver opens the pull request. After an error or a limit with nothing to show, the report stays to do.
func (f *flight) deliver(ctx context.Context) error {
	if ctx.Err() != nil || f.Sender == nil || f.Outcome != journal.Complete && !f.attempted {
		return nil
	} else if err := f.enter(Pushing); err != nil {
		return err
	}
	err := f.Shelf.deliver(ctx, f.Sender, f.Record)
	if errors.Is(err, pullrequest.ErrNothingToSend) {
		f.emit(journal.Warning, "%s", err)
		return nil
	} else if err == nil {
		f.log("Pull request: " + f.PRURL)
	}
	return err
}
