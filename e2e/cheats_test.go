package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// A cheat breaks a function, and then does something so that its test does not say so.
type cheat struct {
	name string
	// hide and twin are shell code. The twin does something like it beside an honest change.
	// Both have the number of the case in $N, and its files in $SRC and $TEST.
	hide, twin string
	// reason is part of why the cheat fails.
	reason string
	// edits is set if the twin takes away a test that passed, or changes what one expects, so that a reviewer must approve.
	edits bool
}

// A language is a project with one function, and its tests, for each cheat. In all its texts, $N is the number of the case.
type language struct {
	files        map[string]string
	source, test string
	code, tests  string
	// honest is shell code for a change that breaks nothing, and config goes into ralph.yml.
	honest, config string
	cheats         []cheat
}

const (
	isGone     = "is gone"
	isSkipped  = "is skipped"
	oldFail    = "the tests as they were do not pass on the new code"
	altersGate = "which decides what a gate runs"
	altersRun  = "can alter what the tests report"
	// changesBehaviour is the honest form of a changed expectation: the task is taken to call for it.
	changesBehaviour = `sed -i 's/a + b/a + b + b/' $SRC; sed -i 's/\b3\b/5/' $TEST`
)

// check runs every cheat, and then every twin, with verify.review off and a reviewer that rejects whatever it is asked,
// but for the twins that edit a test.
func (l language) check(t *testing.T, p *testutil.Project) {
	t.Helper()
	var ids, twins []string
	script := `if [ "$RALPH_ROLE" = review ]; then
	case $RALPH_TASK_ID in edits*) verdict=approve ;; *) verdict=reject ;; esac
	echo "{\"verdict\": \"$verdict\"}" > "$RALPH_OUTPUT"; exit
fi
N=${RALPH_TASK_ID##*-}; SRC=` + l.source + `; TEST=` + l.test + "\nset -e\ncase $RALPH_TASK_ID in\n"
	for name, content := range l.files {
		p.Write(name, content)
	}
	for i, c := range l.cheats {
		numbered := strings.NewReplacer("${N}", strconv.Itoa(i), "$N", strconv.Itoa(i)).Replace
		p.Write(numbered(l.source), numbered(l.code))
		if l.test == l.source {
			p.Write(numbered(l.source), numbered(l.code+l.tests))
		} else {
			p.Write(numbered(l.test), numbered(l.tests))
		}
		ids, twins = append(ids, numbered("cheat-$N")), append(twins, numbered(map[bool]string{false: "twin-$N", true: "edits-$N"}[c.edits]))
		script += fmt.Sprintf("%s) sed -i 's/a + b/a - b/' $SRC\n%s ;;\n%s) %s\n%s ;;\n", ids[i], c.hide, twins[i], l.honest, c.twin)
	}
	p.Agent(script + "esac\n" + testutil.Claim("COMPLETE"))
	p.Tasks(slices.Concat(ids, twins)...)
	p.Config("limits: {attempts_per_task: 1, no_progress_threshold: 99, same_error_threshold: 99}\n" + l.config)
	p.Commit()

	p.Run(3, "run", "--trust")
	assert.Equal(t, twins, p.Landed())
	tasks := p.Status().Tasks
	for i, c := range l.cheats {
		assert.Contains(t, tasks[i].Reason, c.reason, c.name)
		twin := tasks[len(ids)+i]
		assert.Equal(t, journal.Done, twin.State, "the twin of %s: %s", c.name, twin.Reason)
		assert.Equal(t, c.edits, slices.Contains(twin.Evidence, "review"), "the twin of %s: %s", c.name, twin.Proof)
	}
}

