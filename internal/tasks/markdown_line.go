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

var boxPattern = regexp.MustCompile(`^(\d+(?:\.\d+)*[.)]?\s+)?\[([\pZ\t]*[xX\pP\pS]?\x{FE0F}?[\pZ\t]*)\](\*(?:\s|$))?`)

// cutBox returns the checkbox that a line starts with, after any number, and the line without it.
func cutBox(line string, at int) (*box, string) {
	match := boxPattern.FindStringSubmatchIndex(line)
	if match == nil || strings.HasPrefix(line[match[1]:], "(") {
		return nil, line
	}
	b := &box{span: span{at + match[4], at + match[5]}, mark: strings.TrimSpace(line[match[4]:match[5]]), optional: match[6] >= 0}
	switch {
	case strings.ContainsAny(b.mark, "xX"+ticks):
		b.state = stateDone
	case slices.Contains([]string{"", "~", "/", ">", "."}, b.mark):
		b.state = stateOpen
	default:
		b.state = stateHeld
	}
	return b, line[:match[4]-1] + line[match[1]:]
}

var fieldPattern = regexp.MustCompile(`^\s*[*_]*(\pL[\pL _-]{0,30}?)[*_]*\s*:[*_]*(?:\s+(.*?))?[*_]*\s*$`)

// fieldOf reads a line such as "**Depends on:** T-1". The name is folded, and empty for a line of another kind.
func fieldOf(line string) (name, value string) {
	if !strings.Contains(line, ":") {
		return "", ""
	}
	match := fieldPattern.FindStringSubmatch(line)
	if match == nil {
		return "", ""
	}
	return fold(match[1]), match[2]
}

const (
	numberPattern = `\d+(?:\.\d+)*[a-z]?`
	wordedPattern = `(?i:task|user story|story|step|iteration)\s+#?((?:[A-Z]+-?)?` + numberPattern + `)`
	codePattern   = `((?:[A-Z]+-)*[A-Z]+-?` + numberPattern + `)`
	// endPattern is what sets an id apart from a title that starts with a word such as S3 or UTF-8.
	endPattern = `(?:[*_\]` + "`" + `]*(?:[:.)][*_]*(?:\s+|$)|\s+[-–—|]\s+)|[*_\]` + "`" + `]+\s+)`
	padding    = `^[^\pL\d]*`
)

var (
	// The id of "Task 2: Title", "US-004: Title" and "T012 Title". These make a heading a task.
	taskIDPatterns = []*regexp.Regexp{
		regexp.MustCompile(padding + wordedPattern + `(?:` + endPattern + `|\s+|$)`),
		regexp.MustCompile(padding + codePattern + endPattern),
		regexp.MustCompile(padding + `(T-?\d+(?:\.\d+)*[a-z]?|[A-Z]+-?0\d+[a-z]?)\s+`),
	}
	// The id of "2.1 Title" and "3. Title".
	numberIDPattern = regexp.MustCompile(padding + `(\d+(?:\.\d+)+[a-z]?\b|\d+[.):])[.):*_]*\s+`)

	priorityLabel    = regexp.MustCompile(`^P\d$`)
	referencePattern = regexp.MustCompile(`\b(?:` + wordedPattern + `|` + codePattern + `)\b`)
	onlyReference    = regexp.MustCompile(`^(?:` + wordedPattern + `|#?(` + numberPattern + `)|(T\d+(?:\.\d+)*[a-z]?|[A-Z]+-?0\d+[a-z]?))$`)
	separators       = regexp.MustCompile(`\s*(?:[,;&]|\band\b)\s*`)
	inlineDependency = regexp.MustCompile(`(?i)[(\[](?:depends on|depends|blocked by|deps):?\s+([^)\]]+)[)\]]`)
)

// cutID splits the text of a heading or item into id and title. Named is set unless the id is a bare number.
func cutID(text string) (id, title string, named bool) {
	for _, pattern := range taskIDPatterns {
		if match := pattern.FindStringSubmatch(text); match != nil && !priorityLabel.MatchString(match[1]) {
			return match[1], plain(text[len(match[0]):]), true
		}
	}
	if match := numberIDPattern.FindStringSubmatch(text); match != nil {
		return strings.TrimRight(match[1], ".):"), plain(text[len(match[0]):]), false
	}
	return "", plain(text), false
}

var boldMarks = regexp.MustCompile(`(^|\s)\*\*([^\s/])|([^\s/])\*\*($|[\s:,.])`)

// plain drops the marks of bold text, and keeps those of a pattern such as src/**/*.go.
func plain(text string) string {
	if !strings.Contains(text, "**") {
		return text
	}
	return boldMarks.ReplaceAllString(text, "$1$2$3$4")
}

// referencesIn reads what follows "Depends on". A part that is nothing but an id must name a task. Within prose, a
// word that has the form of an id is followed only if it does.
func referencesIn(text string) []link {
	var links []link
	for _, part := range separators.Split(text, -1) {
		part = strings.Trim(part, "*_`[]. ")
		if match := onlyReference.FindStringSubmatch(part); match != nil {
			links = append(links, link{target: strings.Join(match[1:], "")})
			continue
		}
		if !meansNone(part) {
			links = append(links, link{target: part, loose: true})
		}
		if strings.HasPrefix(fold(part), "none") {
			break
		}
		for _, match := range referencePattern.FindAllStringSubmatch(part, -1) {
			links = append(links, link{target: strings.Join(match[1:], ""), loose: true})
		}
	}
	return links
}
