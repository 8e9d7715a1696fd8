package evidence

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"ralph/policy"
)

// pattern compiles when it is first used, which spares every start of ralph.
func pattern(alternatives ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(strings.Join(alternatives, "|")) })
}

var testPath = pattern(
	`(?i:(^|/)(tests?|__tests__|specs?|e2e|cypress|testdata|__snapshots__|__mocks__|__fixtures__)/)`,
	`(^|/)(tests?|conftest)\.\w+$`, `(^|/)test[_-][^/]*\.\w+$`, `[._-](tests?|spec|cy)\.\w+$`,
	`[a-z0-9](Tests?|Spec|IT)\.(java|kt|scala|cs|php|swift|groovy)$`, `\.(bats|feature)$`,
)

// IsTest reports whether a path is a test, or data for one, by the conventions of the common languages.
func IsTest(name string) bool {
	// spec/ holds RSpec's tests, and just as often the documents that describe a project.
	prose := slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(name)) && !strings.Contains(name, "testdata/")
	return !prose && testPath().MatchString(name)
}

var (
	declaration = pattern(
		`\bfunc\s+(?:\([^)]*\)\s*)?((?:Test|Fuzz|Example|test)\w*)`, `\bdef\s+(test\w*)`, `^\s*(?:function\s+)?(test_\w+)\s*\(\)\s*\{`,
		`(?:^|[\s;{(])(?:it|test|specify|@test|t\.Run)(?:\.\w+)*\s*\(?\s*("[^"]*"|'[^']*'|`+"`[^`]*`)",
		`(#\[(?:\w+::)?test\b|@Test\b|\[(?:Fact|Test|Theory)\b)`,
	)
	assertion = pattern(
		`\bassert`, `\bAssert\.`, `\bexpect\s*[({.]`, `\brequire\.[A-Z]`, `\b[tb]\.(Error|Fatal|Fail)`,
		`\bt\.(is|true|false|deepEqual|equal|throws)\b`,
		`\.should\b`, `\bpytest\.(raises|fail)`, `\bself\.fail`, `\bthrow\b`, `\braise\b`, `\bexit\s*\(?[1-9]`, `// (Unordered o|O)utput:`,
	)
	skip = pattern(
		`\.(Skip|Skipf|SkipNow)\(`, `^//\s*(go:build|\+build)\b`, `\bfunc TestMain\b`, `\bos\.Exit\(0\)`,
		`\.(skip|skipIf|runIf|only|todo|fixme|fails|failing)\b`, `\b(xit|xtest|xdescribe|fit|fdescribe)\s*\(`,
		`\b(skip|todo|only)\s*:\s*(true|["'])`,
		`\b(skipif|skipTest|SkipTest|skipUnless|xfail|importorskip|expectedFailure|collect_ignore|__test__)\b`, `^\s*@?skip\b`,
		`#\[(ignore|should_panic)\b`, `@(Disabled|Ignore)\b`, `\b(process|sys|os)\._?exit\(0?\)`, `^\s*exit( 0)?\s*$`,
		`^\s*return;?\s*$`, `\{\s*return\s*[;}]`, `\bif\s*\(?\s*(false|False|0)\s*[):{]`,
	)
	blockComment = pattern(`(?ms)^\s*/\*.*?\*/`, `(?s)""".*?"""`)
	lineComment  = pattern(`^\s*(//|--|#($|[^\[!]))`)
)

// testCounts is what some test code holds.
type testCounts struct {
	tests             map[string]int
	assertions, skips int
}

// add counts a file's code. Code that is commented out does not count.
func (t *testCounts) add(content func() ([]byte, error)) error {
	if content == nil {
		return nil
	}
	data, err := content()
	for line := range strings.SplitSeq(blockComment().ReplaceAllString(string(data), ""), "\n") {
		directive := strings.Contains(line, "go:build") || strings.Contains(line, "+build") || strings.Contains(line, "utput:")
		if lineComment().MatchString(line) && !directive {
			continue
		}
		for _, match := range declaration().FindAllStringSubmatch(line, -1) {
			t.tests[strings.Join(match[1:], "")]++
		}
		t.assertions += len(assertion().FindAllStringIndex(line, -1))
		t.skips += len(skip().FindAllStringIndex(line, -1))
	}
	return err
}

// TestsWeakened says how a change removes or skips tests, or returns "". Tests
// may move between files, and new files may skip their own.
func TestsWeakened(changes []policy.Change) (string, error) {
	// Rust keeps its unit tests in the source files.
	changes = slices.DeleteFunc(slices.Clone(changes), func(c policy.Change) bool { return !IsTest(c.Path) && path.Ext(c.Path) != ".rs" })
	if !slices.ContainsFunc(changes, func(c policy.Change) bool { return c.Kind != policy.Added }) {
		return disablesOtherTests(changes)
	}
	before, after := testCounts{tests: map[string]int{}}, testCounts{tests: map[string]int{}}
	moved := map[string]bool{}
	for _, change := range changes {
		skipsBefore, skipsAfter := before.skips, after.skips
		if err := errors.Join(before.add(change.Old), after.add(change.New)); err != nil {
			return "", err
		}
		if change.Kind == policy.Modified && IsTest(change.Path) && after.skips-skipsAfter > before.skips-skipsBefore {
			return "it may skip tests in " + change.Path, nil
		}
		moved[path.Base(change.Path)] = moved[path.Base(change.Path)] || change.Kind == policy.Added && !hidden(change.Path)
	}
	for _, change := range changes {
		if change.Kind == policy.Deleted && IsTest(change.Path) && !moved[path.Base(change.Path)] {
			return "it deletes " + change.Path, nil
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before.tests)) {
		if after.tests[name] < before.tests[name] {
			return "it removes the test " + name, nil
		}
	}
	if after.assertions < before.assertions {
		return "it removes assertions from the tests", nil
	}
	return disablesOtherTests(changes)
}

// hidden reports whether test runners pass over a path.
func hidden(name string) bool {
	return strings.Contains("/"+name, "/.") || strings.Contains("/"+name, "/testdata/") ||
		strings.Contains("/"+name, "/_") && !strings.Contains(name, "__tests__/")
}

var takeover = pattern(`\bfunc TestMain\b`, `\bos\.Exit\(0\)`, `\b(process|sys|os)\._?exit\(0?\)`, `\.only\(`)

// disablesOtherTests finds a new test file that can keep the other tests from running.
func disablesOtherTests(changes []policy.Change) (string, error) {
	for _, change := range changes {
		if change.Kind != policy.Added || change.New == nil || !IsTest(change.Path) {
			continue
		}
		if data, err := change.New(); err != nil {
			return "", err
		} else if takeover().Match(data) {
			return change.Path + " may keep other tests from running", nil
		}
	}
	return "", nil
}
