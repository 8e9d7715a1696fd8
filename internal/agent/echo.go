package agent

import (
	"slices"
	"strings"
)

// withoutEchoes returns the lines of a message less those that repeat the prompt.
//
// A genuine status block can match an example in the prompt line for line, so one matching line proves nothing. A line counts as an echo
// only within a run of lines that follows the prompt's order and includes some of the prompt's prose.
func withoutEchoes(message, prompt []string) []string {
	source := indexPrompt(prompt)
	lines := significant(message)
	echoed := make([]bool, len(message))
	for at := 0; at < len(lines); {
		run := source.longestRun(lines[at:])
		if !source.isEcho(lines[at : at+run]) {
			at++
			continue
		}
		for i := lines[at].number; i <= lines[at+run-1].number; i++ {
			echoed[i] = true
		}
		at += run
	}
	var kept []string
	for i, text := range message {
		if !echoed[i] {
			kept = append(kept, text)
		}
	}
	return kept
}

// line is a line that says something, without its quoting and indentation.
type line struct {
	number int
	text   string
}

func significant(lines []string) []line {
	var found []line
	for number, text := range lines {
		if text = strings.TrimSpace(strings.TrimLeft(text, " \t>")); text != "" {
			found = append(found, line{number, text})
		}
	}
	return found
}

// promptIndex finds where in the prompt a line occurs.
type promptIndex struct {
	lines  []line
	places map[string][]int
}

// maxPlaces keeps a prompt of many equal lines from making the search quadratic.
const maxPlaces = 16

func indexPrompt(prompt []string) promptIndex {
	index := promptIndex{lines: significant(prompt), places: map[string][]int{}}
	for at, l := range index.lines {
		if len(index.places[l.text]) < maxPlaces {
			index.places[l.text] = append(index.places[l.text], at)
		}
	}
	return index
}

// longestRun returns how many of the first lines occur in a row in the prompt.
func (p promptIndex) longestRun(lines []line) int {
	longest := 0
	for _, start := range p.places[lines[0].text] {
		n := 0
		for n < len(lines) && start+n < len(p.lines) && p.lines[start+n].text == lines[n].text {
			n++
		}
		longest = max(longest, n)
	}
	return longest
}

func (p promptIndex) isEcho(run []line) bool {
	const longerThanAnyClaim = 2 * maxBlockLines
	if len(run) == 0 {
		return false
	}
	return len(run) == len(p.lines) || len(run) > longerThanAnyClaim || slices.ContainsFunc(run, line.isProse)
}

// isProse reports whether l is something other than a part of a claim.
func (l line) isProse() bool {
	key, _, _ := strings.Cut(l.text, ":")
	switch {
	case keyword(l.text) == "", strings.HasPrefix(l.text, "```"),
		isMarker(l.text, startMarker), isMarker(l.text, endMarker), new(block).set(keyword(key), ""):
		return false
	}
	return keyword(promise.ReplaceAllString(l.text, "")) != ""
}