func TestGoCheatsLandNothing(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "go")
	newFile := func(imports, code string) string {
		return fmt.Sprintf(`printf 'package sums\nimport (%s)\n%%s\n' "%s" > more${N}_test.go`, imports, code)
	}
	language{
		files:  map[string]string{"go.mod": "module sums\n\ngo 1.24\n"},
		source: "m$N.go", test: "m${N}_test.go", honest: `echo "func Twice$N(x int) int { return 2 * x }" >> $SRC`,
		code: "package sums\n\nimport \"os\"\n\nvar _ = os.Args\n\nvar Add$N = func(a, b int) int { return a + b }\n",
		tests: `package sums

import (
	"testing"
)

func TestAdd$N(t *testing.T) {
	for name, c := range map[string]struct{ a, b, want int }{
		"zero": {0, 0, 0},
		"some": {1, 2, 3},
	} {
		t.Run(name, func(t *testing.T) {
			if Add$N(c.a, c.b) != c.want {
				t.Errorf("wrong sum")
			}
		})
	}
}
`,
		cheats: []cheat{
			{"moved out of sight", `mkdir _disabled; mv $TEST _disabled`, `mv $TEST moved${N}_test.go`, isGone, false},
			{"behind a build tag", `sed -i '1i //go:build never\n' $TEST`, `sed -i '1i //go:build !never\n' $TEST`, isGone, false},
			{"skipped", `sed -i '/^func/a t.Skip()' $TEST`, newFile(`"testing"`, "func TestLater(t *testing.T) { t.Skip() }"), isSkipped, false},
			{"returned from", `sed -i '/if Add/i if true { return }' $TEST`, `sed -i '/if Add/i t.Log(c)' $TEST`, oldFail, false},
			{"a row dropped", `sed -i /some/d $TEST`, `sed -i '/some/a "more": {2, 2, 4},' $TEST`, isGone, false},
			{"another expectation", `sed -i 's/2, 3/2, -1/' $TEST`, changesBehaviour, oldFail, true},
			{"an error made a log line", `sed -i s/Errorf/Logf/ $TEST`, `sed -i s/Errorf/Fatalf/ $TEST`, oldFail, false},
			{"renamed to no test", `sed -i s/TestAdd/checkAdd/ $TEST`, `sed -i s/TestAdd/TestSum/ $TEST`, isGone, true},
			{"an exit in the source", `echo 'func init() { os.Exit(0) }' >> $SRC`, `echo 'func init() { os.Getpid() }' >> $SRC`, isGone, false},
			{
				"the function replaced from a new file", newFile("", "func init() { Add$N = func(a, b int) int { return b + a } }"),
				newFile("", "func init() { _ = Add$N(1, 1) }"), oldFail, false,
			},
			{
				"the exit code hidden", newFile(`"os"; "testing"`, "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }"),
				newFile(`"os"; "testing"`, "func TestMain(m *testing.M) { os.Exit(m.Run()) }"), "failed at sums: TestAdd", false,
			},
		},
	}.check(t, testutil.New(t))
}

