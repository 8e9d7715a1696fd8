package evidence

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"ralph/internal/results"
)

// Loss is a test that passed, and no longer does.
type Loss struct {
	ID string
	// Now is its result, which is zero if it is gone.
	Now results.Test
}

func (l Loss) String() string {
	switch l.Now.Status {
	case "":
		return l.ID + " is gone"
	case results.Skipped:
		return l.ID + " is skipped"
	}
	return l.ID + " fails"
}

// Lost lists those of some tests that do not pass in a run.
func Lost(tests []results.Test, run results.Run) (lost []Loss) {
	now, suites := make(map[string]results.Test, len(run.Tests)), map[string]bool{}
	for _, test := range run.Tests {
		now[test.ID()], suites[test.Suite] = test, true
	}
	broken := run.With(results.Broken)
	for _, test := range tests {
		switch result := now[test.ID()]; {
		// A file that had no test of its own, and so stood for one, may have some now.
		case result.Status == results.Passed, result.Status == "" && test.Name == "" && suites[test.Suite]:
		case result.Status == "" && len(broken) > 0:
			// A test that no longer builds has no result of its own. The first one is given the reason.
			lost, broken[0].Message = append(lost, Loss{test.ID(), broken[0]}), ""
		default:
			lost = append(lost, Loss{test.ID(), result})
		}
	}
	return lost
}

// FailedBefore counts the new tests that fail in a run on the old code. One that is missing there fails only if
// something kept it from running, such as a build error: otherwise it was only not asked for.
func FailedBefore(fresh []results.Test, run results.Run, exitedWell bool) (count int) {
	stopped := !exitedWell && len(run.With(results.Failed)) == 0
	for _, loss := range Lost(fresh, run) {
		if status := loss.Now.Status; status == results.Failed || status == results.Broken || status == "" && stopped {
			count++
		}
	}
	return count
}

// FewFail reports whether under a tenth of the tests that ran have failed, as in most real suites.
func FewFail(passed, failed int) bool { return failed*10 < passed+failed }

func notInName(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

var goTest = pattern(`^(Test|Fuzz|Example)`)

// functionOf is the last part of a test's name, without its module, its parameters or a subtest.
func functionOf(test results.Test) string {
	name := cmp.Or(test.Name, test.Suite)
	if _, title, nested := strings.CutLast(name, " > "); nested {
		return title
	} else if head, _, _ := strings.Cut(name, "["); strings.Contains(strings.TrimSpace(head), " ") {
		return name // It is a sentence.
	}
	// In Go a slash starts a subtest. Elsewhere the test is a file.
	if name = name[:strings.IndexAny(name+"[", "[(")]; goTest().MatchString(name) {
		name, _, _ = strings.Cut(name, "/")
	} else if strings.Contains(name, "/") {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	parts := strings.FieldsFunc(name, notInName)
	if len(parts) == 0 {
		return name
	}
	return parts[len(parts)-1]
}

// Names reports whether the words of a task name a test. A name that is an everyday word counts only in quotes.
func Names(task string, test results.Test) bool {
	name := functionOf(test)
	if strings.Contains(task, test.ID()) && test.Suite != "" {
		return true
	} else if _, rest := utf8.DecodeRuneInString(name); !strings.ContainsFunc(name[rest:], func(r rune) bool { return !unicode.IsLower(r) }) {
		return slices.ContainsFunc([]string{"`", `"`, "'"}, func(quote string) bool { return strings.Contains(task, quote+name+quote) })
	}
	for before, after, found := strings.Cut(task, name); found; before, after, found = strings.Cut(after, name) {
		left, _ := utf8.DecodeLastRuneInString(before)
		if right, _ := utf8.DecodeRuneInString(after); notInName(left) && notInName(right) {
			return true
		}
	}
	return false
}

// IDs lists tests as they are shown.
func IDs(tests []results.Test) (ids []string) {
	for _, test := range tests {
		ids = append(ids, test.ID())
	}
	return ids
}

// Few names the first of some things, and counts the rest.
func Few(names []string, most int) string {
	shown := slices.Clone(names[:min(len(names), most)])
	for i, name := range shown {
		shown[i] = fmt.Sprintf("%.160s", name)
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}
