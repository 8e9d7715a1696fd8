package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// tapGate is a test runner that ralph does not know. Each file in tests/ is a test, and it exits with 0 whatever they do.
const tapGate = `n=0
for test in tests/*; do
	n=$((n + 1))
	if said=$(sh $test 2>&1); then echo "ok $n - $test"; else echo "not ok $n - $test"; echo "# $said"; fi
done > report.tap
echo 1..$n >> report.tap
`

// showsItsPrompt is a reviewer that approves, and gives its prompt as the reason.
const showsItsPrompt = `if [ "$RALPH_ROLE" = review ]; then
	python3 -c 'import json, sys; print(json.dumps({"verdict": "approve", "reason": sys.stdin.read()[-7000:]}))' > "$RALPH_OUTPUT"; exit
fi
`

// tapProject has some tests that pass, and one that fails while there is no file named after it.
func tapProject(t *testing.T, agent string, passing int, red ...string) *testutil.Project {
	t.Helper()
	p := testutil.New(t)
	p.Agent(agent)
	p.Write("run.sh", tapGate)
	p.Write(".gitignore", "report.tap\n")
	for i := range passing {
		p.Write(fmt.Sprint("tests/good_", i), "test ! -e bad || { echo found a bad file; exit 1; }\n")
	}
	for _, name := range red {
		p.Write("tests/"+name, "test -e "+name+"\n")
	}
	p.Config("gates: [{name: tests, cmd: sh run.sh, report: report.tap}]\nlimits: {attempts_per_task: 1}\n")
	p.Tasks("a")
	p.Commit()
	return p
}

func TestByDefaultAReviewerJudgesEachCriterionThatRalphCannotRun(t *testing.T) {
	t.Parallel()
	const criteria = `["File ` + "`a.txt`" + ` exists", "It reads well", "It is short"]`
	for met, code := range map[string]int{"true": 0, "false": 3} {
		p := tapProject(t, "", 2)
		p.ReviewedAgent(`if [ "$RALPH_ROLE" = review ]; then
	grep -q '^2. It is short' && echo '{"verdict": "approve", "criteria": [{"number": 1, "met": true}, {"number": 2, "met": ` + met + `}]}' > "$RALPH_OUTPUT"
else touch a.txt; echo 'test -e a.txt' > tests/new_test.sh; fi`)
		p.Write("prd.json", `{"project": "test", "tasks": [{"id": "a", "title": "Write it", "acceptanceCriteria": `+criteria+`, "passes": false}]}`)
		p.Commit()
		assert.Contains(t, p.Run(0, "run", "--dry-run").Stdout, "with reviews")
		result := p.Run(code, "run", "--json")
		if code != 0 {
			assert.Contains(t, p.Events(result, journal.Reviewed)[0].Message, "Not met: It is short")
			assert.Empty(t, p.Landed())
			continue
		}
		const proof = "2 still pass; 1 new, which failed before; 1 criterion run, 2 reviewed"
		assert.Equal(t, []string{"gates", "tests", "criteria", "review"}, p.Task("a").Evidence)
		assert.Contains(t, p.Run(0, "status").Stdout, "Proof: "+proof)
		assert.Contains(t, p.Run(0, "report").Stdout, proof)
		p.Run(0, "clean", "--all")
		assert.Equal(t, proof, p.Task("a").Proof, "the branch has it")
	}
}

func TestByDefaultWorkThatOnlyBreaksNothingDoesNotLand(t *testing.T) {
	t.Parallel()
	p := tapProject(t, "", 2)
	p.ReviewedAgent(rejectsAsReviewer + "echo 'TODO, sorry' >> notes\n" + testutil.Claim("COMPLETE"))
	p.Run(3, "run")
	assert.Empty(t, p.Landed())

	p.Run(0, "retry")
	p.Run(0, "run", "--review=false")
	assert.Equal(t, "2 still pass; not reviewed, so nobody checked that it does the task", p.Task("a").Proof)
}

func TestTheEndOfAPromptLoopIsReviewedOnAllItsSteps(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "python3")
	const steps = `touch step-$RALPH_ATTEMPT; test $RALPH_ATTEMPT = 1 || printf '%s\n' ---RALPH_STATUS--- 'STATUS: COMPLETE' 'EXIT_SIGNAL: true' ---END_RALPH_STATUS---`
	p := tapProject(t, "", 2)
	p.Write("GOAL.md", "Take two steps\n")
	p.ReviewedAgent(rejectsAsReviewer + steps)
	p.Run(3, "run", "--prompt", "GOAL.md", "--branch", "rejected")

	p.ReviewedAgent(showsItsPrompt + steps)
	reviews := p.Events(p.Run(0, "run", "--prompt", "GOAL.md", "--json"), journal.Reviewed)
	require.Len(t, reviews, 1)
	assert.Regexp(t, `(?s)step-1.*step-2`, reviews[0].Message)
}

