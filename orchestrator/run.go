package orchestrator

import (
	"cmp"
	"context"
	"time"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/publish"
	"ralph/orchestrator/stop"
)

// Options is what a run needs before it has any sandbox.
type Options struct {
	Config  *config.Config
	Journal *journal.Journal
	Plan    *plan.Plan
	Author  repo.Identity
	Workers int
	// AllowFailing lets the run start with gates that fail already.
	AllowFailing bool
	// HookMode has the implementing agent resume one conversation in each iteration.
	HookMode bool
}

// Run works through a plan. Call Begin, then Work if there is anything to do, and End in any case.
type Run struct {
	opts      Options
	began     time.Time
	publisher *publish.Publisher
	// result has what Work has achieved.
	result journal.Summary
}

// New returns a Run.
func New(opts Options) *Run {
	return &Run{opts: opts, began: time.Now(), publisher: publish.New(opts.Plan, opts.Journal)}
}

// Begin tells the journal how the tasks stand, and publishes what a run that died had landed.
func (r *Run) Begin(ctx context.Context) error {
	r.opts.Plan.Announce(r.opts.Journal)
	_ = r.publisher.Leftovers(ctx) // End tries again, and reports a failure.
	r.opts.Plan.Reload(ctx, r.opts.Journal)
	return r.opts.Journal.Sync()
}

// Work checks the base commit, works until every task is done or parked, and then checks the whole branch.
func (r *Run) Work(ctx context.Context, sandboxes Sandboxes) error {
	s, err := newSession(ctx, r.opts, sandboxes)
	if err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	workers := make([]*worker, r.opts.Workers)
	for i := range workers {
		workers[i] = s.newWorker(i + 1)
		defer workers[i].release()
	}
	recorder := &recorder{
		limits: r.opts.Config.Limits, breakerOn: sandboxes.Pool.Policy.Breaker,
		journal: r.opts.Journal, keeper: s.keeper, queue: s.queue, publisher: r.publisher,
	}
	defer func() {
		if r.result.Commits, r.result.Completed = s.queue.Landed(), recorder.completed; r.result.Commits > 0 {
			r.result.Tip = s.queue.Tip().Hash.String()
		}
	}()
	d, first := newDispatcher(r.opts, sandboxes.Invoker, recorder, workers), workers[0]

	if err := first.verifier.CheckBrowser(ctx, r.opts.Plan.Wanted()); err != nil {
		return err
	}
	if !d.allClosed() || r.opts.AllowFailing {
		first.implementer.worktree.Warm(ctx)
		if err := first.verifier.BeforeTasks(ctx, s.queue.Tip(), r.opts.AllowFailing); err != nil {
			return err
		}
	}
	if err := d.run(ctx, abort); err != nil || !d.allClosed() {
		return err
	}
	r.result.Verified, err = verifyAndRepair(ctx, d, first)
	return err
}

// End publishes what has landed, however the run ended, and closes the journal with a summary. cause is the error of an earlier step.
func (r *Run) End(ctx context.Context, cause error) journal.Summary {
	j, branch, summary := r.opts.Journal, r.opts.Plan.Branch, r.result
	pending, publishErr := r.publisher.All(context.WithoutCancel(ctx))
	if publishErr != nil && cause != nil {
		j.Warn("%s", publishErr)
	}
	if ctx.Err() == nil {
		_ = r.opts.Plan.Store.Compact(ctx) // A store that is not compacted works as well.
	}
	summary.State, summary.Seconds, summary.Branch, summary.Logs = journal.Complete, time.Since(r.began).Seconds(), branch.Name, j.Dir()
	j.View(func(s *journal.State) {
		summary.Iterations, summary.Usage, summary.Args = s.Iterations, s.Usage, s.Run.Args
		summary.Count(s.Tasks())
	})
	if pending {
		summary.Ref = repo.PendingRef(branch.Name)
	} else if branch.Continued || summary.Commits > 0 && publishErr == nil {
		summary.Ref = branch.Name
	}
	if err := cmp.Or(cause, publishErr); err != nil {
		summary.State, summary.Reason = stop.StateOf(err), err.Error()
	} else if summary.Done+summary.Skipped < summary.Total {
		summary.State = journal.Incomplete
	}
	j.Emit(journal.Event{Kind: journal.RunFinished, Summary: &summary})
	return summary
}
