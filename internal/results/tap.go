package results

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	tapPoint = regexp.MustCompile(`^(not )?ok\b(?: +\d+\b)?(?: +-)?(.*?)(?: +# *(?i:(skip|todo).*|time=.*))?$`)
	tapPlan  = regexp.MustCompile(`^1\.\.(\d{1,9})\b`)
)

// parseTAP reads the Test Anything Protocol, up to version 14. A subtest counts as a test, under its own name.
func parseTAP(text string) (tests []Test, err error) {
	planned, points := -1, 0
	// inYAML is set within the block of details that may follow a test.
	inYAML := false
	for raw := range strings.Lines(text) {
		line := strings.TrimSpace(raw)
		point, plan, top := tapPoint.FindStringSubmatch(line), tapPlan.FindStringSubmatch(line), !strings.HasPrefix(raw, "    ")
		switch last := len(tests) - 1; {
		case line == "---" || line == "...":
			inYAML = line == "---"
		case inYAML || strings.HasPrefix(line, "#"):
			if last >= 0 && tests[last].Status == Failed && len(tests[last].Message) < maxMessage {
				tests[last].Message += line + "\n"
			}
		case point != nil:
			test := Test{Name: cmp.Or(strings.TrimSpace(point[2]), "a test with no name"), Status: Passed}
			if point[3] != "" {
				test.Status = Skipped
			} else if point[1] != "" {
				test.Status = Failed
			}
			if tests = append(tests, test); top {
				points++
			}
		case plan != nil && top:
			count, _ := strconv.Atoi(plan[1]) // The pattern allows only digits.
			planned = max(planned, 0) + count // A file may hold the output of several programs.
		case strings.HasPrefix(strings.ToLower(line), "bail out!"):
			return append(tests, Test{Name: "the tests", Status: Broken, Message: line}), nil
		}
	}
	switch {
	case planned < 0 && len(tests) == 0:
		return nil, errors.New("it is neither JUnit XML nor TAP")
	case planned < 0:
		return append(tests, Test{Name: "the tests", Status: Broken, Message: "it has no plan, such as 1..3, so it may be cut short"}), nil
	case planned != points:
		return append(tests, Test{Name: "the tests", Status: Broken, Message: fmt.Sprintf("%d were planned, and %d ran", planned, points)}), nil
	}
	return tests, nil
}
