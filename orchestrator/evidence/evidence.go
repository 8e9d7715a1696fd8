// Package evidence decides what shows that a task is done: which of its criteria ralph can run, what a change does to
// the tests, and when passing gates prove too little. It is pure, and takes every file that it reads to be an agent's work.
package evidence

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"ralph/policy"
)

// The kinds of evidence that a landed task records.
const (
	Gates = "gates"
	// Tests means that a test which fails on the old code passes on the new.
	Tests    = "tests"
	Criteria = "criteria"
	Review   = "review"
	// Unverified stands alone, where there is none of the others.
	Unverified = "unverified"
)

// pattern compiles when it is first used, which spares every start of ralph.
func pattern(alternatives ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(alternatives, "|")) })
}

// contents reads a changed file as it was and as it is. Each is empty where there is no file.
func contents(change policy.Change) (before, after string, err error) {
	var texts [2]string
	for i, read := range []func() ([]byte, error){change.Old, change.New} {
		if read != nil {
			data, readErr := read()
			texts[i], err = string(data), errors.Join(err, readErr)
		}
	}
	return texts[0], texts[1], err
}
