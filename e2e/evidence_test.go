package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

const approvesAsReviewer = `if [ "$RALPH_ROLE" = review ]; then echo '{"verdict": "approve", "reason": "fine"}' > "$RALPH_OUTPUT"; exit; fi` + "\n"

// oneTask writes a list whose one task, a, has those further fields.
func oneTask(p *testutil.Project, fields string) {
	p.Write("prd.json", `{"project": "test", "tasks": [{"id": "a", "title": "Task a", `+strings.ReplaceAll(fields, "´", "`")+`, "passes": false}]}`)
}

func rolesOf(p *testutil.Project, result testutil.Result) (roles []string) {
	for _, e := range p.Events(result, journal.AgentStarted) {
		roles = append(roles, e.Role)
	}
	return roles
}

func TestGateThatFailsOnTheBaseStopsTheRunBeforeAnyAgent(t *testing.T) {
	t.Parallel()
	p := newProject(t, approvesAsReviewer+keepsItsPrompt+`case $RALPH_TASK_ID$RALPH_ATTEMPT in b1|c2) rm bad ;; c1) touch bad ;; esac`, "a")
	p.Write("bad", "")
	p.Commit()
	result := p.Run(1, "run", "--json")
	assert.Empty(t, rolesOf(p, result))
	assert.Contains(t, result.Stderr, "--allow-failing")
	assert.Contains(t, result.Stderr, "found a bad file")

	// While the gate fails, tasks land but the run is not complete.
	for range 2 {
		assert.Contains(t, p.Run(3, "run", "--allow-failing").Stdout, "the gate check has never passed")
	}
	assert.Contains(t, p.Show("a.prompt"), "The gate check failed before this run began")
	assert.Equal(t, []string{"review"}, p.Task("a").Evidence)

	// From its first pass it blocks.
	p.Tasks("a", "b", "c")
	p.Run(0, "run", "--allow-failing")
	assert.Equal(t, []string{"gates"}, p.Task("b").Evidence)
	assert.Equal(t, 2, p.Task("c").Attempts)
}

func TestTreeThatPassedIsNotGatedAgainAtTheNextStart(t *testing.T) {
	t.Parallel()
	const baseline = "Running the gates on the base commit"
	p := newProject(t, writesOwnFile, "a", "b", "c")
	assert.Contains(t, p.Run(2, "run", "--max-iterations=1").Stdout, baseline)
	assert.NotContains(t, p.Run(2, "run", "--max-iterations=1").Stdout, baseline)
	p.Config("gates: [test -e b.txt]\n")
	assert.Contains(t, p.Run(0, "run").Stdout, baseline)
}

func TestCriteriaAreRunOrShownAsNotChecked(t *testing.T) {
	t.Parallel()
	p := newProject(t, `test "$RALPH_ATTEMPT" = 1 && echo wrong > out || { cat > prompt; echo 'a $(b) c' > out; }`)
	oneTask(p, `"acceptanceCriteria": ["File ´out´ contains ´$(b)´", "Run ´exit 3´ - exits with code 3", "It looks nice"]`)
	p.Commit()
	result := p.Run(0, "run")
	assert.Contains(t, p.Show("prompt"), "not accepted: the criterion \"File `out` contains `$(b)`\" exited with 1")
	assert.Equal(t, []string{"gates", "criteria"}, p.Task("a").Evidence)
	assert.Equal(t, []string{"It looks nice"}, p.Task("a").Unchecked)
	assert.Contains(t, p.Git("log", "-1", "--format=%B", testutil.Branch), "Ralph-Evidence: gates, criteria\nRalph-Not-Checked: 1 of 3 criteria")
	assert.Contains(t, result.Stdout, "[ralph] Evidence: gates, criteria for 1\n[ralph] Criteria not checked: 1.")
}

