package tasks

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A state is what a status word, flag or checkbox says of a task.
type state int

const (
	stateUnknown state = iota
	stateOpen
	stateDone
	// stateHeld is neither done nor to be started yet: blocked, deferred, or waiting for a person.
	stateHeld
	// stateCancelled is not done, and nobody wants it any more.
	stateCancelled
)

// stateOf reads a status such as "In Progress", "not_started" or "✅ Done".
func stateOf(status string) state {
	word := fold(status)
	switch {
	case word == "" && strings.ContainsAny(status, ticks):
		return stateDone
	case strings.Trim(status, " ⬜☐⏳🔄🚧") == "":
		return stateOpen
	case strings.HasPrefix(word, "supersededby"), strings.HasPrefix(word, "duplicateof"):
		return stateCancelled
	}
	return statusWords[word].state
}

const ticks = "✅✓✔☑"

// fold keeps only the letters and digits of a name, in lower case and without accents, so that dependsOn, depends_on
// and "Depends On" are one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(name))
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
	return cmp.Or(usual, inCaseOf(open, languageOf(open).done[0]))
}

// openWordFor is the inverse of doneWordFor.
func openWordFor(done, usual string) string {
	for _, pair := range opposites {
		if fold(done) == pair[1] {
			return inCaseOf(done, pair[0])
		}
	}
	if fold(done) == "closed" {
		return cmp.Or(usual, inCaseOf(done, "open"))
	}
	return cmp.Or(usual, inCaseOf(done, languageOf(done).unstarted[0]))
}

// saysUnstarted reports whether an open status fits a reopened task, which "in progress" and "failed" do not.
func saysUnstarted(status string) bool { return statusWords[fold(status)].unstarted }

func inCaseOf(example, word string) string {
	switch {
	case example == strings.ToLower(example):
		return word
	case example == strings.ToUpper(example):
		return strings.ToUpper(word)
	}
	first, size := utf8.DecodeRuneInString(word)
	return string(unicode.ToUpper(first)) + word[size:]
}
