package orchestrator

import (
	"context"
	"fmt"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/internal/worktree"
)

// finish verifies the whole branch once every task is done. A failure goes to
// an agent, for as many attempts as a task has.
func (w *worker) finish(ctx context.Context) error {
	if failing := w.stillFailing(); len(failing) > 0 {
		return stopf(journal.Incomplete, "Every task is done, but the gate %s has never passed: add a task that mends it", failing[0].Name)
	}
	v, err := w.checkBranch(ctx)
	for attempts := 0; err == nil && v.decided(); attempts++ {
		if attempts == w.Config.Limits.AttemptsPerTask {
			return stopf(journal.Incomplete, "Every task is done, but after %s the branch still fails its final verification: %s",
				english.Count(attempts, "repair"), v.reason)
		}
		if err := w.limitReached(); err != nil {
			return err
		}
		a := w.assign(repairTask(v), w)
		a.repair = true
		res := w.iterate(ctx, a)
		switch failure := w.settle(ctx, res); {
		case failure != nil:
			return failure
		case res.outcome == journal.Parked:
			return stopf(journal.Incomplete, "Every task is done, but the branch fails its final verification, as %s. The repair is blocked: %s", v.reason, res.reason)
		// An agent that finds nothing wrong may be right: the failure may have been a passing one.
		case !res.landing.Commit.IsZero() || res.turn.work.Tree == res.turn.base.Tree:
			v, err = w.checkBranch(ctx)
		}
	}
	return err
}

func repairTask(v verdict) tasks.Task {
	return tasks.Task{
		ID: "verify", Title: "Make the branch pass its final verification",
		Description: fmt.Sprintf("Every task has landed, but on a clean copy of the whole branch, newly set up, %s. Find the cause and mend it.", v.reason),
		Extra:       []tasks.Field{{Name: "output", Value: v.output}},
	}
}

// checkBranch examines the tip, and records the result. The verdict is undecided if it passes.
func (w *worker) checkBranch(ctx context.Context) (v verdict, err error) {
	tip := w.queue.head()
	v, ran, err := w.checkAfresh(ctx, tip)
	if err == nil {
		w.recordCheck(tip, v, ran)
	}
	return v, err
}

func (r *Run) recordCheck(tip repo.Commit, v verdict, ran bool) {
	e := journal.Event{Kind: journal.BranchChecked, Passed: new(!v.decided()), Tip: tip.Hash.String(), Message: v.reason, Output: v.output}
	if r.verified = ran && !v.decided(); ran {
		e.Commit = e.Tip
	}
	r.Journal.Emit(e)
}

// checkAfresh examines a commit in an emptied worktree, with a new setup. ran is false if there is nothing to run.
func (w *worker) checkAfresh(ctx context.Context, tip repo.Commit) (v verdict, ran bool, err error) {
	w.rest()
	x := exam{commit: tip, gates: w.gatesFor(tip.Tree, tip.Tree), landed: true}
	if len(x.gates)+len(w.Config.Services) == 0 {
		return v, false, nil
	}
	w.Journal.Emit(journal.Event{Kind: journal.Notice, Message: "Verifying the whole branch in a new worktree"})
	err = w.persist(ctx, x.tag, "The final verification", func() error {
		box, err := w.gates.Open(ctx)
		if err != nil {
			return err
		}
		defer box.Close()
		f, err := w.examine(ctx, box, x, box.Reinstall(ctx, worktree.ViewOf(tip), x.tag))
		if v = f.verdict; !v.decided() && f.down != "" {
			v = rejected("a service does not come up", f.down)
		}
		if err == nil && !v.decided() {
			v, err = w.browse(ctx, box, tip)
		}
		return err
	})
	return v, true, err
}
