package pullrequest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"ralph/internal/forge"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

const (
	maxTitle = 200
	// maxLine and maxParagraph are in characters.
	maxLine, maxParagraph = 300, 2000
	// maxList is in bytes. A body has six lists, and GitHub takes 65,536 characters.
	maxList       = 9_000
	progressLines = 50
)

// body describes the work. Every word that is not ralph's own goes through text.
func (w work) body() string {
	heading, footer := "Ralph", "ralph wrote this pull request."
	if w.ReportID != "" {
		heading, footer = "Ralph Autopilot", "ralph's autopilot wrote this pull request from a report, and no person has read either."
	}
	parts := []string{fmt.Sprintf("## %s: %s", heading, w.text(w.subject()))}
	section := func(title, content string) {
		if content != "" {
			parts = append(parts, "### "+title, content)
		}
	}
	if w.Report != "" {
		parts = append(parts, "**Generated from report:** "+w.text(w.Report))
	}
	section("What Is Missing", w.missing())
	section("Rationale", forge.Markdown(w.redact(w.Rationale), maxParagraph))
	section("Acceptance Criteria", list(w.Criteria, func(criterion string) string { return "- [ ] " + w.text(criterion) }))
	section(fmt.Sprintf("Tasks Completed (%d/%d)", w.done(), len(w.Listed)),
		"| Task | State | Evidence | Commit |\n|---|---|---|---|\n"+list(w.Tasks(), w.row))
	proved := slices.DeleteFunc(w.Tasks(), func(task journal.Task) bool { return task.Proof == "" })
	section("Proof", list(proved, func(task journal.Task) string {
		return "- " + forge.Markdown(w.redact(task.ID+": "+task.Proof), maxParagraph)
	}))
	var unchecked []string
	for _, task := range w.Tasks() {
		for _, criterion := range task.Unchecked {
			unchecked = append(unchecked, task.ID+": "+criterion)
		}
	}
	section("Criteria That Nothing Checked", list(unchecked, func(criterion string) string { return "- " + w.text(criterion) }))
	section("Cost", ui.Cost(w.Tally.Usage))
	section("Refused by the Sandbox",
		cmp.Or(list(w.Tally.Refusals, func(r journal.Refusal) string { return "- " + w.text(r.Target+": "+r.Reason) }), "Nothing."))
	section("Progress Log", w.log())
	closing := fmt.Sprintf("*%s It ran at the %s safety level. Review it before you merge.*\n", footer, w.Run.SafetyLevel)
	return strings.Join(append(parts, "---", closing), "\n\n")
}

func (w work) text(untrusted string) string { return forge.Markdown(w.redact(untrusted), maxLine) }

func (w work) row(task journal.Task) string {
	evidence := strings.Join(task.Evidence, ", ")
	if task.State == journal.Done && evidence == "" {
		evidence = "none: the list says so"
	}
	return fmt.Sprintf("| %s | %s | %s | %.10s |", w.text(task.ID+": "+task.Title), task.State, w.text(evidence), task.Commit)
}

func (w work) missing() string {
	if w.finished() {
		return ""
	}
	reason := "it was stopped before its end"
	switch {
	case w.State.State == journal.Incomplete && w.Summary.Reason == "":
		reason = "tasks failed or are blocked"
	case w.Summary != nil:
		// Further lines are a command's output.
		reason, _, _ = strings.Cut(w.Summary.Reason, "\n")
	}
	open := slices.DeleteFunc(w.Tasks(), func(task journal.Task) bool { return task.State.Closed() })
	opening := "This is a draft, because the run is unfinished: " + w.text(reason) + "\n\n"
	return strings.TrimSpace(opening + list(open, func(task journal.Task) string {
		return "- " + w.text(strings.TrimSuffix(fmt.Sprintf("%s (%s) is %s: %s", task.ID, task.Title, task.State, task.Reason), ": "))
	}))
}

// log is the end of the progress log. Each line starts with its time, so none can end the fence.
func (w work) log() string {
	var lines []string
	size := 0
	for _, line := range slices.Backward(w.Progress) {
		line = forge.Plain(w.redact(line), maxLine)
		if size += len(line); len(lines) == progressLines || size > maxList {
			break
		}
		lines = append(lines, line)
	}
	if slices.Reverse(lines); len(lines) == 0 {
		return ""
	}
	return "```\n" + strings.Join(lines, "\n") + "\n```"
}

// list gives each item a line, until they fill maxList.
func list[T any](items []T, line func(T) string) string {
	var text strings.Builder
	for i, item := range items {
		next := line(item)
		if text.Len()+len(next) > maxList {
			fmt.Fprintf(&text, "\nand %d more", len(items)-i)
			break
		}
		text.WriteString(next + "\n")
	}
	return strings.TrimSpace(text.String())
}
