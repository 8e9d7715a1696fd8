package tasks

import (
	"regexp"
	"slices"
	"strings"
)

// A box is a checkbox.
type box struct {
	// span is what lies between the brackets.
	span
	mark  string
	state state
	// optional is set for "[ ]*", which need not be ticked for the task above it to be done.
	optional bool
}

// crosses are the x of a ticked box, as Latin, Cyrillic, Greek and East Asian keyboards type it.
const crosses = "xXхХχΧｘＸ"

var boxPattern = regexp.MustCompile(`^(\d+(?:\.\d+)*[.)]?\s+)?\[([\pZ\t]*[` + crosses + `\pP\pS]??\x{FE0F}?[\pZ\t]*)\](\*(?:\s|$))?`)

// cutBox returns the checkbox that a line starts with, after any number, and the line without it.
func cutBox(line string, at int) (*box, string) {
	match := boxPattern.FindStringSubmatchIndex(line)
	if match == nil || strings.HasPrefix(line[match[1]:], "(") {
		return nil, line
	}
	b := &box{span: span{at + match[4], at + match[5]}, mark: strings.TrimSpace(line[match[4]:match[5]]), optional: match[6] >= 0}
	switch {
	case strings.ContainsAny(b.mark, crosses+ticks+"√"):
		b.state = stateDone
	case slices.Contains([]string{"", "~", "/", ">", "."}, b.mark):
		b.state = stateOpen
	case slices.Contains([]string{"-", "–", "—"}, b.mark):
		b.state = stateCancelled
	default:
		b.state = stateHeld
	}
	return b, line[:match[4]-1] + line[match[1]:]
}

var fieldPattern = regexp.MustCompile(`^\s*[*_]*(\pL[\pL\pM'’ _-]{0,30}?)[*_]*[\s\pZ]*(?::[*_]*(?:[\s\pZ]+(.*?))?|` +
	// Chinese and Japanese put no space after a colon.
	`(?:：[*_]*[\s\pZ]*|:[*_]*)(.*?))[*_]*\s*$`)

// fieldOf reads a line such as "**Depends on:** T-1". The name is folded, and empty for a line of another kind.
func fieldOf(line string) (name, value string) {
	if !strings.ContainsAny(line, ":：") {
		return "", ""
	}
	match := fieldPattern.FindStringSubmatch(line)
	// In English, a colon with no space after it is more likely part of an address or of code.
	if match == nil || (match[3] != "" && isASCII(match[1]) && !strings.Contains(line, match[1]+"：")) {
		return "", ""
	}
	return fold(match[1]), match[2] + match[3]
}

var boldMarks = regexp.MustCompile(`(^|\s)\*\*([^\s/])|([^\s/])\*\*($|[\s:,.])`)

// plain drops the marks of bold text, and keeps those of a pattern such as src/**/*.go.
func plain(text string) string {
	if !strings.Contains(text, "**") {
		return text
	}
	return boldMarks.ReplaceAllString(text, "$1$2$3$4")
}
