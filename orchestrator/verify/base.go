package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"ralph/internal/journal"
	"ralph/internal/repo"
)

// BeforeTasks runs the gates on the commit that a run starts from, and returns an error if they fail. With
// allowFailing, the gates that fail are excused instead, until they first pass.
func (v *Verifier) BeforeTasks(ctx context.Context, tip repo.Commit, allowFailing bool) error {
	j, gates := v.opts.Journal, v.opts.Gates
	var passed []string
	j.View(func(s *journal.State) { passed = slices.Clone(s.Passed) })
	if v.knownToPass(tip, passed) {
		return nil
	}
	j.Notice(journal.Tag{}, "Running the gates on the base commit")
	report, err := v.base(ctx, tip, allowFailing, tip.Hash)
	switch {
	case err != nil:
		return err
	case report.Failure != nil:
		return baseFails("task", report.Failure)
	case len(report.Rewritten) > 0:
		gates.rewritten = report.Rewritten
		j.Warn("The gates change tracked files, such as %s. What they write there is neither committed nor checked", report.Rewritten[0])
	case len(report.Excused) == 0:
		j.Emit(journal.Event{Kind: journal.GatesPassed, Digest: gates.Digest(tip.Tree)})
	}
	for _, excused := range report.Excused {
		gates.excused[excused.Gate] = excused.Failure.Output
		j.Warn("The gate %s fails already. It blocks no task until it first passes, and the run is not complete before then", excused.Gate)
	}
	return nil
}

// BeforePlanning returns an error if a run would refuse to start on a commit. passed has the digests of the trees that
// are known to pass. What the gates write is undone, so agents may use the worktree next.
func (v *Verifier) BeforePlanning(ctx context.Context, base repo.Commit, passed []string) error {
	if v.knownToPass(base, passed) {
		return nil
	}
	v.opts.Journal.Notice(journal.Tag{}, "Running the gates on the base commit, before any planning")
	report, err := v.base(ctx, base, false, repo.Hash{})
	if err == nil && report.Failure != nil {
		return baseFails("planning", report.Failure)
	}
	return err
}

func (v *Verifier) knownToPass(commit repo.Commit, passed []string) bool {
	return len(v.opts.Gates.Of(commit.Tree)) == 0 || slices.Contains(passed, v.opts.Gates.Digest(commit.Tree))
}

// base verifies a commit that no agent of this run made. keep is passed to Finish.
func (v *Verifier) base(ctx context.Context, commit repo.Commit, excuseAll bool, keep repo.Hash) (report Report, err error) {
	gates := v.opts.Gates.Of(commit.Tree)
	request := Request{Commit: commit, Tip: commit, Gates: gates, SetUpAgain: true, excuseAll: excuseAll, mayRewrite: true}
	err = v.opts.Retrier.Do(ctx, journal.Tag{}, "Running the gates", func() (err error) {
		if report, err = v.Verify(ctx, request); err != nil {
			return cmp.Or(err, v.Finish(ctx, repo.Hash{}))
		}
		return v.Finish(ctx, keep)
	})
	return report, err
}

func baseFails(before string, failure *Failure) error {
	return fmt.Errorf("before any %s, %s. Mend that, or pass --allow-failing if the tasks are meant to. It printed:\n%s",
		before, failure.Reason, failure.Output)
}
