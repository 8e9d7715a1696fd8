package tasks

import (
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
	openWords = strings.Fields(`false no 0 open todo pending new ready planned backlog queued draft unstarted
		notstarted notdone notimplemented notcompleted incomplete unfinished active started inprogress doing wip
		ongoing running partial failed failing fail error reopened next untested`)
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

// doneWordFor returns the word that replaces an open status, in the same style. Usual is the word that the file has
// for other done tasks, if any.
func doneWordFor(open, usual string) string {
	word := "done"
	switch fold(open) {
	case "0":
		return "1"
	case "false":
		word = "true"
	case "no":
		word = "yes"
	case "failing":
		word = "passing"
	default:
		if usual != "" {
			return usual
		}
	}
	switch {
	case open == strings.ToLower(open):
		return word
	case open == strings.ToUpper(open):
		return strings.ToUpper(word)
	}
	return strings.ToUpper(word[:1]) + word[1:]
}