func TestTaskThatRightlyChangesNothing(t *testing.T) {
	t.Parallel()
	for criteria, evidence := range map[string]string{`"File ´prd.json´ exists"`: "criteria", `"The list exists"`: "review"} {
		p := newProject(t, approvesAsReviewer+testutil.Claim("COMPLETE"))
		oneTask(p, `"acceptanceCriteria": [`+criteria+`]`)
		p.Commit()
		p.Run(0, "run")
		assert.Equal(t, []string{"gates", evidence}, p.Task("a").Evidence)
	}
}

func TestReviewerSeesTheWorkAndItsRejectionGoesBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, keepsItsPrompt+`echo "a new line" > work`)
	oneTask(p, `"acceptanceCriteria": ["It looks nice"]`)
	p.Config(`gates: [echo what the gate said]
roles:
  review:
    command: |
      cat > /tmp/prompt; touch by-reviewer
      for part in "Task a" "+a new line" "what the gate said" "- It looks nice"; do grep -qF -e "$part" /tmp/prompt || exit; done
      test "$(cat work)" = "a new line" && git diff HEAD --name-only | grep -q work || exit
      if grep -q "use more colour" a.prompt; then verdict=approve; else verdict=reject; fi
      echo "{\"verdict\": \"$verdict\", \"reason\": \"use more colour\"}" > "$RALPH_OUTPUT"
`)
	p.Commit()
	result := p.Run(0, "run", "--review", "--json")
	assert.Equal(t, []string{"implement", "review", "implement", "review"}, rolesOf(p, result))
	assert.Equal(t, []string{"gates", "review"}, p.Task("a").Evidence)
	assert.Empty(t, p.Task("a").Unchecked)
	assert.NotContains(t, p.Files(), "by-reviewer")
}

func TestNoVerdictIsNoApproval(t *testing.T) {
	t.Parallel()
	for name, reviewer := range map[string]string{
		"says it in prose":  `echo '{"verdict": "approve"}'`,
		"writes prose":      `echo approve > "$RALPH_OUTPUT"`,
		"writes, then dies": `echo '{"verdict": "approve"}' > "$RALPH_OUTPUT"; exit 1`,
	} {
		p := newProject(t, `if [ "$RALPH_ROLE" = review ]; then `+reviewer+"; exit; fi\n"+writesOwnFile, "a")
		p.Config("limits: {attempts_per_task: 1}\n")
		p.Run(3, "run")
		assert.Contains(t, p.Task("a").Reason, "no gate checks this project, and the reviewer gave no verdict", name)
	}
}

func TestTestRoleMayChangeOnlyTests(t *testing.T) {
	t.Parallel()
	p := newProject(t, `case $RALPH_ROLE$RALPH_ATTEMPT in
implement1) echo wrong > code ;;
implement2) echo right > code ;;
test*) mkdir -p tests; echo 'grep right code' > tests/code.sh; echo right > code; touch stray ;;
esac`, "a")
	p.Config("gates: ['for t in tests/*; do test ! -e $t || sh $t; done']\nverify: {tests: true}\n")
	p.Commit()
	result := p.Run(0, "run", "--json")
	assert.Equal(t, []string{"implement", "test", "implement", "test"}, rolesOf(p, result))
	assert.Equal(t, []string{".ralph/ralph.yml", "code", "prd.json", "tests/code.sh"}, p.Files())
}

func TestLargeTasksArePlannedAndSkillsReachTheTasksThatMatch(t *testing.T) {
	t.Parallel()
	p := newProject(t, `if [ "$RALPH_ROLE" = plan ]; then echo "First do this" > "$RALPH_OUTPUT"; touch by-planner; exit; fi; `+keepsItsPrompt)
	p.Write("prd.json", `{"project": "test", "tasks": [
		{"id": "a", "title": "Restyle src/App.tsx", "complexity": "SMALL", "passes": false},
		{"id": "b", "title": "Rewrite the store", "size": "STANDARD", "passes": false}]}`)
	p.Config("gates: []\nskills: [{match: '*.tsx', file: docs/ui.md}]\n")
	assert.Contains(t, p.Run(1, "run").Stderr, "skills names docs/ui.md, which does not exist")
	p.Write("docs/ui.md", "Use the design system")
	p.Commit()
	assert.Equal(t, []string{"implement", "plan", "implement"}, rolesOf(p, p.Run(0, "run", "--json")))
	assert.Contains(t, p.Show("a.prompt"), "Use the design system")
	assert.NotContains(t, p.Show("b.prompt"), "Use the design system")
	assert.Contains(t, p.Show("b.prompt"), "First do this")
	assert.NotContains(t, p.Files(), "by-planner")
}

