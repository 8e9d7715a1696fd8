package orchestrator

import (
	"fmt"
	"strings"
	"unicode"

	"ralph/internal/forge"
	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/ui"
)

func (w *worker) subject(c *candidate) string {
	title := w.inert(c.task.Title)
	subject := w.inert(c.task.ID) + ": " + title
	if c.task.UntilSignal {
		subject = fmt.Sprintf("%s (step %d)", title, c.attempt())
	}
	return shortSubject(subject)
}

func shortSubject(subject string) string {
	const longest = 120
	if subject = strings.TrimSpace(subject); len([]rune(subject)) > longest {
		return fmt.Sprintf("%.*s...", longest-3, subject)
	}
	return subject
}

func (w *worker) message(c *candidate, l landing) string {
	var message strings.Builder
	trailer := func(key, value string) { fmt.Fprintf(&message, "%s: %s\n", key, value) }
	message.WriteString(w.subject(c) + "\n\n")
	w.Journal.View(func(s *journal.State) { trailer(repo.TrailerRun, s.Run.ID) })
	trailer(repo.TrailerTask, w.inert(c.task.ID))
	if c.finishes {
		trailer(repo.TrailerKey, c.tag.Key)
	}
	trailer(repo.TrailerEvidence, strings.Join(l.Evidence, ", "))
	if len(l.unchecked) > 0 {
		trailer("Ralph-Not-Checked", fmt.Sprintf("%d of %d criteria", len(l.unchecked), len(c.task.Criteria)))
	}
	return message.String()
}

// inert makes a task's own words fit for a commit message, which a forge acts on.
func (r *Run) inert(text string) string {
	return forge.Defuse(ui.Clean(oneLine(r.Journal.Redact(text))))
}

// oneLine keeps text from adding lines, such as trailers, or terminal escapes to a commit.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
