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
	// exits says that the number is an exit code. After a bare "returns" it may be an HTTP status, or what the command prints.
	exits = `(?:(?:should|must)\s+)?(?:exits?(?:\s+with)?(?:\s+exit)?(?:\s+(?:code|status))?|returns?\s+exit\s+(?:code|status))\s+`
	// filePath leaves out patterns such as src/*.ts and <name>.md, since no file has that name.
	filePath = "`([^`*<]+)`"
	// end allows the id that the JSON reader appends to a criterion that was written as an object.
	end = `\.?(?:; id: [\w.-]+)?$`
)

var (
	// commandPattern needs the word "Run", because backticks also hold routes, functions and programs that are not installed.
	commandPattern  = regexp.MustCompile(`(?i)^run:?\s+` + quoted + dash + exits + `(\d{1,3})` + end)
	containsPattern = regexp.MustCompile(`(?i)^file:?\s+` + filePath + `\s+(contains|does not contain)\s+` + quoted + end)
	existsPattern   = regexp.MustCompile(`(?i)^file:?\s+` + filePath + `\s+(exists|does not exist)` + end)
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