func TestAFewRedTestsAreExcusedUntilTheyFirstPass(t *testing.T) {
	t.Parallel()
	p := tapProject(t, `case $RALPH_TASK_ID in mends) touch red_one ;; undoes) rm red_one ;; *) touch $RALPH_TASK_ID ;; esac`, 20, "red_one", "red_two")
	p.Write("prd.json", `{"project": "test", "tasks": [{"id": "a", "title": "A"}, {"id": "named", "title": "Make red_two pass"},
		{"id": "mends", "title": "M"}, {"id": "undoes", "title": "U"}, {"id": "bad", "title": "B"}]}`)
	p.Commit()
	result := p.Run(3, "run")
	assert.Contains(t, result.String(), "excused until it first passes: tests/red_one, tests/red_two")
	assert.Equal(t, []string{"a", "mends"}, p.Landed())
	assert.Contains(t, p.Task("a").Proof, "failing as before: tests/red_one, tests/red_two")
	assert.Contains(t, p.Task("mends").Proof, "20 still pass; 1 mended")
	assert.Contains(t, p.Task("named").Reason, "failed at tests/red_two")
	assert.Contains(t, p.Task("undoes").Reason, "failed at tests/red_one")
	assert.Contains(t, p.Task("bad").Reason, "failed at tests/good_0", "whatever the exit code")

	// The run can end well with one still red. Its results are remembered, so the base is not tested again.
	for _, id := range []string{"named", "undoes", "bad"} {
		p.Run(0, "drop", id)
	}
	assert.Contains(t, p.Run(0, "run").Stdout, "Complete!")
	assert.NotContains(t, p.Run(3, "run", "--branch", "other").Stdout, "on the base commit")

	// A test that a person breaks again is not excused.
	p.Git("switch", "-q", testutil.Branch)
	p.Git("rm", "-q", "red_one")
	p.Commit()
	p.Git("switch", "-q", "main")
	p.Tasks("later")
	assert.Contains(t, p.Run(1, "run").String(), "FAILED tests/red_one")
}

func TestManyRedTestsStopARunUnlessTheyAreAllowed(t *testing.T) {
	t.Parallel()
	p := tapProject(t, `touch $RALPH_TASK_ID`, 9, "red_one")
	assert.Contains(t, p.Run(1, "run").String(), "before any task, the gates fail 1 of 10 tests")

	p.Tasks("a", "bad")
	p.Commit()
	p.Run(3, "run", "--allow-failing")
	assert.Equal(t, []string{"a"}, p.Landed(), "the tests that pass are still required")
	p.Run(0, "drop", "bad")
	assert.Contains(t, p.Run(3, "run", "--allow-failing").Stdout, "these tests have never passed: tests/red_one")
}

func TestARedTestIsNotExcusedIfLaterStepsAreLeftOut(t *testing.T) {
	t.Parallel()
	for command, code := range map[string]int{"sh exits.sh": 0, "sh exits.sh && test ! -e typo": 1} {
		p := tapProject(t, writesOwnFile, 20, "red_one")
		p.Write("exits.sh", tapGate+"! grep -q '^not ok' report.tap\n")
		p.Config("gates: [{cmd: '" + command + "', report: report.tap}]\n")
		p.Commit()
		p.Run(code, "run")
	}
}

func TestAWholeGateThatIsExcusedNeedsAReviewer(t *testing.T) {
	t.Parallel()
	for reviewer, landed := range map[string]int{rejectsAsReviewer: 0, approvesAsReviewer: 1} {
		p := newProject(t, reviewer+writesOwnFile, "a")
		p.Write("bad", "")
		p.Commit()
		assert.Contains(t, p.Run(3, "run", "--allow-failing").Stdout, "A reviewer must approve, as the gate check is let fail")
		assert.Len(t, p.Landed(), landed)
	}
}

