package orchestrator

import (
	"context"
	"strconv"
	"time"

	"ralph/internal/journal"
	"ralph/internal/worktree"
)

// worker has one task at a time. Its agents never touch its gates' worktree.
type worker struct {
	*Run
	number        int
	agents, gates *worktree.Worktree
	preparing     *preparation
	// conversing is set once the worker's agent has begun the conversation of hook mode.
	conversing bool
}

const agentsPrefix = "agent-"

// FirstWorktree is where a run's first agent works.
const FirstWorktree = agentsPrefix + "1"

func (r *Run) newWorker(number int) *worker {
	name := strconv.Itoa(number)
	return &worker{Run: r, number: number, agents: r.Pool.Worktree(agentsPrefix + name), gates: r.Pool.Worktree("gates-" + name)}
}

// result is how an iteration ended.
type result struct {
	assignment
	verdict
	worker  *worker
	turn    turn
	landing landing
	took    time.Duration
	// err ends the run. The iteration then has no verdict, and spends no attempt.
	err error
}

// iterate gives a task to an agent once, and lands its work if that proves good.
func (w *worker) iterate(ctx context.Context, a assignment) (r result) {
	r = result{assignment: a, worker: w}
	defer func(began time.Time) { r.took = time.Since(began) }(time.Now())

	// The agent works in a fresh container. What it leaves is snapshot into the store.
	if r.turn, r.err = w.implement(ctx, a); r.err != nil {
		return r
	}
	// What it says can stop a task, but never finish one.
	if r.verdict = judge(r.turn, a); len(r.turn.submodules) > 0 && r.outcome != journal.Parked {
		r.verdict = w.submoduleVerdict(a, r.turn)
	}
	if r.decided() {
		return r
	}
	if r.turn, r.verdict, r.err = w.addTests(ctx, a, r.turn); r.decided() || r.err != nil {
		return r
	}
	// The host reads the diff, refuses what the safety level forbids, and works out what evidence it needs.
	var c *candidate
	if c, r.verdict, r.err = w.inspect(ctx, a, r.turn); r.decided() || r.err != nil {
		return r
	}
	// Gates and criteria run on the very tree that would land, in a worktree that no agent has touched.
	if r.landing, r.verdict, r.err = w.land(ctx, c); r.outcome == journal.Landed && !c.finishes {
		r.outcome = journal.Continued
	}
	return r
}
