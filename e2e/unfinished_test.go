package e2e

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
)

func outcomesOf(p *testutil.Project, result testutil.Result) (outcomes []journal.Outcome) {
	for _, e := range p.Events(result, journal.IterationFinished) {
		outcomes = append(outcomes, e.Outcome)
	}
	return outcomes
}

func TestOnlyACompleteStatusFinishesATask(t *testing.T) {
	t.Parallel()
	for status, want := range map[string]journal.Task{
		"BLOCKED on the schema":        {State: journal.Blocked, Attempts: 1},
		"IN PROGRESS on the last part": {State: journal.Pending},
		"FAILED":                       {State: journal.Pending, Attempts: 1},
		"INCOMPLETE":                   {State: journal.Pending, Attempts: 1},
		"PARTIAL":                      {State: journal.Pending, Attempts: 1},
		"Done":                         {State: journal.Done, Attempts: 1},
	} {
		t.Run(status, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, writesOwnFile+testutil.Claim(status), "a")
			p.Command("run", "--max-iterations", "1").Begin().End()
			task := p.Task("a")
			assert.Equal(t, want, journal.Task{State: task.State, Attempts: task.Attempts})
			assert.Equal(t, "a", p.Git("show", cmp.Or(task.Ref, testutil.Branch)+":a.txt"))
			assert.Equal(t, want.State == journal.Done, len(p.Landed()) == 1)
		})
	}
}

func TestHalfOfTheWorkDoesNotLandWhenTheNextAttemptAddsNothing(t *testing.T) {
	t.Parallel()
	const crashesHalfway = "if [ ! -e half ]; then touch half; exit 1; fi\n"
	for name, tc := range map[string]struct {
		agent string
		code  int
	}{
		"silent":              {approvesAsReviewer + crashesHalfway, 3},
		"claims it":           {rejectsAsReviewer + crashesHalfway + testutil.Claim("COMPLETE"), 3},
		"a reviewer agrees":   {approvesAsReviewer + crashesHalfway + testutil.Claim("COMPLETE"), 0},
		"does the other half": {rejectsAsReviewer + crashesHalfway + writesOwnFile, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, tc.agent, "a")
			p.Run(tc.code, "run")
			assert.Equal(t, tc.code == 0, len(p.Landed()) == 1)
		})
	}
}

func TestAnAgentWhoseLastRequestFailedHasNotFinished(t *testing.T) {
	t.Parallel()
	p := newProject(t, "touch half\n"+callsTheTest+`grep -q 'unfinished work' && touch rest; true`, "a")
	var overloaded atomic.Bool
	scriptModelFor(p, "ANTHROPIC_API_KEY", func(scripted.Turn) scripted.Reply {
		if !overloaded.Swap(true) {
			return scripted.Fail(529, "overloaded_error", "Overloaded", nil)
		}
		return scripted.Say("Fine")
	})
	result := p.Run(0, "run", "--json")
	assert.Len(t, p.Events(result, journal.Retrying), 1)
	assert.Contains(t, p.Files(), "rest")
	assert.Equal(t, 1, p.Task("a").Attempts)
}

func TestAProviderThatHangsIsNotChargedToTheTask(t *testing.T) {
	t.Parallel()
	p := newProject(t, callsTheTest+writesOwnFile, "a")
	p.Config("gates: ['true']\nagent: {idle_timeout: 4s}\n")
	var hung atomic.Bool
	scriptModelFor(p, "ANTHROPIC_API_KEY", func(scripted.Turn) scripted.Reply {
		if !hung.Swap(true) {
			return scripted.Hang()
		}
		return scripted.Say("Fine")
	})
	result := p.Run(0, "run", "--json")
	assert.Equal(t, []journal.Outcome{journal.Landed}, outcomesOf(p, result))
	assert.Contains(t, p.Events(result, journal.Retrying)[0].Message, "sent nothing for")
}

func TestAGateCannotHideItsChangesInACommit(t *testing.T) {
	t.Parallel()
	p := newProject(t, `if [ $RALPH_ATTEMPT = 1 ]; then echo untidy > code; else echo tidy > code; fi`, "a")
	p.Config("gates: ['if grep -qs untidy code; then echo tidy > code; git commit -qam Format; fi']\n")
	assert.Contains(t, p.Run(0, "run").Stdout, "the gates change tracked files")
	assert.Equal(t, "tidy", p.Show("code"))
}

func TestStaleBytecodeDoesNotPassABrokenTree(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "python3")
	p := newProject(t, `echo "VALUE = $RALPH_ATTEMPT" > value.py; [ $RALPH_ATTEMPT = 1 ] || echo "VALUE = 0 # two" > value.py`, "a")
	p.Write("value.py", "VALUE = 0\n")
	p.Write(".gitignore", "__pycache__\n")
	// This kind of .pyc is always stale, as one with a time is only if the edit came within the same second.
	p.Config(`gates: ['python3 -c "import value; assert value.VALUE == 0" && python3 -m compileall -qf --invalidation-mode unchecked-hash .']`)
	p.Commit()
	assert.Equal(t, []journal.Outcome{journal.Rejected, journal.Landed}, outcomesOf(p, p.Run(0, "run", "--json")))
}

