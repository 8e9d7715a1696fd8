package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ralph/internal/english"
	"ralph/internal/journal"
)

// shownLeft is how many parked tasks a summary spells out, so that it fits a screen.
const shownLeft = 8

// DescribeSummary says how a run ended, and what to type next.
func DescribeSummary(s journal.Summary) string {
	work := fmt.Sprintf("%s, %s completed in %s",
		english.Count(s.Iterations, "iteration"), english.Count(s.Completed, "task"), Duration(s.Seconds))
	var lines []string
	switch s.State {
	case journal.Complete:
		// Scripts match this line, so its nouns stay plural for any number.
		lines = append(lines, fmt.Sprintf("Complete! %d iterations, %d tasks completed in %s",
			s.Iterations, s.Completed, Duration(s.Seconds)))
	case journal.Incomplete:
		lines = append(lines, cmp.Or(s.Reason, "Stopped with tasks failed or blocked")+". "+work)
	case journal.Errored:
		lines = append(lines, "Stopped by an error. "+work)
	default:
		lines = append(lines, s.Reason+". "+work)
	}
	lines = append(lines, fmt.Sprintf("Tasks: %d of %d done. Commits: %d. Cost: %s", s.Done, s.Total, s.Commits, Cost(s.Usage)))
	if s.Skipped > 0 {
		lines = append(lines, "Cancelled or dropped: "+english.Count(s.Skipped, "task"))
	}
	if len(s.Evidence) > 0 {
		var counts []string
		for _, kind := range slices.Sorted(maps.Keys(s.Evidence)) {
			counts = append(counts, fmt.Sprintf("%s for %d", kind, s.Evidence[kind]))
		}
		lines = append(lines, "Evidence: "+strings.Join(counts, "; "))
	}
	if s.Unchecked > 0 {
		lines = append(lines, fmt.Sprintf("Criteria not checked: %d. `ralph status --json` lists them, "+
			"and a reviewer checks such ones unless verify.review is false", s.Unchecked))
	}
	for _, task := range s.Left[:min(len(s.Left), shownLeft)] {
		lines = append(lines, fmt.Sprintf("  %s (%s) is %s: %.400s", task.ID, Line(task.Title), task.State, Line(task.Reason)))
		if task.Ref != "" {
			lines = append(lines, "    Its work: "+Command("git", "show", task.Ref))
		}
	}
	if more := len(s.Left) - shownLeft; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more, which `ralph status` lists", more))
	}
	if steps := NextSteps(s); len(steps) > 0 {
		lines = append(lines, "Next steps:\n  "+strings.Join(steps, "\n  "))
	}
	return strings.Join(lines, "\n")
}

// NextSteps lists what to type after a run.
func NextSteps(s journal.Summary) (steps []string) {
	if s.Ref != "" {
		steps = append(steps, "Review the commits: "+Command("git", "log", "--stat", "HEAD.."+s.Ref))
	}
	if s.Ref != "" && s.Ref != s.Branch {
		steps = append(steps, fmt.Sprintf("ralph does not move a branch that is checked out or that you moved. On %s, take the commits: %s",
			s.Branch, Command("git", "merge", "--ff-only", s.Ref)))
	} else if s.Ref != "" && s.State == journal.Complete {
		steps = append(steps, "Take them: "+Command("git", "merge", s.Ref))
	}
	for _, task := range s.Left {
		if task.NeedsApproval {
			steps = append(steps, "Approve the dependencies: "+Ralph("retry", task.ID, "--allow-deps"))
		}
	}
	if slices.ContainsFunc(s.Left, func(task journal.Task) bool { return !task.NeedsApproval && !task.HeldByList }) {
		steps = append(steps, "Mend the cause or reword the task, and give the tasks another go: ralph retry")
	}
	if s.State != journal.Complete {
		steps = append(steps, "Carry on: "+Ralph(s.Args...))
		if s.Logs != "" && s.Iterations > 0 {
			steps = append(steps, "Read the logs in "+s.Logs)
		}
	}
	return steps
}
