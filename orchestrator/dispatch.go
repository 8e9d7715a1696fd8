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
	"ralph/orchestrator/schedule"
)

// states says how each task of the list stands.
func (r *Run) states() (states []schedule.State) {
	r.Journal.View(func(s *journal.State) {
		states = make([]schedule.State, len(s.Listed))
		for i, listed := range s.Listed {
			// A task that was reworded while an agent had it waits for that agent.
			if states[i] = scheduled(s.StateOf(listed)); states[i] == schedule.Open && r.busy[listed.ID] {
				states[i] = schedule.Running
			}
		}
	})
	return states
}

func (r *Run) allDone() (done bool) {
	r.Journal.View(func(s *journal.State) { done = s.AllClosed() })
	return done
}

// next picks the tasks to start. One that has crashed the agent gives way to the others for as long as there are any.
// alone is set if there is just one task that could run, and none that is running.
func (r *Run) next(states []schedule.State) (picked []int, alone bool) {
	others := slices.Clone(states)
	for i, key := range r.Plan.List.Keys {
		if others[i] == schedule.Open && r.crashes.waits(key) {
			others[i] = schedule.Held
		}
	}
	picked = r.graph.Next(others, r.Workers, len(r.idle))
	if len(picked) == 0 && len(r.busy) == 0 {
		return r.graph.Next(states, r.Workers, 1), true
	}
	return picked, len(r.busy)+r.crashes.waiting() == 0 && len(r.graph.Next(others, r.Workers, 2)) == 1
}

// handOut keeps the workers busy until no task is left to start or to wait for.
func (r *Run) handOut(ctx context.Context, abort context.CancelCauseFunc) error {
	// At a limit the tasks in hand are finished. After an error they are stopped, and their work kept.
	heed := func(err error) {
		if StateOf(err) == journal.AtLimit {
			r.limit = err
		} else if err != nil {
			abort(err)
		}
	}
	for {
		held := r.dispatch(ctx)
		switch {
		case errors.Is(held, errPaused):
			heed(r.awaitResume(ctx))
		case len(r.busy) == 0:
			return held
		default:
			heed(r.collect(ctx, <-r.results))
		}
		// One look at the list serves all the workers that have finished by now.
		for range len(r.results) {
			heed(r.collect(ctx, <-r.results))
		}
		heed(r.refresh(context.WithoutCancel(ctx)))
	}
}

// collect frees a worker whose iteration has ended, and returns the iteration's error.
func (r *Run) collect(ctx context.Context, finished result) error {
	delete(r.busy, finished.tag.Task)
	r.idle = append(r.idle, finished.worker)
	return r.settle(ctx, finished)
}

// dispatch gives ready tasks to idle workers. It returns why it left a ready task waiting, if it did.
func (r *Run) dispatch(ctx context.Context) error {
	states := r.states()
	picked, alone := r.next(states)
	for _, i := range picked {
		if err := cmp.Or(context.Cause(ctx), r.limitReached(), r.paused()); err != nil {
			return err
		}
		w := r.idle[len(r.idle)-1]
		r.idle = r.idle[:len(r.idle)-1]
		a := r.assign(r.Plan.List.Tasks[i], w)
		a.crashRetries = r.crashes.retries(alone)
		r.busy[a.tag.Task] = true
		go func() { r.results <- w.iterate(ctx, a) }()
	}
	// Workers that will get no more tasks clear up while the last ones finish.
	if !slices.Contains(states, schedule.Open) {
		for _, w := range r.idle {
			w.rest()
			w.agents.Cool()
			w.gates.Cool()
		}
	}
	if !r.allDone() {
		return context.Cause(ctx)
	}
	return nil
}

func (r *Run) limitReached() error {
	var breaker journal.Breaker
	r.Journal.View(func(s *journal.State) { breaker = s.Breaker })
	switch limits := r.Config.Limits; {
	case r.limit != nil:
		return r.limit
	case breaker.State == journal.BreakerOpen && r.Policy.Breaker:
		return BreakerOpen(breaker)
	case r.started >= limits.MaxIterations:
		return stopf(journal.AtLimit, "Reached the maximum of %s", english.Count(limits.MaxIterations, "iteration"))
	case r.Gateway.OverBudget():
		return r.overBudget()
	}
	return nil
}

// BreakerOpen is the error of a run whose circuit breaker is open.
func BreakerOpen(breaker journal.Breaker) error {
	return stopf(journal.Errored, "The circuit breaker is OPEN: %s. See `ralph status`, mend the cause, and run again with --reset-circuit", breaker.Reason)
}

// assignment is one iteration's task, and what is known of it.
type assignment struct {
	task    tasks.Task
	tag     journal.Tag
	record  journal.Record
	started time.Time
	// repair is set for work on a failed final verification, which is no task of the list.
	repair bool
	// undone says how the task came to be open again, if it was once done, and why is what the user said to that.
	undone, why string
	// crashRetries is how often the implementer is started again after a crash.
	crashRetries int
}

func (r *Run) assign(task tasks.Task, w *worker) assignment {
	r.started++
	a := assignment{task: task, started: r.Journal.Now(), crashRetries: maxRetries}
	a.tag = journal.Tag{Task: task.ID, Key: task.Key(), Iteration: r.started, Worker: w.number}
	r.Journal.View(func(s *journal.State) { a.record = s.Records[a.tag.Key] })
	r.mu.Lock()
	if mark := r.Plan.Marks[a.tag.Key]; mark.Kind == repo.Reverted || mark.Kind == repo.Reopened {
		a.why, mark.Why = cmp.Or(a.record.Why, mark.Why), ""
		a.undone = describeUndoing(mark)
	}
	r.mu.Unlock()
	r.Journal.Emit(journal.Event{Kind: journal.IterationStarted, Tag: a.tag, Title: task.Title, Attempt: a.attempt()})
	return a
}

// attempt counts the times that an agent has been given the task, this one included.
func (a assignment) attempt() int { return a.record.Turns + 1 }

func (a assignment) workName() string { return workName(a.task) }
