package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"ralph/internal/english"
	"ralph/internal/journal"
	"ralph/orchestrator/plan"
)

// Origin is why the work was done. All of it is untrusted, and any of it may be absent.
type Origin struct {
	// Subject names the work.
	Subject string
	// Report is the report's file, and ReportID its identity.
	Report, ReportID string
	Rationale        string
	Criteria         []string
	// Tally and Progress are of the steps before the first run.
	Tally    journal.Tally
	Progress []string
}

// work is all that the runs on a branch did. State is that of the last.
type work struct {
	Origin
	*journal.State
	redact func(string) string
}

func (s *Sender) readWork(ctx context.Context, branch string, origin Origin) (w work, err error) {
	runs := s.Runs
	w.Origin = origin
	w.Tally.Refusals, w.Progress = slices.Clone(origin.Tally.Refusals), slices.Clone(origin.Progress)
	if w.State, err = runs.Last(branch); err != nil {
		return w, err
	} else if w.State.State == journal.NotStarted {
		return w, fmt.Errorf("there has been no run on %s, so %w", branch, ErrNothingToSend)
	} else if _, err := plan.FollowBranch(ctx, s.Checkout, s.Store, w.State); err != nil {
		return w, err
	}
	dirs, err := runs.OfWork(w.State)
	for _, dir := range dirs {
		_, readErr := journal.Replay(dir, 0, func(e journal.Event) bool {
			w.Tally.Count(e)
			if text := Milestone(e); text != "" {
				w.Progress = append(w.Progress, Stamp(e.Time, text))
			}
			return true
		})
		err = cmp.Or(err, readErr)
	}
	return w, err
}

// Milestone words an event that belongs in a progress log, and is empty for any other.
func Milestone(e journal.Event) string {
	switch {
	case e.Kind == journal.IterationStarted:
		return fmt.Sprintf("Task %s, attempt %d: %s", e.Task, e.Attempt, e.Title)
	case e.Kind == journal.IterationFinished && e.Outcome == journal.Rejected:
		return fmt.Sprintf("Task %s was not accepted: %s", e.Task, e.Message)
	case e.Kind == journal.TaskDone:
		return fmt.Sprintf("Task %s is done: commit %.10s", e.Task, e.Commit)
	case e.Kind == journal.TaskFailed:
		return fmt.Sprintf("Task %s failed: %s", e.Task, e.Message)
	case e.Kind == journal.TaskBlocked:
		return fmt.Sprintf("Task %s is blocked: %s", e.Task, e.Message)
	case e.Kind == journal.TaskReopened:
		return fmt.Sprintf("Task %s was reopened: commit %.10s", e.Task, e.Commit)
	case e.Kind == journal.TaskDropped:
		return fmt.Sprintf("Task %s was dropped: commit %.10s", e.Task, e.Commit)
	case e.Kind == journal.BranchChecked && e.Message != "":
		return "The whole branch failed its final verification: " + e.Message
	case e.Kind == journal.BranchChecked && e.Commit != "":
		return "The whole branch passed its final verification"
	case e.Summary != nil:
		return fmt.Sprintf("The run ended (%s) with %d of %s done", e.Summary.State, e.Summary.Done, english.Count(e.Summary.Total, "task"))
	}
	return ""
}

// Stamp makes a line of a progress log.
func Stamp(when time.Time, text string) string {
	return "[" + when.Local().Format(time.DateTime) + "] " + text
}

func (w work) subject() string {
	switch {
	case w.Subject != "" || len(w.Listed) == 0:
		return cmp.Or(w.Subject, w.Run.Branch)
	case len(w.Listed) == 1:
		return w.Listed[0].Title
	}
	return fmt.Sprintf("%.100s, and %d more", w.Listed[0].Title, len(w.Listed)-1)
}

func (w work) finished() bool { return w.State.State == journal.Complete }

func (w work) done() (count int) {
	for _, task := range w.Tasks() {
		if task.State == journal.Done {
			count++
		}
	}
	return count
}
