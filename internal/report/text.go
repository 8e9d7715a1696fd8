package report

import (
	"fmt"
	"strings"

	"ralph/internal/forge"
	"ralph/internal/journal"
	"ralph/internal/ui"
)

// The most rows of a list in the terminal, and in Markdown.
const textRows, markdownRows = 20, 300

// list writes a heading and up to limit items, unless there are none.
func list[T any](to *strings.Builder, heading string, items []T, limit int, write func(T)) {
	if len(items) == 0 {
		return
	}
	to.WriteString("\n" + heading + "\n")
	for _, item := range items[:min(len(items), limit)] {
		write(item)
	}
	if more := len(items) - limit; more > 0 {
		fmt.Fprintf(to, "  and %d more, which `ralph report --html FILE` shows\n", more)
	}
}

// Text is the report for a terminal. Print it with ui.Say.
func (r *Report) Text() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	task := func(t *Task) {
		line("%s", strings.TrimSuffix(fmt.Sprintf("  %-7s  %s  %.100s (%s)", t.State, ui.Line(t.ID), ui.Line(t.Title), t.Facts()), " ()"))
	}
	line("%s: %s\n%s", r.Run.Branch, r.Headline(), r.Facts())
	if reason := r.Reason(); reason != "" {
		line("%s", reason)
	}
	list(&text, "Needs you:", r.In(journal.Failed, journal.Blocked), textRows, func(t *Task) {
		task(t)
		line("    %.400s", ui.Line(t.Reason))
		for _, output := range t.LastOutput() {
			line("    | %.200s", output)
		}
		if len(t.History) > 0 {
			line("    Its logs: %s", ui.Ralph("logs", t.ID))
		}
		if t.Ref != "" {
			line("    Its work: %s", ui.Command("git", "show", t.Ref))
		}
	})
	list(&text, "The final verification failed:", r.Checks, textRows, func(e journal.Event) { line("  %.400s", ui.Line(e.Message)) })
	list(&text, "Refused by the sandbox:", r.Refusals, textRows, func(f *Refusal) {
		refusal := fmt.Sprintf("  %dx %.200s: %.200s (%s)", f.Count, ui.Line(f.Target), ui.Line(f.Reason), ui.Line(f.Remedy))
		line("%s", strings.TrimSuffix(refusal, " ()"))
	})
	list(&text, "Done:", r.In(journal.Done), textRows, task)
	list(&text, "Still to do:", r.In(journal.Working, journal.Pending), textRows, task)
	list(&text, "Not to be done:", r.In(journal.Dropped, journal.Cancelled), textRows, task)
	list(&text, "Next steps:", r.NextSteps(), textRows, func(step string) { line("  %s", step) })
	return text.String()
}

// Markdown is the report for a forge, which acts on none of the text that came from tasks and agents.
func (r *Report) Markdown() string {
	var text strings.Builder
	safe := func(s string) string { return forge.Markdown(ui.Plain(s), 400) }
	fmt.Fprintf(&text, "## %s: %s\n\n%s\n", safe(r.Run.Branch), r.Headline(), r.Facts())
	if reason := r.Reason(); reason != "" {
		fmt.Fprintf(&text, "\n%s\n", safe(reason))
	}
	list(&text, "| State | Task | Details |\n|---|---|---|", r.Tasks, markdownRows, func(t *Task) {
		fmt.Fprintf(&text, "| %s | %s | %s |\n", t.State, safe(t.ID+" "+t.Title), safe(strings.Trim(t.Reason+"; "+t.Facts(), "; ")))
	})
	list(&text, "| Refused by the sandbox | Why | Times |\n|---|---|---|", r.Refusals, markdownRows, func(f *Refusal) {
		fmt.Fprintf(&text, "| %s | %s | %d |\n", safe(f.Target), safe(f.Reason), f.Count)
	})
	return text.String()
}
