package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"ralph/internal/journal"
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

func (r *Run) allDone() bool { return !slices.ContainsFunc(r.states(), unfinished) }

func unfinished(state schedule.State) bool { return state != schedule.Done }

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
		switch r.relay(); {
		case errors.Is(held, errPaused):
			heed(r.awaitResume(ctx))
		case len(r.busy) == 0:
			return held
		default:
			heed(r.collect(<-r.results))
		}
		// One look at the list serves all the workers that have finished by now.
		for range len(r.results) {
			heed(r.collect(<-r.results))
		}
		heed(r.refresh(context.WithoutCancel(ctx)))
	}
}

// collect frees a worker whose iteration has ended, and returns the iteration's error.
func (r *Run) collect(finished result) error {
	delete(r.busy, finished.tag.Task)
	r.idle = append(r.idle, finished.worker)
	r.settle(finished)
	return finished.err
}

// dispatch gives ready tasks to idle workers. It returns why it left a ready task waiting, if it did.
func (r *Run) dispatch(ctx context.Context) error {
	states := r.states()
	for _, i := range r.graph.Next(states, r.Workers, len(r.idle)) {
		if err := cmp.Or(context.Cause(ctx), r.limitReached(), r.paused()); err != nil {
			return err
		}
		w := r.idle[len(r.idle)-1]
		r.idle = r.idle[:len(r.idle)-1]
		a := r.assign(r.Plan.List.Tasks[i], w)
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
	if slices.ContainsFunc(states, unfinished) {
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
		return stopf(journal.AtLimit, "Reached the maximum of %d iterations", limits.MaxIterations)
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
}

func (r *Run) assign(task tasks.Task, w *worker) assignment {
	r.started++
	a := assignment{task: task, started: r.Journal.Now()}
	a.tag = journal.Tag{Task: task.ID, Key: task.Key(), Iteration: r.started, Worker: w.number}
	r.Journal.View(func(s *journal.State) { a.record = s.Records[a.tag.Key] })
	r.Journal.Emit(journal.Event{Kind: journal.IterationStarted, Tag: a.tag, Title: task.Title, Attempt: a.attempt()})
	return a
}

// attempt counts the times that an agent has been given the task, this one included.
func (a assignment) attempt() int { return a.record.Turns + 1 }

func (a assignment) workName() string { return workName(a.tag.Task, a.tag.Key) }
