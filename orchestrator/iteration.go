package orchestrator

import (
	"context"
	"time"

	"ralph/internal/config"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator/invoke"
	"ralph/orchestrator/mergequeue"
	"ralph/orchestrator/prompting"
	"ralph/orchestrator/retry"
	"ralph/orchestrator/verify"
	"ralph/orchestrator/work"
	"ralph/prompts"
)

// worker has one task at a time.
type worker struct {
	number  int
	config  *config.Config
	journal *journal.Journal
	retrier *retry.Retrier
	// All the workers share these.
	prompts prompting.Builder
	keeper  *work.Keeper
	gates   *verify.Gates
	queue   *mergequeue.Queue

	implementer *implementer
	guard       guard
	verifier    *verify.Verifier
	adviser     adviser
}

// assignment is the task that the dispatcher has picked for one iteration.
type assignment struct {
	task    tasks.Task
	tag     journal.Tag
	history prompting.History
	started time.Time
	// repair is set for work on a failed final verification, which is no task of the list.
	repair bool
	// crashRetries is how often the implementer is started again after a crash.
	crashRetries int
}

// result is how an iteration ended.
type result struct {
	worker     *worker
	assignment assignment
	turn       turn
	verdict    verdict
	landing    landing
	took       time.Duration
	// err ends the run. The iteration then has no verdict, and spends no attempt.
	err error
}

// ended reports whether the iteration has no further step.
func (r *result) ended() bool { return r.err != nil || r.verdict.decided() }

// iterate gives a task to an agent once, and lands its work if that proves good.
func (w *worker) iterate(ctx context.Context, a assignment) (r result) {
	r = result{worker: w, assignment: a}
	defer func(began time.Time) { r.took = time.Since(began) }(time.Now())

	// Prompt and invoke: the agent works in a fresh container, and what it leaves is saved in the store.
	if r.turn, r.err = w.implement(ctx, a); r.ended() {
		return r
	}
	// What it says can stop a task, but never finish one.
	if r.verdict = judge(r.turn, a); r.ended() {
		return r
	}
	if r.turn, r.verdict, r.err = w.addTests(ctx, a, r.turn); r.ended() {
		return r
	}
	// Guard: the host reads the diff, refuses what the safety level forbids, and works out what evidence it needs.
	var c *candidate
	if c, r.verdict, r.err = w.guard.inspect(ctx, a, r.turn); r.ended() {
		return r
	}
	// Verify and land: the very tree that would land is checked, in a worktree that no agent has touched.
	r.landing, r.verdict, r.err = w.verifyAndLand(ctx, c)
	return r
}

// implement has the agent work on the task, on top of the branch and any earlier attempt.
func (w *worker) implement(ctx context.Context, a assignment) (t turn, err error) {
	if record := &a.history.Record; needsPlan(a.task) && record.Approach == "" && record.Turns == 0 {
		if record.Approach, err = w.adviser.approach(ctx, a, w.queue.Tip()); err != nil {
			return t, err
		}
	}
	return w.implementer.work(ctx, a, step{
		role:    invoke.RoleImplement,
		start:   func() (work.Start, error) { return w.keeper.Resume(ctx, a.task, w.queue.Tip()) },
		prompt:  func(start work.Start) (prompts.Prompt, error) { return w.prompts.Implement(a.task, a.history, start) },
		started: func() { w.verifier.Prepare(ctx, w.queue.Tip(), a.tag) },
	})
}

// addTests has a second agent write tests for a turn's work, where that is turned on. It returns the turn with them.
func (w *worker) addTests(ctx context.Context, a assignment, t turn) (turn, verdict, error) {
	if !config.On(w.config.Verify.Tests) || !t.changed() {
		return t, verdict{}, nil
	}
	from := work.Start{Base: t.base, Tree: t.saved.Commit.Tree, Earlier: repo.Work{Commit: t.saved.Commit}}
	tested, err := w.implementer.work(ctx, a, step{
		role:    invoke.RoleTest,
		start:   func() (work.Start, error) { return from, nil },
		prompt:  func(start work.Start) (prompts.Prompt, error) { return w.prompts.Test(a.task, start) },
		started: func() {},
	})
	if v := judgeTests(tested); err != nil || v.decided() {
		return t, v, err
	}
	t.saved = tested.saved
	return t, verdict{}, nil
}

// release removes the containers that were started ahead of an iteration which will not come.
func (w *worker) release() {
	w.verifier.Release()
	w.implementer.worktree.Cool()
}
