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

func subjectOf(j *journal.Journal, a assignment) string {
	title := inert(j, a.task.Title)
	subject := inert(j, a.task.ID) + ": " + title
	if a.task.UntilSignal {
		subject = fmt.Sprintf("%s (step %d)", title, a.history.Attempt)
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

func messageOf(j *journal.Journal, c *candidate, l landing) string {
	a := c.assignment
	var message strings.Builder
	trailer := func(key, value string) { fmt.Fprintf(&message, "%s: %s\n", key, value) }
	message.WriteString(subjectOf(j, a) + "\n\n")
	j.View(func(s *journal.State) { trailer(repo.TrailerRun, s.Run.ID) })
	trailer(repo.TrailerTask, inert(j, a.task.ID))
	if c.finishes {
		trailer(repo.TrailerKey, a.tag.Key)
	}
	trailer(repo.TrailerEvidence, strings.Join(l.evidence, ", "))
	if len(l.unchecked) > 0 {
		trailer("Ralph-Not-Checked", fmt.Sprintf("%d of %d criteria", len(l.unchecked), len(a.task.Criteria)))
	}
	trailer(repo.TrailerProof, l.proof)
	return message.String()
}

// inert makes a task's own words fit for a commit message, which a forge acts on.
func inert(j *journal.Journal, text string) string {
	return forge.Defuse(ui.Clean(oneLine(j.Redact(text))))
}

// oneLine keeps text from adding lines, such as trailers, or terminal escapes to a commit.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