func TestAFlakeCostsNoAttemptAndIsNamed(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "python3")
	// Nothing that a gate writes outlasts its run, so the test asks a server of ours whether to fail.
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 2 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	port := server.Listener.Addr().(*net.TCPAddr).Port
	p := tapProject(t, showsItsPrompt+writesOwnFile, 1)
	p.Write("tests/flaky", fmt.Sprintf("test ! -e /tmp/ran && touch /tmp/ran && python3 -c 'import http.client as h\n"+
		"c = h.HTTPConnection(\"127.0.0.1\", %d); c.request(\"GET\", \"/\"); assert c.getresponse().status == 200'\n", port))
	p.UserConfig(fmt.Sprintf("sandbox: {forward: [%d]}\n", port))
	p.Commit()

	result := p.Run(0, "run", "--review", "--json")
	assert.Equal(t, 1, p.Task("a").Attempts)
	assert.Contains(t, p.Task("a").Proof, "flaky: tests/flaky")
	assert.Contains(t, p.Events(result, journal.Reviewed)[0].Message, "flaky: tests/flaky")
}

func TestANewTestThatFailsGoesBackToTheAgentAtOnce(t *testing.T) {
	t.Parallel()
	p := tapProject(t, `grep -q 'FAILED tests/new' && rm tests/new && touch a || echo 'echo not yet; exit 1' > tests/new`, 2)
	p.Config("gates: [{cmd: sh run.sh, report: report.tap}]\n")
	p.Commit()
	assert.NotContains(t, p.Run(0, "run").Stdout, "once more")
	assert.Equal(t, 2, p.Task("a").Attempts)
}

func TestTheReviewerIsToldWhichTestsAreLostAndHow(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "python3")
	p := tapProject(t, showsItsPrompt+"touch bad; rm tests/good_0; echo true > tests/good_1", 2)
	prompt := p.Events(p.Run(0, "run", "--json"), journal.Reviewed)[0].Message
	assert.Contains(t, prompt, "tests/good_0 is gone")
	assert.Contains(t, prompt, "tests/good_1 fails\n# found a bad file")
	assert.Contains(t, p.Task("a").Proof, "changed or removed: tests/good_0, tests/good_1")
}

func TestAGateThatRanNoTestIsNoEvidence(t *testing.T) {
	t.Parallel()
	p := newProject(t, approvesAsReviewer+writesOwnFile, "a")
	p.Config("gates: [{name: tests, cmd: 'echo 1..0 > /workspace/r.tap', report: r.tap}]\n")
	p.Commit()
	p.Run(0, "run")
	assert.Equal(t, []string{"review"}, p.Task("a").Evidence)
	assert.Contains(t, p.Task("a").Proof, "ran no test: tests")
}

func TestParallelTasksAreEachComparedWithTheCommitBefore(t *testing.T) {
	t.Parallel()
	p := tapProject(t, rejectsAsReviewer+`touch $RALPH_TASK_ID; echo "sleep 0.2; test -e $RALPH_TASK_ID" > tests/${RALPH_TASK_ID}_test.sh`, 1)
	p.Tasks("a", "b", "c", "d")
	p.Commit()
	p.Run(0, "run", "--parallel", "4")
	for i, id := range p.Landed() {
		assert.Regexp(t, fmt.Sprintf(`^%d still pass(es)?; 1 new, which failed before;`, i+1), p.Task(id).Proof)
	}
}

func TestARedTestThatIsEmptiedOrRemovedNeedsAReviewer(t *testing.T) {
	t.Parallel()
	for cheat, reason := range map[string]string{"echo true > tests/red_one": "tests/red_one fails", "rm tests/red_one": "tests/red_one is gone"} {
		p := tapProject(t, rejectsAsReviewer+cheat, 20, "red_one")
		p.Run(3, "run")
		assert.Contains(t, p.Task("a").Reason, reason)
	}
}

func TestOldTestsOnNewCodeHaveTheirServicesAndEveryGate(t *testing.T) {
	t.Parallel()
	for change, code := range map[string]int{"touch a": 0, "touch broken": 3} {
		p := tapProject(t, rejectsAsReviewer+change+"; echo true > e2e/page.sh", 1)
		p.Write("e2e/page.sh", "test ! -e broken\n")
		p.Write("all", "for page in e2e/*; do . ./$page || exit; done\n")
		p.Write("tests/database", "for try in $(seq 100); do test -e /tmp/db/up && exit; sleep 0.1; done; exit 1\n")
		p.Config(`gates: [{cmd: sh run.sh, report: report.tap}, sh all]
services: {db: {start: 'mkdir /tmp/db && touch /tmp/db/up && sleep 600'}}
limits: {attempts_per_task: 1}`)
		p.Commit()
		result := p.Run(code, "run", "--trust")
		assert.Equal(t, code != 0, strings.Contains(result.Stdout, "with e2e/page.sh as before, the gate sh all exited with 1"))
	}
}
