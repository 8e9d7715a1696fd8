package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/retry"
	"ralph/orchestrator/schedule"
	"ralph/orchestrator/stop"
)

// pausePoll is how often a paused run looks for the request to resume, which another process appends to the journal.
const pausePoll = 200 * time.Millisecond

var errPaused = errors.New("the run is paused")

// dispatcher picks tasks and hands them to workers. Only the run's own goroutine uses it.
type dispatcher struct {
	opts     Options
	invoker  *invoke.Invoker
	recorder *recorder

	// busy has the ids of the tasks that workers have, and idle the other workers. The last of those is used first.
	busy    map[string]bool
	idle    []*worker
	results chan result
	// started counts iterations.
	started int
	// limit is the one that a worker has run into, if any.
	limit error
}

func newDispatcher(opts Options, invoker *invoke.Invoker, recorder *recorder, workers []*worker) *dispatcher {
	idle := slices.Clone(workers)
	slices.Reverse(idle)
	results := make(chan result, len(idle))
	return &dispatcher{opts: opts, invoker: invoker, recorder: recorder, busy: map[string]bool{}, idle: idle, results: results}
}

// run keeps the workers busy until no task is left to start or to wait for.
func (d *dispatcher) run(ctx context.Context, abort context.CancelCauseFunc) error {
	// At a limit the running iterations finish. After an error they are stopped, and their work is kept.
	handle := func(err error) {
		if stop.StateOf(err) == journal.AtLimit {
			d.limit = err
		} else if err != nil {
			abort(err)
		}
	}
	for {
		switch held := d.startReady(ctx); {
		case errors.Is(held, errPaused):
			handle(d.awaitResume(ctx))
		case len(d.busy) == 0:
			return held
		default:
			handle(d.collect(ctx, <-d.results))
		}
		// Collect all the workers that have finished by now, so that the list is read once for all of them.
		for range len(d.results) {
			handle(d.collect(ctx, <-d.results))
		}
		d.opts.Plan.Reload(context.WithoutCancel(ctx), d.opts.Journal)
		handle(d.opts.Journal.Sync())
	}
}

// startReady gives ready tasks to idle workers. It returns why it left a ready task waiting, if it did.
func (d *dispatcher) startReady(ctx context.Context) error {
	states := d.states()
	picked, alone := d.pick(states)
	for _, i := range picked {
		if err := cmp.Or(context.Cause(ctx), d.limitReached(), d.paused()); err != nil {
			return err
		}
		w := d.idle[len(d.idle)-1]
		d.idle = d.idle[:len(d.idle)-1]
		a := d.assign(d.opts.Plan.List().Tasks[i], w)
		a.crashRetries, d.busy[a.tag.Task] = d.recorder.crashes.retries(alone), true
		go func() { d.results <- w.iterate(ctx, a) }()
	}
	// Workers that will get no more tasks remove their containers while the last ones finish.
	if !slices.Contains(states, schedule.Open) {
		for _, w := range d.idle {
			w.release()
		}
	}
	if !d.allClosed() {
		return context.Cause(ctx)
	}
	return nil
}

// collect frees a worker whose iteration has ended, and returns the iteration's error.
func (d *dispatcher) collect(ctx context.Context, finished result) error {
	delete(d.busy, finished.assignment.tag.Task)
	d.idle = append(d.idle, finished.worker)
	return d.recorder.record(ctx, finished)
}

// states says how each task of the list stands.
func (d *dispatcher) states() (states []schedule.State) {
	d.opts.Journal.View(func(s *journal.State) {
		states = make([]schedule.State, len(s.Listed))
		for i, listed := range s.Listed {
			// A task that was reworded while an agent had it waits for that agent.
			if states[i] = plan.Scheduled(s.StateOf(listed)); states[i] == schedule.Open && d.busy[listed.ID] {
				states[i] = schedule.Running
			}
		}
	})
	return states
}

func (d *dispatcher) allClosed() (closed bool) {
	d.opts.Journal.View(func(s *journal.State) { closed = s.AllClosed() })
	return closed
}

// pick chooses the tasks to start. One that has crashed the agent gives way to the others for as long as there are any.
// alone is set if there is just one task that could run, and none that is running.
func (d *dispatcher) pick(states []schedule.State) (picked []int, alone bool) {
	graph, workers, crashes, others := d.opts.Plan.Graph(), d.opts.Workers, &d.recorder.crashes, slices.Clone(states)
	for i, key := range d.opts.Plan.List().Keys {
		if others[i] == schedule.Open && crashes.waits(key) {
			others[i] = schedule.Held
		}
	}
	if picked = graph.Next(others, workers, len(d.idle)); len(picked) == 0 && len(d.busy) == 0 {
		return graph.Next(states, workers, 1), true
	}
	return picked, len(d.busy)+crashes.waiting() == 0 && len(graph.Next(others, workers, 2)) == 1
}

// assign starts an iteration.
func (d *dispatcher) assign(task tasks.Task, w *worker) assignment {
	d.started++
	j := d.opts.Journal
	a := assignment{task: task, started: j.Now(), crashRetries: retry.Max}
	a.tag = journal.Tag{Task: task.ID, Key: task.Key(), Iteration: d.started, Worker: w.number}
	j.View(func(s *journal.State) { a.history.Record = s.Records[a.tag.Key] })
	a.history.Attempt = a.history.Record.Turns + 1
	if mark := d.opts.Plan.Mark(a.tag.Key); mark.Kind == repo.Reverted || mark.Kind == repo.Reopened {
		a.history.Why, mark.Why = cmp.Or(a.history.Record.Why, mark.Why), ""
		a.history.Undone = plan.DescribeUndoing(mark)
	}
	j.Emit(journal.Event{Kind: journal.IterationStarted, Tag: a.tag, Title: task.Title, Attempt: a.history.Attempt})
	return a
}

func (d *dispatcher) limitReached() error {
	var breaker journal.Breaker
	d.opts.Journal.View(func(s *journal.State) { breaker = s.Breaker })
	switch most := d.opts.Config.Limits.MaxIterations; {
	case d.limit != nil:
		return d.limit
	case breaker.State == journal.BreakerOpen && d.recorder.breakerOn:
		return stop.BreakerOpen(breaker)
	case d.started >= most:
		return stop.Errorf(journal.AtLimit, "Reached the maximum of %s", english.Count(most, "iteration"))
	}
	return d.invoker.CheckBudget()
}

// paused returns errPaused while no iteration may start.
func (d *dispatcher) paused() (err error) {
	d.opts.Journal.View(func(s *journal.State) {
		if s.Paused {
			err = errPaused
		}
	})
	return err
}

// awaitResume waits until the pause or ctx ends, or until it has collected an iteration that was running.
func (d *dispatcher) awaitResume(ctx context.Context) (err error) {
	for err == nil && d.paused() != nil {
		select {
		case finished := <-d.results:
			return d.collect(ctx, finished)
		case <-ctx.Done():
			return nil
		case <-time.After(pausePoll):
			err = d.opts.Journal.Sync()
		}
	}
	return err
}
