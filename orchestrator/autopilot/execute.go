package autopilot

import (
	"cmp"
	"context"
	"errors"

	"ralph/internal/journal"
	"ralph/internal/tasks"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/pullrequest"
)

// execute works through the tasks. A run that ends unfinished is no error here: its work is still delivered.
func (rr *reportRun) execute(ctx context.Context) error {
	if rr.record.Outcome == journal.Complete {
		return nil
	} else if err := rr.enter(Executing); err != nil {
		return err
	}
	p, err := rr.plan(ctx)
	if err != nil {
		return err
	}
	summary, err := rr.opts.Agents.Execute(ctx, Execution{p, rr.runner.began, rr.watch})
	if err != nil {
		return err
	}
	// The run's own copy of the list is brought up to date, for the archive.
	if err := p.MarkSource(context.WithoutCancel(ctx)); err != nil {
		rr.opts.Journal.Warn("%s does not show every task that has landed: %s", rr.record.file(tasksFile), err)
	}
	return rr.change(func(r *Record) {
		r.Outcome, r.TasksCompleted, r.TasksTotal = summary.State, summary.Done, summary.Total
		rr.attempted = summary.Done+len(summary.Left) > 0
		if summary.State != journal.Complete {
			r.FailureReason = rr.opts.Journal.Redact(cmp.Or(summary.Reason, "tasks failed or are blocked"))
		}
	})
}

// plan takes the tasks from the run's own copy. The checkout may have another list at the same path.
func (rr *reportRun) plan(ctx context.Context) (*plan.Plan, error) {
	file, err := rr.opts.Files.path(rr.record.file(tasksFile))
	if err != nil {
		return nil, err
	}
	source, err := tasks.Open(ctx, tasks.Request{Dir: rr.opts.Checkout.Root, Root: rr.opts.Checkout.Root, Path: file})
	if err != nil {
		return nil, err
	}
	o := plan.Options{Checkout: rr.opts.Checkout, Store: rr.opts.Store, Source: source, Branch: rr.record.BranchName, Base: rr.opts.Base}
	if rr.record.TasksPath != rr.record.file(tasksFile) {
		o.CommitAs = rr.record.TasksPath
	}
	return plan.New(ctx, o)
}

// watch keeps the record and the progress log in step with the run. The phase's own save reports a failure.
func (rr *reportRun) watch(e journal.Event) {
	if text := pullrequest.Milestone(e); text != "" {
		rr.log(text)
	}
	switch e.Kind {
	case journal.RunStarted:
		_ = rr.change(func(r *Record) { r.SessionID = e.Run.ID })
	case journal.TaskDone:
		_ = rr.change(func(r *Record) {
			// The checks of the whole follow the last task.
			if r.TasksCompleted++; r.TasksCompleted >= r.TasksTotal {
				r.Status = Verifying
			}
		})
	}
}

// deliver opens the pull request. After an error or a limit with nothing to show, the report stays to do.
func (rr *reportRun) deliver(ctx context.Context) error {
	if ctx.Err() != nil || rr.opts.Sender == nil || rr.record.Outcome != journal.Complete && !rr.attempted {
		return nil
	} else if err := rr.enter(Pushing); err != nil {
		return err
	}
	err := rr.opts.Files.deliver(ctx, rr.opts.Sender, rr.record)
	if errors.Is(err, pullrequest.ErrNothingToSend) {
		rr.opts.Journal.Warn("%s", err)
		return nil
	} else if err == nil {
		rr.log("Pull request: " + rr.record.PRURL)
	}
	return err
}
