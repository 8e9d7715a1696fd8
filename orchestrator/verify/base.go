package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/results"
	"ralph/orchestrator/evidence"
)

// BeforeTasks runs the gates on the commit that a run starts from, unless its results are remembered, and returns an error
// if they fail. A few failing tests are excused. With allowFailing any failure is, until it first passes.
func (v *Verifier) BeforeTasks(ctx context.Context, tip repo.Commit, allowFailing bool) error {
	j, gates := v.opts.Journal, v.opts.Gates
	if known, _ := gates.recall(tip.Tree); known.Clean && v.admit(ctx, "task", tip, known.Results, allowFailing) == nil {
		return nil
	}
	j.Notice(journal.Tag{}, "Running the gates on the base commit")
	report, err := v.measure(ctx, tip, allowFailing, tip.Hash)
	if err != nil {
		return err
	} else if report.Failure != nil {
		return baseFails("task", *report.Failure)
	} else if err := v.admit(ctx, "task", tip, report.Results, allowFailing); err != nil {
		return err
	}
	if gates.rewritten = report.Rewritten; len(report.Rewritten) > 0 {
		j.Warn("The gates change tracked files, such as %s. What they write there is neither committed nor checked", report.Rewritten[0])
	} else if len(report.Excused) == 0 {
		j.Emit(journal.Event{Kind: journal.GatesPassed, Digest: gates.Digest(tip.Tree)})
	}
	for _, excused := range report.Excused {
		gates.excused[excused.Gate] = excused.Failure.Output
		j.Warn("The gate %s fails already. It blocks no task until it first passes, and the run is not complete before then", excused.Gate)
	}
	return nil
}

// BeforePlanning returns an error if a run would refuse to start on the base. What the gates write is undone, so agents may use
// the worktree next.
func (v *Verifier) BeforePlanning(ctx context.Context) error {
	base := v.opts.Base
	if known, _ := v.opts.Gates.recall(base.Tree); known.Clean && v.admit(ctx, "planning", base, known.Results, false) == nil {
		return nil
	}
	v.opts.Journal.Notice(journal.Tag{}, "Running the gates on the base commit, before any planning")
	report, err := v.measure(ctx, base, false, repo.Hash{})
	if err != nil {
		return err
	} else if report.Failure != nil {
		return baseFails("planning", *report.Failure)
	}
	return v.admit(ctx, "planning", base, report.Results, false)
}

// admit names the tests that fail on the commit that work starts from, or returns an error if it must not start with those.
func (v *Verifier) admit(ctx context.Context, before string, tip repo.Commit, found Results, allowFailing bool) error {
	failed := found.With(results.Failed)
	due, err := v.Due(ctx, tip)
	switch {
	case err != nil || len(failed) == 0:
		return err
	case len(due) > 0 && !allowFailing:
		total := english.Count(len(failed)+len(found.With(results.Passed)), "test")
		return baseFails(before, Failure{fmt.Sprintf("the gates fail %d of %s", len(failed), total), describeFailures(due, "")})
	case len(due) > 0:
		v.opts.Journal.Warn("These tests fail already. Each blocks no task until it first passes, and the run is not complete before then: %s",
			evidence.Few(evidence.IDs(due), 20))
	default:
		v.opts.Journal.Warn("These tests fail already, and each is excused until it first passes: %s", evidence.Few(evidence.IDs(failed), 20))
	}
	return nil
}

// Due lists the tests that fail on a commit whose results are remembered, and that a finished branch may not fail.
func (v *Verifier) Due(ctx context.Context, commit repo.Commit) ([]results.Test, error) {
	failed := v.opts.Gates.FailingTests(commit.Tree)
	if len(failed) == 0 {
		return nil, nil
	}
	red, err := v.alwaysRed(ctx, commit)
	return slices.DeleteFunc(failed, func(test results.Test) bool { return red[test.ID()] }), err
}

// alwaysRed has the tests that may fail on a commit for good: they failed where the branch left its base, were few there,
// and are not known to have passed since.
func (v *Verifier) alwaysRed(ctx context.Context, commit repo.Commit) (red map[string]bool, err error) {
	atBase, err := v.resultsOf(ctx, v.opts.Base)
	failed := atBase.With(results.Failed)
	if err != nil || !evidence.FewFail(len(atBase.With(results.Passed)), len(failed)) {
		return nil, err
	}
	red = map[string]bool{}
	for _, test := range failed {
		red[test.ID()] = true
	}
	for i := 0; err == nil && i < keptRecords && len(red) > 0 && commit.Hash != v.opts.Base.Hash && !commit.Parent.IsZero(); i++ {
		known, _ := v.opts.Gates.recall(commit.Tree)
		for _, test := range known.Results.With(results.Passed) {
			delete(red, test.ID())
		}
		if commit, err = v.opts.Gates.pool.Store.Commit(commit.Parent); errors.Is(err, repo.ErrMissing) {
			return red, nil // The clone is shallow.
		}
	}
	return red, err
}

// resultsOf returns what the tests do on a commit that no agent of this run is making. It runs them if that is not remembered.
func (v *Verifier) resultsOf(ctx context.Context, commit repo.Commit) (Results, error) {
	if known, found := v.opts.Gates.recall(commit.Tree); found {
		return known.Results, nil
	}
	v.dropPrepared()
	v.opts.Journal.Notice(journal.Tag{}, "Running the gates on %.10s, to learn which tests pass there", commit.Hash)
	report, err := v.measure(ctx, commit, true, repo.Hash{})
	return report.Results, err
}

// measure runs the gates on such a commit, and lets any test fail. With anyFailure a whole gate may fail too. keep is passed to Finish.
func (v *Verifier) measure(ctx context.Context, commit repo.Commit, anyFailure bool, keep repo.Hash) (report Report, err error) {
	request := Request{Commit: commit, Tip: commit, Gates: v.opts.Gates.Of(commit.Tree), SetUpAgain: true}
	judged := rules{measuring: true, mayRewrite: true, keepGoing: never, excusedGate: never}
	if anyFailure {
		judged.keepGoing, judged.excusedGate = always, always
	}
	err = v.opts.Retrier.Do(ctx, journal.Tag{}, "Running the gates", func() (err error) {
		if report, err = v.verify(ctx, request, judged); err != nil {
			return cmp.Or(err, v.Finish(ctx, repo.Hash{}))
		}
		return v.Finish(ctx, keep)
	})
	return report, err
}

func baseFails(before string, failure Failure) error {
	return fmt.Errorf("before any %s, %s. Mend that, or pass --allow-failing if the tasks are meant to. It printed:\n%s",
		before, failure.Reason, failure.Output)
}
