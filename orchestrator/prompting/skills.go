package prompting

import (
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ralph/internal/tasks"
)

// matches reports whether a glob matches a word of a task, or the last part of a path in it. Case is ignored.
func matches(pattern string, task tasks.Task) bool {
	texts := append([]string{task.Title, task.Description, task.Spec}, task.Criteria...)
	for _, field := range task.Extra {
		texts = append(texts, field.Value)
	}
	text, pattern := strings.ToLower(strings.Join(texts, "\n")), strings.ToLower(pattern)
	if strings.Contains(pattern, " ") {
		return strings.Contains(text, pattern)
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t\n`'\"()[]{},;:!?", r) }) {
		word = strings.TrimRight(word, ".")
		if doublestar.MatchUnvalidated(pattern, word) || doublestar.MatchUnvalidated(pattern, path.Base(word)) {
			return true
		}
	}
	return false
}
