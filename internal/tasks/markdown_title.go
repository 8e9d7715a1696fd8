package tasks

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	tickPattern   = `[` + ticks + `]\x{FE0F}?`
	remarkPattern = `(?:,?\s+\d{4}-\d\d-\d\d|\s*\([^()]*\))?`
)

var (
	// headingDoneWords leaves out the English words for done that often describe something else, such as "fixed".
	headingDoneWords = append(inAllLanguages(func(l language) []string { return l.done })[len(languages[0].done):],
		"done", "complete", "completed")
	doneWordPattern = `[*_]*` + anyOf(headingDoneWords) + `[*_]*`
	// signPattern is a tick, a word for done or both. A date or a remark in brackets may follow.
	signPattern = `(?:[*_]*` + tickPattern + `(?:\s*` + doneWordPattern + `|[*_]*)|` + doneWordPattern + `(?:\s*` + tickPattern + `)?)` +
		remarkPattern

	// leadingSign matches the start of "✅ Task 1: A" and of "[DONE] Task 1: A".
	leadingSign = regexp.MustCompile(`^(?:(?:` + tickPattern + `|\[` + doneWordPattern + `\])\s*)+`)
	// signAfterID has the tick of "Task 1: ✅ A" in its group.
	signAfterID = regexp.MustCompile(`^[^\d:]{0,24}` + numberPattern +
		`[\s:：.)*–—-]+((?:` + tickPattern + `|\[` + doneWordPattern + `\])\s+)\S`)
	// setApartSign matches the end of "A (done)" and of "A - ✅ Done".
	setApartSign = regexp.MustCompile(`(?:\s*[*_]*[(\[（【]\s*` + signPattern + `\s*[)\]）】][*_]*|\s+[-–—:|]\s+` + signPattern + `)$`)
	// trailingTick matches the end of "A ✅" and of "A ✅ DONE", but also that of "Mark paid orders with ✅".
	trailingTick = regexp.MustCompile(`(?:\s+(?:DONE|COMPLETED?))?\s*` + tickPattern +
		`(?:\s*` + doneWordPattern + `)?` + remarkPattern + `$`)
	doneWordAtEnd = regexp.MustCompile(`\s(?:DONE|COMPLETED?)$`)

	// linkingWords cannot end a title, so what follows one is part of the title.
	linkingWords = strings.Fields(`a an the to as with of for by into from is are not and or show shows display displays
		в на с как для и или`)
)

// cutDoneSigns returns a heading that starts at an offset without the signs that its task is done, and where they are.
// Only what stands before or after the title is a sign: a tick or "Done" within it is part of what the task is about.
func cutDoneSigns(heading string, at int) (text string, signs []span) {
	const maxTrailingSigns = 3
	text = strings.TrimRightFunc(heading, unicode.IsSpace)
	// The patterns are long, and most headings have nothing for them to find.
	lower := strings.ToLower(text)
	hasWord := func(word string) bool { return strings.Contains(lower, word) }
	if !strings.ContainsAny(text, ticks) && !slices.ContainsFunc(headingDoneWords, hasWord) {
		return oneLine(text), nil
	}
	for range maxTrailingSigns {
		match := setApartSign.FindStringIndex(text)
		if match == nil {
			if match = trailingTick.FindStringIndex(text); match != nil && endsInLinkingWord(text[:match[0]]) {
				break
			}
		}
		if match == nil || match[0] == 0 {
			break
		}
		text, signs = text[:match[0]], append(signs, span{at + match[0], at + match[1]})
	}
	if length := len(leadingSign.FindString(text)); length > 0 && length < len(text) {
		signs = append(signs, span{at, at + length})
		text, at = text[length:], at+length
	}
	if match := signAfterID.FindStringSubmatchIndex(text); match != nil {
		if id, _, _ := cutID(text[:match[2]]); id != "" {
			text, signs = text[:match[2]]+text[match[3]:], append(signs, span{at + match[2], at + match[3]})
		}
	}
	return oneLine(text), signs
}

// endsInDoneWord reports whether a heading is like "Set up the database DONE", whose last word may be its state.
func endsInDoneWord(heading string) bool {
	match := doneWordAtEnd.FindStringIndex(heading)
	return match != nil && !endsInLinkingWord(heading[:match[0]])
}

func endsInLinkingWord(text string) bool {
	last := text[strings.LastIndexByte(text, ' ')+1:]
	// A capital A is a name, as in "Plan A".
	return last != "A" && slices.Contains(linkingWords, strings.ToLower(last))
}
