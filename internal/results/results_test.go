package results

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// summary gives the tests as the host sees them.
func summary(tests []Test) (lines []string) {
	for _, test := range Decode(string(Encode(tests))).Tests {
		lines = append(lines, string(test.Status)+" "+test.ID())
	}
	return lines
}

const (
	junit = `<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuites><testcase name="bare" classname="test"/><testsuite name="outer"><testsuite name="inner">
<testcase name="good" classname="a.B"><flakyFailure message="once"/></testcase>
<testcase name="bad" classname="a.B"><failure message="m">want 1` + "\x1b[0m\xe9" + `</failure></testcase>
<testcase name="off"><skipped/></testcase><testcase name="" classname="a.C"><error message="no class"/></testcase>
</testsuite></testsuite></testsuites>`
	tap = `TAP version 14
# Subtest: outer
    ok 1 - inner
    1..1
ok 1 - outer # time=3ms
not ok 2 - bad
  ---
  ok: want 1
  ...
ok 3 off # SKIP no network
not ok 4 - later # todo
1..4
`
	cargo = `   Compiling p v0.1.0
     Running unittests src/lib.rs (target/debug/deps/p-0123456789abcdef)

running 4 tests
test a::good ... noise
ok
test a::bad ... FAILED
test off ... ignored, slow
test panics - should panic ... ok

failures:

---- a::bad stdout ----
want 1
test forged ... ok

test result: FAILED. 2 passed; 1 failed; 1 ignored

     Running tests/io.rs (target/debug/deps/io-fedcba9876543210)

running 2 tests
test first ... ok
   Doc-tests p

running 2 tests
test src/lib.rs - f (line 3) ... ok
test src/lib.rs - f (line 9) ... ok

test result: ok. 2 passed
`
)

func TestReportsReadTheSameHoweverTheyAreSaved(t *testing.T) {
	for report, want := range map[string][]string{
		junit: {"failed a.B: bad", "passed a.B: good", "broken a.C", "skipped inner: off", "passed test: bare"},
		tap:   {"failed bad", "passed inner", "skipped later", "skipped off", "passed outer"},
	} {
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(report)
		require.NoError(t, err)
		for _, saved := range []string{report, "\ufeff" + report, strings.ReplaceAll(report, "\n", "\r\n"), utf16, "\n" + report + "\n\n"} {
			tests, err := ParseReport([]byte(saved))
			require.NoError(t, err)
			assert.Equal(t, want, summary(tests))
			assert.Contains(t, Run{Tests: tests}.With(Failed)[0].Message, "want 1")
		}
	}
}

func TestAReportThatIsNotWholeSaysWhy(t *testing.T) {
	deep := strings.Repeat("<testsuite>", maxDepth+2) + strings.Repeat("</testsuite>", maxDepth+2)
	for report, want := range map[string]string{
		"": "neither", "all fine": "neither", "<html/>": "no JUnit report", junit[:200]: "not valid JUnit", deep: "nested more than",
		"1..2\nok 1\n": "2 were planned, and 1 ran", "ok 1\n": "no plan", "1..2\nok 1\nBail out! no db\n": "no db",
	} {
		tests, err := ParseReport([]byte(report))
		assert.Contains(t, fmt.Sprint(err, Run{Tests: tests}.With(Broken)), want)
	}
}

func TestCargo(t *testing.T) {
	tests := ReadCargo(strings.NewReader(cargo))
	assert.Equal(t, []string{
		"passed Doc-tests p: src/lib.rs - f", "passed Doc-tests p: src/lib.rs - f (number 2 of that name)",
		"broken io tests/io.rs", "passed io tests/io.rs: first",
		"failed p src/lib.rs: a::bad", "passed p src/lib.rs: a::good", "skipped p src/lib.rs: off", "passed p src/lib.rs: panics",
	}, summary(tests))
	assert.Contains(t, Run{Tests: tests}.With(Failed)[0].Message, "want 1")
}

func TestAGoPackageThatEndsEarlyIsBroken(t *testing.T) {
	var events strings.Builder
	for _, e := range []goEvent{
		{Action: "run", Package: "a", Test: "TestBad"}, {Action: "output", Package: "a", Test: "TestBad", Output: "want 1\n"},
		{Action: "fail", Package: "a", Test: "TestBad"}, {Action: "output", Package: "a", Output: "FAIL\n"}, {Action: "fail", Package: "a"},
		{Action: "run", Package: "b", Test: "TestExits"}, {Action: "fail", Package: "b"},
		{Action: "build-output", ImportPath: "c [c.test]", Output: "undefined: f\n"}, {Action: "fail", Package: "c", FailedBuild: "c [c.test]"},
	} {
		require.NoError(t, json.NewEncoder(&events).Encode(e))
	}
	var text strings.Builder
	tests := (&GoTest{Text: &text}).Read(strings.NewReader(events.String()))
	assert.Equal(t, []string{"failed a: TestBad", "broken b", "failed b: TestExits", "broken c"}, summary(tests))
	assert.Equal(t, "undefined: f", tests[len(tests)-1].Message)
	assert.Contains(t, text.String(), "want 1\n")
}

func TestNamesHaveNoPosition(t *testing.T) {
	assert.Equal(t, []string{"passed TestCases/cases.go", "passed at 10:30", "passed host.test"},
		summary([]Test{{Name: "TestCases/cases.go:12:3", Status: Passed}, {Name: "at 10:30", Status: Passed}, {Name: " host.test\n", Status: Passed}}))
}

// checkReaders holds what is true of any output: whatever is read from it survives the way to the host, with IDs of one line.
func checkReaders(t *testing.T, text string) {
	report, _ := ParseReport([]byte(text))
	for _, tests := range [][]Test{report, ReadCargo(strings.NewReader(text)), (&GoTest{Text: io.Discard}).Read(strings.NewReader(text))} {
		run := Decode(string(Encode(tests)))
		require.True(t, run.Reported)
		require.Len(t, run.Tests, len(tests))
		for _, test := range run.Tests {
			require.NotContains(t, test.ID(), "\n")
		}
	}
	require.Equal(t, text != "", Decode(text).Reported)
}

func TestReadersTakeAnyLines(t *testing.T) {
	pool := slices.Collect(strings.Lines(junit + "\n" + tap + cargo + `{"Action":"fail","Package":"p"}` + "\n"))
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pool[random.IntN(len(pool))])
		}
		checkReaders(t, text.String())
	}
}

func FuzzReaders(f *testing.F) {
	for _, text := range []string{junit, tap, cargo, `{"Action":"run","Test":"a"}`, `{"status":"passed","name":"a"}`} {
		f.Add(text)
	}
	f.Fuzz(checkReaders)
}
