// Package results is what a gate's tests did, one by one, and reads the formats in which test runners report that.
// Package collect, below it, gets the reports in the sandbox. All of them come from code that an agent wrote.
package results

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// MaxSize is the size in bytes of the largest report, and of all of one gate's results together.
	MaxSize = 128 << 20
	// maxName and maxMessage are where a test's name and its message are cut, in characters.
	maxName, maxMessage = 500, 2000
)

// Status is how a test ended.
type Status string

// The statuses.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
	// Broken is not one test's failure but something that kept tests from running, such as a build error or a crash.
	Broken Status = "broken"
	// started is no test. It says that a runner ran, even if it then found none.
	started Status = "started"
)

// Test is one test's result.
type Test struct {
	// Suite is the test's file, from the top of the repository, or else its package, class or program.
	Suite  string `json:"suite,omitempty"`
	Name   string `json:"name,omitempty"`
	Status Status `json:"status"`
	// Message says why it failed.
	Message string `json:"message,omitempty"`
}

// ID is the name by which a test is shown, and found again on another tree.
func (t Test) ID() string { return strings.Trim(t.Suite+": "+t.Name, ": ") }

// Run is the results of one gate.
type Run struct {
	// Reported is false if the gate ran no test runner that ralph can follow, so that there is only its exit code.
	Reported bool   `json:"reported,omitempty"`
	Tests    []Test `json:"tests,omitempty"`
}

// With lists the tests that have a status.
func (r Run) With(status Status) (tests []Test) {
	for _, test := range r.Tests {
		if test.Status == status {
			tests = append(tests, test)
		}
	}
	return tests
}

// Statuses gives each test's status by its ID. A test that is missing has the empty status.
func (r Run) Statuses() map[string]Status {
	statuses := make(map[string]Status, len(r.Tests))
	for _, test := range r.Tests {
		statuses[test.ID()] = test.Status
	}
	return statuses
}

// Encode gives one runner's tests as lines of JSON, which may be appended to those of other runners.
func Encode(tests []Test) []byte {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, test := range append([]Test{{Status: started}}, tests...) {
		test.Message = fmt.Sprintf("%.*s", maxMessage, test.Message)
		_ = encoder.Encode(test) // Strings always have an encoding.
	}
	return lines.Bytes()
}

// position matches the line numbers that some runners put in a name, which change whenever code above the test does.
var position = regexp.MustCompile(` ?\(line \d+\)|(\.[a-z]{1,4})(?::\d+){1,2}\b`)

// Decode reads what Encode and the hooks have written. Each test gets an ID of its own, with no position in it.
func Decode(lines string) (run Run) {
	for line := range strings.Lines(lines) {
		var test Test
		if json.Unmarshal([]byte(line), &test) != nil || !slices.Contains([]Status{Passed, Failed, Skipped, Broken, started}, test.Status) {
			return Run{Reported: true, Tests: []Test{{Name: "the results", Status: Broken, Message: "something else wrote to their file"}}}
		}
		if run.Reported = true; test.Status != started {
			test.Suite, test.Name = tidy(test.Suite), tidy(position.ReplaceAllString(test.Name, "$1"))
			test.Message = strings.TrimSpace(fmt.Sprintf("%.*s", maxMessage, test.Message))
			run.Tests = append(run.Tests, test)
		}
	}
	// Tests that share a name are numbered, those that passed first. So comparing IDs compares how many of them pass.
	slices.SortStableFunc(run.Tests, func(a, b Test) int {
		return cmp.Or(cmp.Compare(a.Suite, b.Suite), cmp.Compare(a.Name, b.Name), cmp.Compare(rank[a.Status], rank[b.Status]))
	})
	seen := make(map[string]int, len(run.Tests))
	for i, test := range run.Tests {
		if seen[test.ID()]++; seen[test.ID()] > 1 {
			run.Tests[i].Name += fmt.Sprintf(" (number %d of that name)", seen[test.ID()])
		}
	}
	return run
}

var rank = map[Status]int{Passed: 0, Skipped: 1, Failed: 2, Broken: 3}

func tidy(name string) string {
	return fmt.Sprintf("%.*s", maxName, strings.Join(strings.Fields(name), " "))
}