func TestNewProjectFromAnEmptyRepository(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "npm")
	p := testutil.New(t)
	p.Agent(rejectsAsReviewer + `case $RALPH_TASK_ID$RALPH_ATTEMPT in
a1) echo '{"scripts": {"test": "test ! -e bad"}}' > package.json; mkdir -p node_modules/x; touch node_modules/x/index.js ;;
b1) touch bad ;;
b2) mv bad good ;;
esac`)
	p.Tasks("a", "b")
	p.Run(0, "run")
	assert.Equal(t, []string{"good", "package.json"}, p.Files())
	assert.Equal(t, 2, p.Task("b").Attempts)
	assert.Equal(t, "?? prd.json", p.Git("status", "--porcelain"))
}

func TestServicesServeAgentsAndGates(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "python3")
	const fetch = `python3 -c "import urllib.request as r; print(r.urlopen('http://localhost:8000/prd.json').status)"`
	p := newProject(t, fetch+" > fetched", "a")
	p.Write("fetch.sh", fetch)
	p.Config(`gates: [{name: first, cmd: sh fetch.sh}, {name: second, cmd: sh fetch.sh}]
services:
  web: {start: "mkdir /tmp/once && exec python3 -m http.server 8000 --bind 127.0.0.1", port: 8000, health: /}
`)
	p.Commit()
	p.Run(0, "run")
	assert.Equal(t, "200", p.Show("fetched"))
}

func TestFinalVerificationStartsABoundedRepair(t *testing.T) {
	t.Parallel()
	// The gate leaves an ignored copy of a file, on which it still passes after a task has emptied that file.
	const config = "gates: ['test -s cached || cp source cached; grep . cached || { echo it is empty; exit 1; }']\nlimits: {attempts_per_task: 2}\n"
	for repair, code := range map[string]int{"cat > source": 0, "date +%N > other": 3} {
		p := newProject(t, `if [ "$RALPH_TASK_ID" = a ]; then : > source; else `+repair+"; fi", "a")
		p.Write("source", "x")
		p.Write(".gitignore", "cached\n")
		p.Config(config)
		p.Commit()
		result := p.Run(code, "run", "--json")
		checks := p.Events(result, journal.BranchChecked)
		require.False(t, *checks[0].Passed)
		assert.Equal(t, code == 0, *checks[len(checks)-1].Passed)
		if code == 0 {
			assert.Equal(t, []string{"a", "verify"}, p.Landed())
			assert.Contains(t, p.Show("source"), "it is empty")
			assert.Empty(t, p.Events(p.Run(0, "run", "--json"), journal.GateStarted))
		} else {
			assert.Len(t, rolesOf(p, result), 3)
			assert.Equal(t, journal.Incomplete, p.Status().State)
			assert.NotEqual(t, 0, p.Command("run").Begin().End().Code, "running again does not make it pass")
		}
	}
}

func TestServiceThatNeverComesUpFailsTheFinalVerification(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	p.Config("gates: []\nservices: {web: {start: 'echo no app here; exit 4', port: 8000}}\nlimits: {attempts_per_task: 1}\n")
	result := p.Run(3, "run")
	assert.Equal(t, journal.Done, p.Task("a").State)
	assert.Contains(t, result.Stdout, "The final verification failed: a service does not come up")
	assert.Contains(t, result.Stdout, "no app here")
}
