package evidence

import (
	"regexp"
	"strconv"
	"strings"
)

// Check is an acceptance criterion that ralph can run.
type Check struct {
	// Criterion is the text as written.
	Criterion string
	// Script must exit with Exit. It takes any text of the criterion from Env, so that none becomes shell code.
	Script string
	Env    []string
	Exit   int
}

const (
	quoted = "`([^`]+)`"
	// dash is whatever people put between a command and what they expect of it.
	dash = `\s*(?:[-–—:,→]+|->|=>|and(?: it)?|which)?\s*`
)

var (
	commandPattern = regexp.MustCompile(`(?i)^(?:run(?:ning)?:?\s+|command:?\s+)?` + quoted + dash +
		`(?:(?:should|must)\s+)?(?:exits?|returns?)\s+(?:with\s+)?(?:exit\s+)?(?:(?:code|status)\s+)?(\d{1,3})\.?$`)
	containsPattern = regexp.MustCompile(`(?i)^file:?\s+` + quoted + `\s+(contains|does not contain)\s+` + quoted + `\.?$`)
	existsPattern   = regexp.MustCompile(`(?i)^file:?\s+` + quoted + `\s+(exists|does not exist)\.?$`)
)

// Split sorts criteria into those that ralph can run and the rest. A criterion
// must be one of the forms as a whole: running half of it would check too little.
func Split(criteria []string) (checks []Check, others []string) {
	for _, criterion := range criteria {
		if check, ok := parse(strings.TrimSpace(criterion)); ok {
			check.Criterion = criterion
			checks = append(checks, check)
		} else {
			others = append(others, criterion)
		}
	}
	return checks, others
}

func parse(text string) (Check, bool) {
	if strings.ContainsAny(text, "\x00\n") {
		return Check{}, false
	}
	if match := commandPattern.FindStringSubmatch(text); match != nil {
		code, _ := strconv.Atoi(match[2]) // The pattern allows only digits.
		return Check{Script: match[1], Exit: code}, code <= 255
	}
	if match := containsPattern.FindStringSubmatch(text); match != nil {
		// grep exits with 1 for no match, and with 2 for a file that is missing.
		check := Check{Script: `grep -F -c -e "$RALPH_TEXT" -- "$RALPH_FILE"`, Env: []string{"RALPH_FILE=" + match[1], "RALPH_TEXT=" + match[3]}}
		if !strings.EqualFold(match[2], "contains") {
			check.Exit = 1
		}
		return check, true
	}
	if match := existsPattern.FindStringSubmatch(text); match != nil {
		check := Check{Script: `test -e "$RALPH_FILE"`, Env: []string{"RALPH_FILE=" + match[1]}}
		if !strings.EqualFold(match[2], "exists") {
			check.Exit = 1
		}
		return check, true
	}
	return Check{}, false
}
