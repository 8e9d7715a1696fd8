package plan

import (
	"cmp"
	"context"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
)

// FollowBranch brings the state of a run that has ended up to date with its branch, whoever has touched that since.
// It reports whether the branch has commits of its own whose newest ralph has not verified.
func FollowBranch(ctx context.Context, checkout *repo.Checkout, store *repo.Store, s *journal.State) (unverified bool, err error) {
	branch, err := store.Resolve(ctx, s.Run.Branch)
	if err != nil {
		return false, err
	}
	listed := lastListed(ctx, checkout, s)
	marks, err := readMarks(ctx, store, branch, s.TaskFile, listed, s.Memory)
	if err != nil {
		return false, err
	}
	s.Apply(journal.Event{Kind: journal.Planned, Time: s.Updated, Name: s.TaskFile, Tasks: withMarks(listed, marks, s.Memory)})
	tip := branch.Tip.String()
	unverified = branch.Continued && (s.Tip != tip || s.Unverified && s.AllClosed())
	if s.Summary == nil {
		return unverified, nil
	}
	summary := *s.Summary
	summary.Count(s.Tasks())
	switch ended := s.State == journal.Complete || s.State == journal.Incomplete; {
	case s.State == journal.Complete && !s.AllClosed():
		summary.State, summary.Reason = journal.Incomplete, "Some tasks have been undone since the run"
	case s.State == journal.Complete && unverified && s.Tip != tip:
		summary.State, summary.Reason = journal.Incomplete, "The branch has changed since ralph verified it"
	case ended && unverified && s.Tip == tip && s.Failure != "":
		summary.State, summary.Reason = journal.Incomplete, "The branch fails its verification, as "+s.Failure
	case s.State != journal.Errored && s.AllClosed() && branch.Continued && !unverified:
		summary.State, summary.Reason = journal.Complete, ""
	}
	s.State, s.Summary = summary.State, &summary
	return unverified, nil
}

// lastListed gives a run's tasks as their list alone has them now. A list that is not committed has what ralph marked there.
func lastListed(ctx context.Context, checkout *repo.Checkout, s *journal.State) []journal.Listed {
	done := map[string]bool{}
	for key, record := range s.Records {
		done[key] = record.State == journal.Done || record.State != journal.Dropped && record.Commit != ""
	}
	if s.TaskFile != "" {
		// The file may be gone or hold another list, and then the journal's word stands.
		if source, err := tasks.Open(ctx, tasks.Request{Dir: checkout.Root, Root: checkout.Root, Path: s.TaskFile}); err == nil {
			list, _ := source.Load(ctx)
			for _, task := range cmp.Or(list, &tasks.List{}).Tasks {
				done[task.Key()], done[task.FormerKey()] = task.Done, task.Done
			}
		}
	}
	listed := make([]journal.Listed, len(s.Listed))
	for i, task := range s.Listed {
		listed[i] = journal.Listed{
			ID: task.ID, Key: task.Key, FormerKey: cmp.Or(task.FormerKey, task.Key), Title: task.Title, DependsOn: task.DependsOn,
			Done: done[task.Key], Blocked: task.Blocked, Cancelled: task.Cancelled, Model: task.Model,
		}
	}
	return listed
}
