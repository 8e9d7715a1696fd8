package verify

import (
	"context"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/results"
	"ralph/internal/tasks"
	"ralph/internal/worktree"
)

// HasFinal reports whether the final verification of a commit would run anything.
func (v *Verifier) HasFinal(commit repo.Commit) bool {
	return len(v.opts.Gates.Of(commit.Tree))+len(v.opts.Config.Services) > 0
}

// Final verifies a whole branch as a fresh clone would see it: in an emptied worktree, with a new setup. Every service
// must come up, and the browser then carries out the criteria of those tasks that are meant for it. It needs no Finish.
func (v *Verifier) Final(ctx context.Context, commit repo.Commit, wanted []tasks.Task) (report Report, err error) {
	v.dropPrepared()
	v.opts.Journal.Notice(journal.Tag{}, "Verifying the whole branch in a new worktree")
	// Only the tests that have always failed are excused. Unless the base is known to have some, that is found out once one fails.
	var red map[string]bool
	if len(v.opts.Gates.FailingTests(v.opts.Base.Tree)) > 0 {
		if red, err = v.alwaysRed(ctx, commit); err != nil {
			return report, err
		}
	}
	first, err := v.finalOnce(ctx, commit, wanted, red)
	if err != nil || !first.mayBeFlaky {
		return first, err
	} else if red, err = v.alwaysRed(ctx, commit); err != nil {
		return first, err
	}
	v.sayAgain(journal.Tag{}, first)
	report, err = v.finalOnce(ctx, commit, wanted, red)
	v.noteFlakes(journal.Tag{}, first, &report)
	return report, err
}

func (v *Verifier) finalOnce(ctx context.Context, commit repo.Commit, wanted []tasks.Task, red map[string]bool) (report Report, err error) {
	request := Request{Commit: commit, Gates: v.opts.Gates.Of(commit.Tree)}
	standingOf := func(test results.Test) standing {
		if red[test.ID()] {
			return mayFail
		}
		return mayFlake
	}
	judged := rules{
		mayRewrite: true, excusedGate: never, keepGoing: func(string) bool { return len(red) > 0 },
		standing: func(string) (func(results.Test) standing, error) { return standingOf, nil },
	}
	err = v.opts.Retrier.Do(ctx, journal.Tag{}, "The final verification", func() error {
		container, err := v.opts.Worktree.Open(ctx)
		if err != nil {
			return err
		}
		defer container.Close()
		report, err = v.run(ctx, container, request, judged, container.Reinstall(ctx, worktree.ViewOf(commit), journal.Tag{}))
		switch {
		case err != nil || report.Failure != nil:
			return err
		case report.servicesDown != "":
			report.Failure = &Failure{"a service does not come up", report.servicesDown}
			return nil
		}
		report.Visits, err = v.browse(ctx, container, v.visitsOf(wanted))
		report.Failure = failureOf(report.Visits)
		return err
	})
	return report, err
}
