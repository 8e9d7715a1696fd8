package tasks

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// A state is what a status word, flag or checkbox says of a task.
type state int

const (
	stateUnknown state = iota
	stateOpen
	stateDone
	// stateHeld is neither done nor to be started: blocked, cancelled, or waiting for a person.
	stateHeld
)

var (
	unstartedWords = strings.Fields("open todo pending new ready planned backlog queued unstarted notstarted")
	openWords      = append(strings.Fields(`false no 0 draft notdone notimplemented notcompleted incomplete unfinished active started
		inprogress doing wip ongoing running partial failed failing fail error reopened next untested`), unstartedWords...)
	doneWords = strings.Fields(`true yes done complete completed finished closed passed passing passes pass
		implemented resolved fixed verified merged shipped success succeeded`)
	heldWords = strings.Fields(`blocked skipped skip cancelled canceled deferred postponed onhold hold paused waiting
		wontfix wontdo dropped abandoned obsolete rejected superseded outofscope review inreview needsreview`)
)

// stateOf reads a status such as "In Progress", "not_started" or "✅ Done".
func stateOf(status string) state {
	switch word := fold(status); {
	case word == "" && strings.ContainsAny(status, ticks), status == "1", slices.Contains(doneWords, word):
		return stateDone
	case strings.Trim(status, " ⬜☐⏳🔄🚧") == "", slices.Contains(openWords, word):
		return stateOpen
	case slices.Contains(heldWords, word):
		return stateHeld
	}
	return stateUnknown
}

const ticks = "✅✓✔☑"

// fold keeps only the letters and digits of a name, in lower case, so that dependsOn, depends_on and "Depends On"
// are one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// opposites pairs the open and done words that only go with each other.
var opposites = [][2]string{{"0", "1"}, {"false", "true"}, {"no", "yes"}, {"failing", "passing"}}

// doneWordFor returns the word that replaces an open status, in the same style. Usual is the word that the file has
// for other done tasks, if any.
func doneWordFor(open, usual string) string {
	for _, pair := range opposites {
		if fold(open) == pair[0] {
			return inCaseOf(open, pair[1])
		}
	}
	return cmp.Or(usual, inCaseOf(open, "done"))
}

// openWordFor is the inverse of doneWordFor. Its default is "pending", since other tools that share a list know that
// word, and some do not know "todo".
func openWordFor(done, usual string) string {
	for _, pair := range opposites {
		if fold(done) == pair[1] {
			return inCaseOf(done, pair[0])
		}
	}
	if fold(done) == "closed" {
		return cmp.Or(usual, inCaseOf(done, "open"))
	}
	return cmp.Or(usual, inCaseOf(done, "pending"))
}

// saysUnstarted reports whether an open status fits a reopened task, which "in progress" and "failed" do not.
func saysUnstarted(status string) bool { return slices.Contains(unstartedWords, fold(status)) }

func inCaseOf(example, word string) string {
	switch {
	case example == strings.ToLower(example):
		return word
	case example == strings.ToUpper(example):
		return strings.ToUpper(word)
	}
	return strings.ToUpper(word[:1]) + word[1:]
}
