// Package english words numbers for people to read.
package english

import (
	"strconv"
	"strings"
)

// Count gives a number with its noun, such as "1 task" or "2 tasks". The noun is given in the singular. It may have several
// words, of which the last takes the plural: "2 test files".
func Count(n int, noun string) string {
	if n != 1 {
		noun = plural(noun)
	}
	return strconv.Itoa(n) + " " + noun
}

func plural(noun string) string {
	if stem, ok := strings.CutSuffix(noun, "criterion"); ok {
		return stem + "criteria"
	}
	if stem, ok := strings.CutSuffix(noun, "y"); ok && !endsInAny(stem, "a", "e", "o", "u") {
		return stem + "ies"
	}
	if endsInAny(noun, "s", "x", "ch", "sh") {
		return noun + "es"
	}
	return noun + "s"
}

func endsInAny(word string, endings ...string) bool {
	for _, ending := range endings {
		if strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}
