package tasks

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var priorityNumber = regexp.MustCompile(`(?i)^[^\pL\d-]*(?:p|prio|priority)?[ :]*(-?\d+(?:\.\d+)?)`)

// priorityWords lists the words for each level, on the scale of P0 to P4.
var priorityWords = [][]string{
	{"critical", "urgent", "blocker", "highest"},
	{"high", "must", "major", "important"},
	{"medium", "med", "normal", "moderate", "should"},
	{"low", "minor", "could"},
	{"lowest", "trivial", "nice", "optional"},
}

// priorityLevel reads a priority such as 2, "P1", "P0-Critical" or "must have". Lower levels come first.
func priorityLevel(priority string) (level float64, ok bool) {
	if match := priorityNumber.FindStringSubmatch(priority); match != nil {
		level, err := strconv.ParseFloat(match[1], 64)
		return level, err == nil
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(priority), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if i := slices.IndexFunc(priorityWords, func(words []string) bool { return slices.Contains(words, word) }); i >= 0 {
			return float64(i), true
		}
	}
	return 0, false
}

// rank numbers the list's priorities from 0. Tasks without one come last, unless the list is in working order: then
// such a task stays behind the task before it.
func (d *draft) rank() {
	levels := make([]float64, len(d.entries))
	previous := math.Inf(-1)
	for i, e := range d.entries {
		level, ok := priorityLevel(e.Priority)
		if !ok {
			level = math.Inf(1)
			if d.ordered {
				level = previous
			}
			if e.Priority != "" {
				d.warnf(e.at, "the priority %.40q of task %s counts as none; use a number, or high, medium or low",
					e.Priority, e.ID)
			}
		}
		levels[i], previous = level, level
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(levels)))
	for i, level := range levels {
		d.entries[i].Rank, _ = slices.BinarySearch(distinct, level)
	}
}
