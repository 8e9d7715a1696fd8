package orchestrator

import (
	"cmp"
	"context"
	"sync"
	"time"

	"ralph/internal/journal"
	"ralph/internal/repo"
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
	// unpublished is why the last landing has not reached the user's branch, and wasReset is set if they have reset that.
	unpublished error
	wasReset    bool
	// crashes knows of the tasks on which the agent crashes.
	crashes crashes

	// mu guards Plan.List, Plan.Marks and the fields below, which workers share.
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
	r.begin()
	r.publish(ctx) // What a run that died had landed. A failure is reported at the end.
	err := r.refresh(ctx)
	if err == nil && r.Open != nil {
		err = r.work(ctx)
	}
	r.closePool()
	// What has landed reaches the user however the run ended.
	pending, publishErr := r.publishAll(context.WithoutCancel(ctx))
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

func (r *Run) begin() {
	r.busy, r.seen, r.warned, r.failing = map[string]bool{}, map[repo.Hash]bool{}, map[string]bool{}, map[string]string{}
	r.adopt(r.Plan.List)
}

func (r *Run) closePool() {
	if r.Pool != nil {
		if err := r.Pool.Close(); err != nil {
			r.warn(err.Error() + ". `ralph clean` removes what is left")
		}
	}
}

// work checks the base commit, works through the tasks, and checks the whole branch.
func (r *Run) work(ctx context.Context) error {
	if err := r.open(ctx); err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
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
