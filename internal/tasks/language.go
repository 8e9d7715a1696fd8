package tasks

import (
	"regexp"
	"slices"
	"strings"
)

// A language is the words that people write plans with. They are compared without regard to letter case.
type language struct {
	// These stand beside a number in a heading: "Task 3" is a task, and "Phase 3" a section. A step is a task too,
	// unless it is inside one.
	task, story, step, section []string
	// These label a line or a list under a task.
	criteria, status, dependsOn, priority []string
	// These are statuses. The first of unstarted and the first of done are the ones that ralph writes.
	unstarted, open, done, held, cancelled []string
}

// phrases splits a list at its commas.
func phrases(list string) []string {
	parts := strings.Split(list, ",")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return parts
}

// inAllLanguages returns the words of one kind.
func inAllLanguages(kind func(language) []string) []string {
	var words []string
	for _, l := range languages {
		words = append(words, kind(l)...)
	}
	return words
}

func foldedInAllLanguages(kind func(language) []string) []string {
	words := inAllLanguages(kind)
	for i := range words {
		words[i] = fold(words[i])
	}
	return words
}

// anyOf returns a pattern for any of the words, in any letter case, and also as typed without accents.
func anyOf(words []string) string {
	var choices []string
	for _, word := range words {
		choices = append(choices, regexp.QuoteMeta(word))
		if bare := fold(word); bare != strings.ToLower(strings.ReplaceAll(word, " ", "")) {
			choices = append(choices, bare)
		}
	}
	return `(?i:` + strings.Join(choices, "|") + `)`
}

// The folded labels of a Markdown plan.
var (
	criteriaLabels   = foldedInAllLanguages(func(l language) []string { return l.criteria })
	statusLabels     = foldedInAllLanguages(func(l language) []string { return l.status })
	dependencyLabels = foldedInAllLanguages(func(l language) []string { return l.dependsOn })
	priorityLabels   = foldedInAllLanguages(func(l language) []string { return l.priority })
	taskWords        = foldedInAllLanguages(func(l language) []string { return l.task })
	stepWords        = foldedInAllLanguages(func(l language) []string { return l.step })
	sectionWords     = foldedInAllLanguages(func(l language) []string { return l.section })
)

// A meaning is what a status word says, and in which language.
type meaning struct {
	state     state
	unstarted bool
	// language is an index into languages.
	language int
}

// statusWords holds the meaning of each folded status.
var statusWords = indexStatusWords()

func indexStatusWords() map[string]meaning {
	index := map[string]meaning{}
	for i, l := range slices.Backward(languages) {
		add := func(words []string, m meaning) {
			m.language = i
			for _, word := range words {
				index[fold(word)] = m
			}
		}
		add(l.unstarted, meaning{state: stateOpen, unstarted: true})
		add(l.open, meaning{state: stateOpen})
		add(l.done, meaning{state: stateDone})
		add(l.held, meaning{state: stateHeld})
		add(l.cancelled, meaning{state: stateCancelled})
	}
	return index
}

// languageOf returns the language of a status, or English for one that no language has.
func languageOf(status string) language { return languages[statusWords[fold(status)].language] }
