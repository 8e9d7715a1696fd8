package e2e

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// A testRunner is a project in which one function is tested by some runner. In its texts, $TESTS is where the tests go.
type testRunner struct {
	files  map[string]string
	config string
	// source has "a + b" in it. tests is the file of the old tests, and more the file of a new one.
	source, tests, more string
	// file is such a file. In test, NAME is to check that the function makes WANT of $A and 2.
	file, test string
}

// check has one task break the function, and then another change it for a negative number, with a test. One old test always fails.
func (r testRunner) check(t *testing.T) {
	t.Helper()
	test := func(name string, a, want int) string {
		return strings.NewReplacer("NAME", name, "WANT", strconv.Itoa(want), "$A", strconv.Itoa(a)).Replace(r.test) + "\n"
	}
	file := func(name, tests string) string {
		return strings.NewReplacer("$TESTS", tests, "CLASS", strings.TrimSuffix(filepath.Base(name), ".java")).Replace(r.file)
	}
	old := test("always_red", 0, 99)
	for i := range 10 {
		old += test(fmt.Sprint("old_", i), i, i+2)
	}
	p := testutil.New(t)
	for name, content := range r.files {
		p.Write(name, content)
	}
	p.Write(r.tests, file(r.tests, old))
	p.Write("new-test", file(r.more, test("clamps", -5, 2)))
	p.Agent(fmt.Sprintf(`case $RALPH_TASK_ID in
	breaks) sed -i 's/a + b/& + ((a + 7) >> 4)/' %[1]s ;;
	adds) sed -i 's/a + b/& - 5 * (a >> 4)/' %[1]s; cp new-test %[2]s ;;
esac`, r.source, r.more))
	p.Tasks("breaks", "adds")
	p.Config("limits: {attempts_per_task: 1}\n" + r.config)
	p.Commit()

	result := p.Run(3, "run", "--trust", "--json")
	assert.Regexp(t, `each is excused until it first passes: .*always_red`, result.Stdout)
	rejection := p.Events(result, journal.IterationFinished)[0]
	assert.Regexp(t, `failed at [^,]*old_9\S*$`, rejection.Message)
	assert.Regexp(t, `^FAILED .*old_9.*\n(?s:.*)\b1[12]\b`, rejection.Output)
	done := p.Task("adds")
	assert.Equal(t, []string{"gates", "tests"}, done.Evidence, done.Reason)
	assert.Regexp(t, `^10 still pass; 1 new, which failed before; failing as before: [^;]*always_red`, done.Proof)
}

// nodeRunner is a project whose tests run behind `npm test`, between two other steps.
func nodeRunner(command, header string) testRunner {
	return testRunner{
		files: map[string]string{
			"package.json": fmt.Sprintf(`{"scripts": {"test": "node -c sums.js && %s && node -c sums.js"}}`, command),
			"sums.js":      "exports.add = (a, b) => a + b\n",
		},
		source: "sums.js", tests: "test/old.test.js", more: "test/new.test.js",
		file: header + "\nconst { add } = require('../sums')\ndescribe('sums', () => {\n$TESTS})\n",
		test: "it('NAME', () => require('assert').strictEqual(add($A, 2), WANT))",
	}
}

func pythonRunner(command string) testRunner {
	return testRunner{
		files:  map[string]string{"Makefile": "test:\n\t" + command + "\n\ttrue\n", "sums.py": "def add(a, b):\n    return a + b\n"},
		config: "gates: [make test]\nsetup: []\n", source: "sums.py", tests: "test_old.py", more: "test_new.py",
		file: "import unittest, sums\nclass Sums(unittest.TestCase):\n$TESTS",
		test: "    def test_NAME(self): self.assertEqual(sums.add($A, 2), WANT)",
	}
}

func TestEachTestsResultIsKnown(t *testing.T) {
	t.Parallel()
	for program, runner := range map[string]testRunner{
		"npm":     nodeRunner("node --test", "const { describe, it } = require('node:test')"),
		"python3": pythonRunner("python3 -m unittest --failfast"),
		"go": {
			files: map[string]string{
				"go.mod": "module sums\n\ngo 1.24\n", "Makefile": "test:\n\tgo test -failfast $$(go list ./...)\n\ttrue\n",
				"sums.go": "package sums\n\nfunc add(a, b int) int { return a + b }\n",
			},
			config: "gates: [make test]\n", source: "sums.go", tests: "old_test.go", more: "new_test.go",
			file: "package sums\n\nimport \"testing\"\n\n$TESTS",
			test: "func Test_NAME(t *testing.T) { if got := add($A, 2); got != WANT { t.Fatal(got) } }",
		},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			testutil.Need(t, program)
			runner.check(t)
		})
	}
}
