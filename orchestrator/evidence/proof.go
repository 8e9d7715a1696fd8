package evidence

import (
	"fmt"
	"slices"
	"strings"

	"ralph/internal/english"
)

// Proof is what was shown of a change, and what was not.
type Proof struct {
	// StillPass counts the tests that passed before and after, Mended those that failed before, and New those that were not there.
	StillPass, Mended, New int
	// FailedBefore counts the new tests that fail on the old code.
	FailedBefore int
	// Changed has the tests that no longer pass as they were, which a reviewer must have approved.
	Changed []string
	// Excused has the tests that failed before and after, and Flaky those that failed once and then passed.
	Excused, Flaky []string
	// These are gates: those that may fail as a whole, those that ran no test, and those of which only the exit code is known.
	ExcusedGates, EmptyGates, ExitCodeOnly []string

	CriteriaRun, CriteriaReviewed, CriteriaUnchecked int
	Reviewed                                         bool
}

// ShowsChange reports whether a test tells the new code from the old.
func (p Proof) ShowsChange() bool { return p.FailedBefore+p.Mended > 0 }

// Tests words the part that the gates have shown.
func (p Proof) Tests() (parts []string) {
	add := func(has bool, format string, args ...any) {
		if has {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(p.StillPass == 1, "1 still passes")
	add(p.StillPass > 1, "%d still pass", p.StillPass)
	add(p.Mended > 0, "%d mended", p.Mended)
	add(p.New > 0 && p.FailedBefore == p.New, "%d new, which failed before", p.New)
	add(p.FailedBefore > 0 && p.FailedBefore < p.New, "%d new, %d of which failed before", p.New, p.FailedBefore)
	add(p.New > 0 && p.FailedBefore == 0, "%d new, not seen to fail before", p.New)
	for _, list := range []struct {
		label string
		names []string
	}{
		{"changed or removed", p.Changed}, {"failing as before", p.Excused}, {"flaky", p.Flaky},
		{"gates that fail as before", p.ExcusedGates}, {"ran no test", p.EmptyGates}, {"exit code only", p.ExitCodeOnly},
	} {
		add(len(list.names) > 0, "%s: %s", list.label, Few(list.names, 10))
	}
	return parts
}

// String is one line, such as "214 still pass; 3 new, which failed before; 2 criteria run, 1 reviewed".
func (p Proof) String() string {
	var criteria []string
	for i, count := range []int{p.CriteriaRun, p.CriteriaReviewed, p.CriteriaUnchecked} {
		if how := []string{"run", "reviewed", "not checked"}[i]; count > 0 && criteria == nil {
			criteria = append(criteria, english.Count(count, "criterion")+" "+how)
		} else if count > 0 {
			criteria = append(criteria, fmt.Sprint(count, " ", how))
		}
	}
	parts := append(p.Tests(), strings.Join(criteria, ", "))
	switch {
	case p.Reviewed && p.CriteriaReviewed == 0:
		parts = append(parts, "reviewed")
	case !p.Reviewed && criteria == nil:
		parts = append(parts, "not reviewed, so nobody checked that it does the task")
	case !p.Reviewed:
		parts = append(parts, "not reviewed")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
