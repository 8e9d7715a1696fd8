package orchestrator

import (
	"context"
	"fmt"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
	"ralph/orchestrator/evidence"
	"ralph/orchestrator/stop"
)

// verifyAndRepair verifies the whole branch once every task is done. A failure goes to an agent, for as many attempts
// as a task has. verified is set if there was something to run, and the branch passed.
func verifyAndRepair(ctx context.Context, d *dispatcher, w *worker) (verified bool, err error) {
	incomplete := func(format string, args ...any) error {
		return stop.Errorf(journal.Incomplete, "Every task is done, but "+format, args...)
	}
	if failing := w.gates.Excused(); len(failing) > 0 {
		return false, incomplete("the gate %s has never passed: add a task that mends it", failing[0].Name)
	}
	if d.opts.AllowFailing {
		if due, err := w.verifier.Due(ctx, w.queue.Tip()); err != nil {
			return false, err
		} else if len(due) > 0 {
			return false, incomplete("these tests have never passed: %s. Add a task that mends them", evidence.Few(evidence.IDs(due), 10))
		}
	}
	v, err := w.verifyTip(ctx, d.opts.Plan.Wanted())
	for attempts := 0; err == nil && v.decided(); attempts++ {
		if attempts == d.opts.Config.Limits.AttemptsPerTask {
			return false, incomplete("after %s the branch still fails its final verification: %s", english.Count(attempts, "repair"), v.reason)
		} else if err := d.limitReached(); err != nil {
			return false, err
		}
		a := d.assign(repairTask(v), w)
		a.repair = true
		res := w.iterate(ctx, a)
		switch err = d.recorder.record(ctx, res); {
		case err != nil:
		case res.verdict.outcome == journal.Parked:
			err = incomplete("the branch fails its final verification, as %s. The repair is blocked: %s", v.reason, res.verdict.reason)
		// An agent that finds nothing wrong may be right: the failure may not happen again.
		case !res.landing.commit.IsZero() || !res.turn.changed():
			v, err = w.verifyTip(ctx, d.opts.Plan.Wanted())
		}
	}
	return err == nil && w.verifier.HasFinal(w.queue.Tip()), err
}

func repairTask(v verdict) tasks.Task {
	const format = "Every task has landed, but on a clean copy of the whole branch, newly set up, %s. Find the cause and mend it."
	return tasks.Task{
		ID: "verify", Title: "Make the branch pass its final verification", Description: fmt.Sprintf(format, v.reason),
		Extra: []tasks.Field{{Name: "output", Value: v.output}},
	}
}

// VerifyTip gives a plan's branch, as it is, its final verification, and records the result. It repairs nothing.
func VerifyTip(ctx context.Context, opts Options, sandboxes Sandboxes) error {
	s, err := newSession(ctx, opts, sandboxes)
	if err == nil {
		_, err = s.newWorker(1).verifyTip(ctx, opts.Plan.Wanted())
	}
	return err
}

// verifyTip is verifyBranch for the last commit that has landed, and records the result.
func (w *worker) verifyTip(ctx context.Context, wanted []tasks.Task) (verdict, error) {
	v, err := w.verifyBranch(ctx, w.queue.Tip(), wanted)
	if err == nil {
		w.recordVerification(w.queue.Tip(), v)
	}
	return v, err
}

// verifyBranch gives a commit the final verification, with the browser criteria of some tasks. The verdict is undecided if it passes.
func (w *worker) verifyBranch(ctx context.Context, commit repo.Commit, wanted []tasks.Task) (v verdict, err error) {
	if !w.verifier.HasFinal(commit) {
		return v, nil
	}
	report, err := w.verifier.Final(ctx, commit, wanted)
	v = verdictOf(report.Failure)
	reviewed := err == nil && !v.decided() && w.config.Verify.Reviews()
	if reviewed {
		v, err = w.adviser.reviewPages(ctx, report.Visits, commit)
	}
	if err != nil {
		return v, err
	}
	for _, visit := range report.Visits {
		e := journal.Event{Kind: journal.BrowserChecked, Tag: visit.Tag, Name: visit.Plan.Criterion, Message: visit.Failure}
		// What a criterion expects in prose has passed only if a reviewer said so.
		if e.Screenshot = visit.Screenshot; visit.Failure != "" || !visit.Plan.Prose || reviewed && !v.decided() {
			e.Passed = new(visit.Failure == "")
		}
		w.journal.Emit(e)
	}
	return v, nil
}

func (w *worker) recordVerification(tip repo.Commit, v verdict) {
	e := journal.Event{Kind: journal.BranchChecked, Passed: new(!v.decided()), Tip: tip.Hash.String(), Message: v.reason, Output: v.output}
	if w.verifier.HasFinal(tip) {
		e.Commit = e.Tip
	}
	w.journal.Emit(e)
}