func TestATaskThatAlwaysCrashesTheAgentIsParked(t *testing.T) {
	t.Parallel()
	const crashesOnPoison = `[ $RALPH_TASK_ID != poison ] || { echo cannot start >&2; exit 9; }; ` + writesOwnFile
	for _, tc := range []struct {
		tasks   []string
		workers string
	}{{[]string{"poison", "a", "b"}, "1"}, {[]string{"a", "b", "poison"}, "1"}, {[]string{"poison", "a", "b"}, "3"}} {
		t.Run(fmt.Sprint(tc), func(t *testing.T) {
			t.Parallel()
			p := newProject(t, crashesOnPoison, tc.tasks...)
			p.Run(3, "run", "--parallel", tc.workers)
			assert.ElementsMatch(t, []string{"a", "b"}, p.Landed())
			assert.Equal(t, journal.Failed, p.Task("poison").State)
			assert.Contains(t, p.Task("poison").Reason, "cannot start")
		})
	}
	t.Run("an agent that always crashes parks nothing", func(t *testing.T) {
		t.Parallel()
		p := newProject(t, "exit 9", "a", "b", "c")
		assert.Contains(t, p.Run(1, "run").Stderr, "failed after 10 retries")
		for _, task := range p.Status().Tasks {
			assert.Equal(t, journal.Pending, task.State)
		}
	})
}

func TestCancelledTasksDoNotKeepARunFromCompleting(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	list := `{"project": "test", "tasks": [{"id": "a", "title": "A"}, {"id": "b", "title": "B", "status": "cancelled"}%s]}`
	p.Write("prd.json", fmt.Sprintf(list, ""))
	assert.Contains(t, p.Run(0, "run").Stdout, "The final verification passed")
	assert.Equal(t, journal.Cancelled, p.Task("b").State)
	p.Run(0, "run")
	p.Write("prd.json", fmt.Sprintf(list, `, {"id": "c", "title": "C", "dependsOn": ["b"]}`))
	assert.Contains(t, p.Run(3, "run").Stdout, "it depends on b, which is cancelled")
}

func TestAListsTestCommandIsAGate(t *testing.T) {
	t.Parallel()
	p := newProject(t, `rm -f wrong; [ $RALPH_TASK_ID$RALPH_ATTEMPT != c1 ] || touch wrong; `+writesOwnFile)
	p.Write("prd.json", `{"project": "test", "config": {"test_command": "test ! -e wrong"}, "stories": [
{"id": "a", "title": "A", "dependencies": {"depends_on": ["b"], "blocks": []}},
{"id": "b", "title": "B", "dependencies": {"depends_on": [], "blocks": []}},
{"id": "c", "title": "C", "dependencies": {"depends_on": [], "blocks": ["b"]}}]}`)
	assert.Contains(t, p.Run(0, "run").Stdout, "the gate test_command exited with 1")
	assert.Equal(t, []string{"c", "b", "a"}, p.Landed())
}

func TestTheIterationHookFindsTheCommitOnTheBranch(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b")
	nightSettings(p, "hooks: {iteration: 'git log -1 --format=%s ralph/test >> ../seen'}")
	p.Run(0, "run")
	assert.Equal(t, "a: Task a\nb: Task b\n", p.Read("../seen"))
}

func TestADirectionOverrideIsSpeltOutInTheSubject(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	rewordList(p, "Task a", "Fix \u202etxt.exe")
	p.Run(0, "run")
	assert.Equal(t, `a: Fix \u202etxt.exe`, p.Git("log", "-1", "--format=%s", testutil.Branch))
}

func TestPromptsCarryInstructionsAndLimits(t *testing.T) {
	t.Parallel()
	p := projectToPlan(t, "Build it")
	p.Agent(`if [ $RALPH_ROLE = tasks ]; then prompt=$(cat)
for text in 'Use tabs' .github/workflows 'but the package registries'; do case $prompt in *"$text"*) ;; *) exit 0;; esac; done
echo '{"project": "test", "branchName": "ralph/test", "description": "d", "tasks": [
{"id": "a", "title": "A", "description": "d", "acceptanceCriteria": ["c"], "priority": 1, "passes": false}]}' > $RALPH_OUTPUT
else ` + keepsItsPrompt + "fi")
	p.Write("AGENTS.md", "Use tabs")
	p.Commit()
	p.Run(0, "plan", "PRD.md")
	nightSettings(p, "safety: {allow_hosts: [docs.example.test], allow_paths: [.husky]}")
	p.Run(0, "run", "--safety-level", "moderate")
	for _, text := range []string{"Use tabs", "- a CI file (.github/workflows/", "all the same: `.husky`", "registries and: `docs.example.test`."} {
		assert.Contains(t, p.Show("a.prompt"), text)
	}
}
