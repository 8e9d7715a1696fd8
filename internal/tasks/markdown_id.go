package tasks

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	numberPattern = `(?:\p{Nd}+(?:\.\p{Nd}+)*[a-z]?|[一二三四五六七八九十]+)`
	codePattern   = `((?:\p{Lu}+-)*\p{Lu}+-?\d+(?:\.\d+)*[a-z]?)`
	// endPattern is what sets an id apart from a title that starts with a word such as S3 or UTF-8.
	endPattern = `(?:[*_\]` + "`" + `]*(?:\s?[:.)][*_]*(?:\s+|$)|\s*[：、．）】][*_]*\s*|\s+[-–—|]\s+)|[*_\]` + "`" + `]+\s+)`
	padding    = `^[^\pL\p{Nd}]*`
)

var (
	// wordedPattern matches "Task 2", "Задача №2" and "任务2". Its group is the number.
	wordedPattern = `(?:` + idWordPattern(true) + `\s+|` + idWordPattern(false) + `\s*)(?:[#№]\s?|n[°º]\s?)?((?:[A-Z]+-?)?` +
		numberPattern + `)`
	// ordinalPattern matches the Chinese "第2步", which is "Step 2".
	ordinalPattern = `第\s?(` + numberPattern + `)\s?(?:步|[个项]?任务)`

	// The id of "Task 2: Title", "US-004: Title" and "T012 Title". These make a heading a task.
	wordedID       = regexp.MustCompile(padding + wordedPattern + `(?:` + endPattern + `|\s+|:|$)`)
	taskIDPatterns = []*regexp.Regexp{
		regexp.MustCompile(padding + codePattern + endPattern),
		regexp.MustCompile(padding + `(T-?\d+(?:\.\d+)*[a-z]?|[A-Z]+-?0\d+[a-z]?)\s+`),
		regexp.MustCompile(padding + ordinalPattern + `(?:` + endPattern + `|\s+|:|$)`),
	}
	// The id of "2.1 Title" and "3. Title".
	numberIDPattern = regexp.MustCompile(padding + `(\d+(?:\.\d+)+[a-z]?\b|\d+[.):])[.):*_]*\s+`)
	// numberedHeading matches "Phase 2: Title" in any language. Its group is the word.
	numberedHeading = regexp.MustCompile(padding + `([\pL\pM]+?)(?:[\s-]*[#№]?\s?)` + numberPattern + `(?:` + endPattern + `|\s+|:|$)`)

	priorityLabel    = regexp.MustCompile(`^P\d$`)
	referencePattern = regexp.MustCompile(`(?:^|[^\pL\d])(?:` + wordedPattern + `|` + codePattern + `)\b`)
	onlyReference    = regexp.MustCompile(`^(?:` + wordedPattern + `|` + ordinalPattern + `|[#№]?(` + numberPattern +
		`)|(T\d+(?:\.\d+)*[a-z]?|[A-Z]+-?0\d+[a-z]?))$`)
	// inflectedReference matches the "задачи 2" of "Зависит от: задачи 2", where grammar has changed the word.
	inflectedReference = regexp.MustCompile(`^([\pL\pM]+)\s+[#№]?(` + numberPattern + `)$`)
	separators         = regexp.MustCompile(`\s*(?:[,;&，、；和]|\band\b|\s(?:и|і|und|et|y|e|i)\s)\s*`)
	inlineDependency   = regexp.MustCompile(`[(\[（]` + anyOf(inAllLanguages(func(l language) []string { return l.dependsOn })) +
		`(?::?\s+|：\s*)([^)\]）]+)[)\]）]`)
)

// cutID splits the text of a heading or item into id and title. Named is set unless the id is a bare number.
func cutID(text string) (id, title string, named bool) {
	// The pattern is long, and a test for the word is much quicker.
	if startsWithIDWord(text) {
		if match := wordedID.FindStringSubmatch(text); match != nil && !priorityLabel.MatchString(match[1]) {
			return match[1], plain(text[len(match[0]):]), true
		}
	}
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

var idWords = foldedInAllLanguages(func(l language) []string { return slices.Concat(l.task, l.story, l.step) })

// idWordPattern matches the words that start an id: those that need a space before the number, or those that do not.
// Without that need, "TASK-1" and "TASK001" would lose their letters.
func idWordPattern(spaced bool) string {
	words := inAllLanguages(func(l language) []string { return slices.Concat(l.task, l.story, l.step) })
	return anyOf(slices.DeleteFunc(words, func(word string) bool { return hasLetterCase(word) != spaced }))
}

func hasLetterCase(word string) bool { return strings.ToLower(word) != strings.ToUpper(word) }

func startsWithIDWord(text string) bool {
	const enough = 80
	start := fold(text[:min(len(text), enough)])
	return slices.ContainsFunc(idWords, func(word string) bool { return strings.HasPrefix(start, word) })
}

// kindOf returns the folded word or letters before the number of a heading: "task" for "Task 2", and "us" for "US-004".
func kindOf(heading string) string {
	if match := numberedHeading.FindStringSubmatch(heading); match != nil {
		return fold(match[1])
	}
	return ""
}

// referencesIn reads what follows "Depends on". A part that is nothing but an id must name a task. Within prose, a
// word that has the form of an id is followed only if it does.
func referencesIn(text string) []link {
	var links []link
	for _, part := range separators.Split(text, -1) {
		part = strings.Trim(part, "*_`[].。 ")
		if match := onlyReference.FindStringSubmatch(part); match != nil {
			links = append(links, link{target: strings.Join(match[1:], "")})
			continue
		}
		if match := inflectedReference.FindStringSubmatch(part); match != nil && isFormOfTaskWord(match[1]) {
			links = append(links, link{target: match[2]})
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

// isFormOfTaskWord reports whether a word differs from one for "task" only in its ending, as a plural does.
func isFormOfTaskWord(word string) bool {
	const maxEnding = 4 // Bytes: two letters of most alphabets.
	word = fold(word)
	return slices.ContainsFunc(taskWords, func(task string) bool {
		ending, found := strings.CutPrefix(word, strings.TrimRight(task, "aeаеия"))
		return found && len(ending) <= maxEnding
	})
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
