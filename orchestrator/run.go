package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator/schedule"
)

// Run works through a plan. Fill in the exported fields, and call Execute once.
type Run struct {
	*Crew
	Plan    *Plan
	Author  repo.Identity
	Workers int
	// AllowFailing lets the run start with gates that fail already.
	AllowFailing bool
	// HookMode has the implementing agent resume one conversation in each iteration.
	HookMode bool
	// Open fills the store and sets the crew's Pool, which Execute closes. It is nil if there is nothing to do.
	Open func(context.Context) error

	// base is the user's own commit.
	base  repo.Commit
	queue queue
	graph schedule.Graph
	// busy holds the ids of the tasks that workers have, and idle the other workers.
	busy    map[string]bool
	idle    []*worker
	results chan result
	// started counts iterations, and completed the tasks that they finished.
	started, completed int
	// limit is the one that a worker has run into, if any.
	limit error
	// verified is set once the branch has passed its final verification.
	verified bool
	// landed asks for the user's list and repository to be brought up to date, and unrelayed says that it should.
	landed    chan struct{}
	unrelayed bool

	// mu guards Plan.List, Plan.Branch.Landed and the fields below, which workers share.
	mu sync.Mutex
	// seen holds every tree that an agent has been given or has made.
	seen   map[repo.Hash]bool
	warned map[string]bool
	// rewritten lists the tracked files that the gates change on the base commit.
	rewritten []string
	// failing has the output of each gate that failed on the base commit, and has not passed since.
	failing map[string]string
}

// Execute runs until every task is done or parked, or something stops it. It
// ends the journal with a summary, which it also returns.
func (r *Run) Execute(ctx context.Context) journal.Summary {
	began := time.Now()
	ctx, cancel := r.WithDeadline(ctx)
	defer cancel()
	r.busy, r.seen, r.warned = map[string]bool{}, map[repo.Hash]bool{}, map[string]bool{}
	r.failing = map[string]string{}
	r.adopt(r.Plan.List)

	r.markLanded(ctx)
	err := r.refresh(ctx)
	if err == nil && r.Open != nil {
		if err = r.Open(ctx); err == nil {
			err = r.work(ctx)
		}
	}
	if r.Pool != nil {
		if err := r.Pool.Close(); err != nil {
			r.warn(err.Error() + ". `ralph clean` removes what is left")
		}
	}
	// What has landed reaches the user however the run ended.
	r.markLanded(context.WithoutCancel(ctx))
	pending, publishErr := r.publish(context.WithoutCancel(ctx))
	if publishErr != nil && err != nil {
		r.Journal.Emit(journal.Event{Kind: journal.Warning, Message: publishErr.Error()})
	}
	if ctx.Err() == nil {
		_ = r.Plan.Store.Compact(ctx) // A store that is not compacted works as well.
	}
	summary := r.summarise(cmp.Or(err, publishErr), time.Since(began), pending)
	r.Journal.Emit(journal.Event{Kind: journal.RunFinished, Summary: &summary})
	return summary
}

// work checks the base commit, works through the tasks, and checks the whole branch.
func (r *Run) work(ctx context.Context) error {
	if err := r.prepare(ctx); err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer r.relayLandings(ctx)()
	r.results = make(chan result, r.Workers)
	for number := r.Workers; number > 0; number-- {
		w := r.newWorker(number)
		defer w.rest()
		r.idle = append(r.idle, w)
	}
	first := r.idle[r.Workers-1]
	if err := first.checkForBrowser(ctx); err != nil {
		return err
	}
	if !r.allDone() || r.AllowFailing {
		first.agents.Warm(ctx)
		if err := first.checkBaseline(ctx); err != nil {
			return err
		}
	}
	if err := r.handOut(ctx, abort); err != nil || !r.allDone() {
		return err
	}
	return first.finish(ctx)
}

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

// firstSight records a tree, and reports whether it is new.
func (r *Run) firstSight(tree repo.Hash) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.seen[tree]
	r.seen[tree] = true
	return !seen
}

// warn says something once in a run.
func (r *Run) warn(message string) {
	r.mu.Lock()
	known := r.warned[message]
	r.warned[message] = true
	r.mu.Unlock()
	if !known {
		r.Journal.Emit(journal.Event{Kind: journal.Warning, Message: message})
	}
}
