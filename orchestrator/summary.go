package orchestrator

import (
	"strings"
	"time"

	"ralph/internal/journal"
	"ralph/internal/repo"
)

// summarise closes a run that ended with err. pending says that the branch could not be moved.
func (r *Run) summarise(err error, took time.Duration, pending bool) journal.Summary {
	branch := r.Plan.Branch
	summary := journal.Summary{
		State: journal.Complete, Seconds: took.Seconds(), Branch: branch.Name, Logs: r.Journal.Dir(),
		Commits: r.queue.commits, Completed: r.completed, Verified: r.verified,
	}
	r.Journal.View(func(s *journal.State) {
		summary.Iterations, summary.Usage, summary.Args = s.Iterations, s.Usage, s.Run.Args
		countTasks(&summary, s.Tasks())
	})
	if summary.Commits > 0 {
		summary.Tip = r.queue.head().Hash.String()
	}
	switch {
	case pending:
		summary.Ref = repo.PendingRef(branch.Name)
	case branch.Continued || summary.Commits > 0 && r.unpublished == nil:
		summary.Ref = branch.Name
	}
	switch {
	case err != nil:
		summary.State, summary.Reason = StateOf(err), err.Error()
	case summary.Done+summary.Skipped < summary.Total:
		summary.State = journal.Incomplete
	}
	return summary
}

// countTasks fills in what a summary says of the tasks.
func countTasks(summary *journal.Summary, all []journal.Task) {
	summary.Total, summary.Done, summary.Skipped, summary.Unchecked = len(all), 0, 0, 0
	summary.Evidence, summary.Left = map[string]int{}, nil
	for _, task := range all {
		switch task.State {
		case journal.Done:
			summary.Done++
			summary.Unchecked += len(task.Unchecked)
			if len(task.Evidence) > 0 {
				summary.Evidence[strings.Join(task.Evidence, ", ")]++
			}
		case journal.Cancelled, journal.Dropped:
			summary.Skipped++
		case journal.Failed, journal.Blocked:
			summary.Left = append(summary.Left, task)
		}
	}
}
