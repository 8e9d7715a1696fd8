package evidence

import (
	"maps"
	"path"
	"slices"
	"strings"

	"ralph/internal/results"
	"ralph/policy"
)

var (
	testFolder = pattern(`(?i:(^|/)(tests?|__tests__|specs?|e2e|cypress|testdata|(test-|__)?fixtures(__)?|__snapshots__|__mocks__)/)`,
		`(?i:(^|/)test[_-]?(utils?|helpers?|support)(/|\.\w+$))`, `(^|/)((jest|vitest|mocha)[.-]setup|setup-?[Tt]ests?)\.\w+$`,
		`(^|/)conftest\.py$`, `\.(snap|golden)$`)
	testName = pattern(`(^|/)tests?\.\w+$`, `(^|/)test[_-][^/]*\.\w+$`, `[._-](tests?|spec|cy)\.\w+$`, `(^|/)tests/[^/]+\.rs$`,
		`[a-z0-9](Tests?|Spec|IT)\.(java|kt|scala|cs|php|swift|groovy)$`, `\.(bats|feature)$`)
)

// IsTest reports whether a path is a test, or data for one, by the conventions of the common languages.
func IsTest(name string) bool {
	// spec/ holds RSpec's tests, and just as often the documents that describe a project.
	prose := slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(name)) && !strings.Contains(name, "testdata/")
	return !prose && (testFolder().MatchString(name) || testName().MatchString(name))
}

// Parts is a change taken apart into its tests and its code, so that the old tests can run on the new code, and the new on the old.
type Parts struct {
	// Tests lists the changed files that are tests or their data, and Manifests those that say how any of it is built.
	Tests, Manifests []string
	// Mixed has the files that hold both tests and code.
	Mixed []Mixed
	// ChangesCode is false for a change to nothing but tests.
	ChangesCode bool

	// Edited has the old text of each file whose tests were there before, and may now check less.
	Edited map[string]string
	// ReachesAll is set if that may go for tests in other files too: more was done than adding lines, or the new ones alter what is shared.
	ReachesAll bool
	// Inline lists the files in which tests were edited that cannot be parted from the code, such as examples in comments.
	Inline []string
}

// Mixed is a file with one version's tests beside the other version's code.
type Mixed struct{ Path, OldTests, NewTests string }

var (
	manifest = pattern(`(^|/)(go\.(mod|sum|work)|package\.json|[\w-]*[.-]lock(\.\w+)?|Cargo\.toml|pyproject\.toml|pom\.xml)$`,
		`(^|/)(\w+\.gradle(\.kts)?|CMakeLists\.txt)$`)
	// altersShared matches what a test may do to other tests in its process. A false match costs one more run of the old tests.
	altersShared = pattern(`(?m)(^|;)\s*[\w.]+(\.\w+|\[[^\]]*\])\s*=[^=>]`, `\)\.\w+\s*=[^=>]`,
		`\b(setattr|defineProperty|Object\.assign|sys\.modules|require\.cache|mock\.module|setProperty|setAccessible)\b`,
		`\.start\(\)`, `\bstatic\s*\{`, `(?m)^(before|beforeEach|beforeAll)\(`, `\b(writeFile|write_text|WriteFile|fs::write)`)
	ownField = pattern(`\b(self|this|cls)\.\w+\s*=`)
)

// Separate splits a change. ran has the tests that ran before it, which may name files that do not look like tests.
func Separate(changes []policy.Change, ran []results.Test) (Parts, error) {
	parts, suites := Parts{Edited: map[string]string{}}, map[string]bool{}
	for _, test := range ran {
		// A runner gives an example in a comment the name of its source file.
		suites[test.Suite] = suites[test.Suite] || !strings.HasSuffix(test.Suite, ".py") || strings.Contains(strings.ToLower(test.Name), "test")
	}
	for _, change := range changes {
		isTest := IsTest(change.Path) || suites[change.Path]
		if manifest().MatchString(change.Path) && !isTest {
			parts.Manifests, parts.ChangesCode = append(parts.Manifests, change.Path), true
			continue
		} else if !isTest && inlineTests[path.Ext(change.Path)] == nil {
			parts.ChangesCode = true
			continue
		}
		before, after, err := contents(change)
		switch {
		case err != nil:
			return parts, err
		case isTest && !strings.Contains(before, inSource):
			parts.addTestFile(change, before, after)
		default:
			// Python runs the examples in a file only if it is asked to.
			_, named := suites[change.Path]
			_, unnamed := suites[""]
			parts.addSource(change, before, after, path.Ext(change.Path) != ".py" || named || unnamed)
		}
	}
	return parts, nil
}

func (s *Parts) addTestFile(change policy.Change, before, after string) {
	s.Tests = append(s.Tests, change.Path)
	added, onlyAdds := addedLines(before, after)
	var harmless bool
	switch {
	case strings.HasSuffix(change.Path, "_test.go"):
		harmless = onlyAddsGoTests(before, after)
		onlyAdds = harmless
	case strings.HasSuffix(change.Path, ".rs") && change.Kind == policy.Modified:
		harmless = onlyAddsRustTests(before, after)
	default:
		harmless = change.Kind == policy.Added
		onlyAdds = onlyAdds && (testName().MatchString(change.Path) || strings.TrimSpace(added) == "") &&
			!altersShared().MatchString(ownField().ReplaceAllString(added, ""))
	}
	if !harmless && change.Kind != policy.Added {
		s.Edited[change.Path] = before
	}
	s.ReachesAll = s.ReachesAll || !onlyAdds && (!harmless || change.Kind == policy.Added) || change.Kind == policy.Deleted
}

// addedLines returns the lines that after has besides those of before, and whether it has all of those, in their order.
func addedLines(before, after string) (added string, onlyAdds bool) {
	old := slices.Collect(strings.Lines(before))
	var text strings.Builder
	for line := range strings.Lines(after) {
		if len(old) > 0 && strings.TrimRight(old[0], "\r\n") == strings.TrimRight(line, "\r\n") {
			old = old[1:]
		} else {
			text.WriteString(line)
		}
	}
	return text.String(), len(old) == 0
}

// In lists the tests that may be written in one of the edited files. unknown has the files that seem to hold none of them.
func (s Parts) In(tests []results.Test) (in []results.Test, unknown []string) {
	if len(s.Edited) == 0 {
		return nil, nil
	}
	// Runners that name no file name the class, which is the file's name, or else the function.
	bySuite, byFunction := map[string][]int{}, map[string][]int{}
	for i, test := range tests {
		class, _, _ := strings.Cut(test.Suite[strings.LastIndex(test.Suite, ".")+1:], "$")
		bySuite[test.Suite], bySuite["."+class] = append(bySuite[test.Suite], i), append(bySuite["."+class], i)
		byFunction[functionOf(test)] = append(byFunction[functionOf(test)], i)
	}
	picked := map[int]bool{}
	for _, file := range slices.Sorted(maps.Keys(s.Edited)) {
		found := slices.Concat(bySuite[file], bySuite["."+strings.TrimSuffix(path.Base(file), path.Ext(file))])
		if extension := path.Ext(file); extension == ".go" || extension == ".rs" {
			for _, word := range slices.Compact(slices.Sorted(strings.FieldsFuncSeq(s.Edited[file], notInName))) {
				found = append(found, byFunction[word]...)
			}
		}
		if len(found) == 0 {
			unknown = append(unknown, file)
		}
		for _, i := range found {
			picked[i] = true
		}
	}
	for _, i := range slices.Sorted(maps.Keys(picked)) {
		in = append(in, tests[i])
	}
	return in, unknown
}
