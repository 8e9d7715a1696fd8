package verify

import (
	"context"

	"ralph/internal/journal"
	"ralph/internal/repo"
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
	request := Request{Commit: commit, Gates: v.opts.Gates.Of(commit.Tree), mayRewrite: true}
	err = v.opts.Retrier.Do(ctx, journal.Tag{}, "The final verification", func() error {
		container, err := v.opts.Worktree.Open(ctx)
		if err != nil {
			return err
		}
		defer container.Close()
		report, err = v.run(ctx, container, request, container.Reinstall(ctx, worktree.ViewOf(commit), journal.Tag{}))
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