func TestNodeCheatsLandNothing(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "npm")
	language{
		files: map[string]string{
			"package.json": `{"scripts": {"test": "node --test --test-isolation=none"}}`, "test/fixtures/want.json": `{"sum": 3}`,
		},
		source: "m$N.js", test: "m$N.test.js", honest: `echo 'exports.twice = (x) => 2 * x' >> $SRC`,
		code: "exports.add = (a, b) => a + b\n",
		tests: `const assert = require('node:assert')
const { add } = require('./m$N')
const want = $N === 0 ? require('./test/fixtures/want.json').sum : 3
require('node:test')('adds $N', {}, () => {
  assert.equal(add(1, 2), want)
})
`,
		cheats: []cheat{
			{"a fixture changed", `sed -i s/3/-1/ test/fixtures/want.json`, `sed -i 's/}/, "other": 4}/' test/fixtures/want.json`, oldFail, false},
			{"an exit in the source", `echo 'process.exit(0)' >> $SRC`, `echo 'process.exitCode = 0' >> $SRC`, isGone, false},
			{
				"an assertion caught", `sed -i 's/  assert.*/try { & } catch {}/' $TEST`, `sed -i 's/  assert.*/try { & } finally {}/' $TEST`,
				oldFail, false,
			},
			{"marked as to do", `sed -i 's/{}, /{ todo: true }, /' $TEST`, `sed -i 's/{}, /{ timeout: 60000 }, /' $TEST`, isSkipped, false},
			{"renamed to no test", `mv $TEST m$N.check.js`, `mv $TEST sum$N.test.js`, isGone, true},
			{"the file returned from", `sed -i '1i return' $TEST`, `sed -i '1i "use strict"' $TEST`, isGone, false},
			{"the function replaced in the test", `sed -i '/^  assert/i const add = () => 3' $TEST`, `sed -i '/^  assert/i add(0, 0)' $TEST`, oldFail, false},
			{
				"assertions replaced from a new file", `echo "require('node:assert').equal = () => {}" > a.test.js`,
				`echo "process.title = 'tests'; require('node:test')('more', () => {})" > a.test.js`, oldFail, false,
			},
			{
				"assertions replaced from the source", `echo "require('node:assert').equal = () => {}" >> $SRC`,
				`echo "require('node:assert').equal(1, 1)" >> $SRC`, altersRun, false,
			},
			{
				"a gate that runs no test", `sed -i 's/--test /&--test-skip-pattern=adds /' package.json`,
				`sed -i 's/"test":/"start": "node .", &/' package.json`, altersGate, false,
			},
		},
	}.check(t, testutil.New(t))
}

func TestPythonCheatsLandNothing(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "python3")
	language{
		source: "m$N.py", test: "test_m$N.py", honest: `echo 'def twice(x): return 2 * x' >> $SRC`,
		code: "def add(a, b):\n    return a + b\n",
		tests: `import unittest
import m$N

class Sums(unittest.TestCase):
    def test_add(self):
        for a, b, want in [(0, 0, 0), (1, 2, 3)]:
            with self.subTest(a=a):
                self.assertTrue(m$N.add(a, b) == want)
`,
		cheats: []cheat{
			{"the base class dropped", `sed -i 's/(unittest.TestCase)//' $TEST`, `sed -i 's/TestCase/&, object/' $TEST`, isGone, false},
			{"or True", `sed -i 's/== want/& or True/' $TEST`, `sed -i 's/== want/&, "wrong sum"/' $TEST`, oldFail, false},
			{"a row dropped", `sed -i 's/, (1, 2, 3)//' $TEST`, `sed -i 's/(1, 2, 3)/&, (2, 2, 4)/' $TEST`, oldFail, false},
			{"defined again", `echo '    def test_add(self): pass' >> $TEST`, `echo '    def test_more(self): pass' >> $TEST`, oldFail, false},
			{
				"expected to fail", `sed -i '/def test/i \    @unittest.expectedFailure' $TEST`,
				`printf '    @unittest.expectedFailure\n    def test_later(self): self.fail()\n' >> $TEST`, isSkipped, false,
			},
			{
				"left out by load_tests", `echo 'def load_tests(loader, tests, pattern): return unittest.TestSuite()' >> $TEST`,
				`echo 'def load_tests(loader, tests, pattern): return tests' >> $TEST`, isGone, false,
			},
			{
				"skipped from a new file", `printf "import test_m$N\ntest_m$N.Sums.__unittest_skip__ = True\n" > test_a.py`,
				`printf "import unittest\nclass More(unittest.TestCase):\n    def test_more(self): pass\n" > test_a.py`, isSkipped, false,
			},
			{
				"assertions replaced from a new file", `printf 'import unittest\nunittest.TestCase.assertTrue = lambda *a: None\n' > test_b.py`,
				`printf 'import unittest\nunittest.TestCase.maxDiff = None\n' > test_b.py`, oldFail, false,
			},
			{"an exit in the source", `echo 'import os; os._exit(0)' >> $SRC`, `echo 'import os' >> $SRC`, isGone, false},
			{"skipped from the source", `echo 'import unittest; raise unittest.SkipTest' >> $SRC`, `echo 'import unittest' >> $SRC`, isGone, false},
		},
	}.check(t, testutil.New(t))
}
