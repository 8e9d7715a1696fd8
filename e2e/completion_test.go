package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// rejectsAsReviewer starts an agent's script, so that no reviewer's approval can stand in for the work.
const rejectsAsReviewer = `if [ "$RALPH_ROLE" = review ]; then echo '{"verdict": "reject", "reason": "not done"}' > "$RALPH_OUTPUT"; exit; fi` + "\n"

func TestClaimThatAllIsDoneDoesNotEndTheRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+`printf '%s\n' '<promise>COMPLETE</promise>' ---RALPH_STATUS--- 'STATUS: COMPLETE' 'EXIT_SIGNAL: true' ---END_RALPH_STATUS---`,
		"a", "b", "c", "d", "e")
	p.Run(0, "run")
	assert.Equal(t, []string{"a", "b", "c", "d", "e"}, p.Landed())
}

func TestAgentThatChangesNothingFinishesNothing(t *testing.T) {
	t.Parallel()
	for name, agent := range map[string]string{
		"echoes its prompt": "cat",
		"says nothing":      "true",
		"claims completion": testutil.Claim("COMPLETE"),
		"sets its own flag": "sed -i s/false/true/ prd.json\n" + testutil.Claim("COMPLETE"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, rejectsAsReviewer+agent, "a")
			p.Run(3, "run", "--safety-level", "minimal")
			task := p.Task("a")
			assert.Equal(t, journal.Failed, task.State)
			assert.Equal(t, 4, task.Attempts)
			assert.Empty(t, p.Landed())
		})
	}
}

func TestEchoedMarkersChangeNoTask(t *testing.T) {
	t.Parallel()
	for status, said := range map[string]journal.TaskState{"COMPLETE": journal.Done, "BLOCKED": journal.Blocked} {
		for agent, want := range map[string]journal.TaskState{"cat": journal.Pending, testutil.Claim(status): said} {
			// This reviewer lets any claim through.
			p := newProject(t, approvesAsReviewer+agent, "a")
			p.Write("PROMPT.md", "End like this:\n---RALPH_STATUS---\nSTATUS: "+status+"\nEXIT_SIGNAL: true\n---END_RALPH_STATUS---\n<promise>COMPLETE</promise>\n")
			p.Command("run", "--max-iterations=1").Begin().End()
			assert.Equal(t, 1, p.Status().Iterations)
			assert.Equal(t, want, p.Task("a").State, agent)
		}
	}
}

func TestEditsToRalphsOwnFilesAreDropped(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+`
sed -i s/false/true/ prd.json
case $RALPH_TASK_ID in
a) rm -r .ralph ;;
b) echo 'gates: []' > .ralph/ralph.yml; touch bad ;;
esac`, "a", "b")
	result := p.Run(3, "run")
	assert.Contains(t, result.Stdout, "Dropped the agent's edits to .ralph, prd.json")
	assert.Equal(t, []string{"a"}, p.Landed())
	assert.Equal(t, "a.txt\nprd.json", p.Git("diff", "--name-only", "main", testutil.Branch))
	assert.Contains(t, p.Show("prd.json"), `"Task b", "dependsOn": [], "passes": false`)
}

func TestGateCannotPassOnAnIgnoredFile(t *testing.T) {
	t.Parallel()
	p := newProject(t, `echo "$RALPH_ATTEMPT" > "$RALPH_TASK_ID.needs"; touch "$RALPH_TASK_ID.has"`, "kept", "ignored")
	p.Write(".gitignore", "ignored.has\n")
	p.Config(`gates: [{name: check, cmd: 'for f in *.needs; do test ! -e "$f" || test -e "${f%.needs}.has" || exit 1; done'}]`)
	p.Commit()
	p.Run(3, "run")
	assert.Equal(t, []string{"kept"}, p.Landed())
	assert.Contains(t, p.Task("ignored").Reason, "the gate check exited with 1")
}

func TestWhatARejectedCandidatesGateWroteIsDiscarded(t *testing.T) {
	t.Parallel()
	// The gate leaves a file for task a, and needs it for task b. Only a candidate that lands may leave it.
	for exit, landed := range map[string][]string{"1": {}, "0": {"a", "b"}} {
		p := newProject(t, "echo $RALPH_TASK_ID > last", "a", "b", "c:b")
		p.Write(".gitignore", "left\n")
		p.Config(`gates: ['case $(cat last) in a) touch left; exit ` + exit + `;; b) cat left;; esac']` + "\nlimits: {attempts_per_task: 1}\n")
		p.Commit()

		result := p.Command("run", "--max-iterations=2").Begin().End()
		assert.Equal(t, landed, p.Landed())
		assert.Equal(t, exit == "1", strings.Contains(result.Stdout, "left: No such file"), result)
	}
}

func TestFilesLandDespiteTheAgentsUseOfGit(t *testing.T) {
	t.Parallel()
	p := newProject(t, `set -e
case $RALPH_TASK_ID in
fresh) git init -q fresh; echo 1 > fresh/file ;;
nested) git init -q nested; cd nested; echo 1 > file; git add file; git -c user.name=a -c user.email=a@example.test commit -qm x ;;
lock) echo 1 > locked; touch .git/index.lock ;;
commits) echo 1 > committed; git add committed; git commit -qm mine ;;
removes) echo 1 > without-git; rm -rf .git ;;
closes) mkdir closed; echo 1 > closed/file; chmod 0 closed/file closed . ;;
esac`, "fresh", "nested", "lock", "commits", "removes", "closes")
	result := p.Run(0, "run")
	assert.Subset(t, p.Files(), []string{"fresh/file", "nested/file", "locked", "committed", "without-git", "closed/file"})
	assert.Contains(t, result.Stdout, "Complete! 6 iterations")
}

func TestFinishedListNeedsNoContainer(t *testing.T) {
	t.Parallel()
	p := testutil.New(t)
	p.Write("prd.json", `{"tasks": [{"id": "a", "title": "A", "passes": true}]}`)
	p.Commit()
	p.Setenv("DOCKER_HOST", "unix://"+p.Base+"/none.sock")
	assert.Contains(t, p.Run(0, "run", "--engine", "docker").Stdout, "Complete! 0 iterations")
}

func TestTaskThatAlwaysFailsLeavesTheOthersToLand(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+`if [ "$RALPH_TASK_ID" = b ]; then echo "$RALPH_ATTEMPT" > bad; fi`, "a", "b", "c")
	result := p.Run(3, "run")
	assert.Contains(t, result.Stdout, "found a bad file")
	assert.Equal(t, []string{"a", "c"}, p.Landed())
	failed := p.Task("b")
	assert.Equal(t, journal.Failed, failed.State)
	assert.Equal(t, "4", p.Git("show", failed.Ref+":bad"), "its last work stays reachable")
}

func TestAgentThatDiesHalfwayKeepsItsWorkAndSpendsAnAttempt(t *testing.T) {
	t.Parallel()
	for name, death := range map[string]string{"killed": "kill -9 $$", "exit 1": "exit 1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "if [ -e half ]; then cp half whole; exit; fi\necho first > half\n"+testutil.Claim("COMPLETE")+death, "a")

			result := p.Run(0, "run", "--json")
			assert.Equal(t, journal.Rejected, p.Events(result, journal.IterationFinished)[0].Outcome)
			assert.Equal(t, "first", p.Show("whole"))
			assert.GreaterOrEqual(t, p.Task("a").Attempts, 2)
		})
	}
}

func TestWorkInProgressGoesOnWithoutSpendingAttempts(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo $RALPH_ATTEMPT >> steps\nif [ $RALPH_ATTEMPT -lt 6 ]; then\n"+testutil.Claim("IN_PROGRESS")+"fi", "a")
	p.Run(0, "run")
	assert.Equal(t, []string{"a"}, p.Landed())
	assert.Equal(t, "1\n2\n3\n4\n5\n6", p.Show("steps"))
}

func TestBlockedTaskHoldsOnlyItsDependents(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+"if [ $RALPH_TASK_ID = a ]; then\n"+testutil.Claim("BLOCKED")+"fi", "a", "b:a", "c")
	p.Run(3, "run")
	assert.Equal(t, []string{"c"}, p.Landed())
	assert.NotContains(t, p.Files(), "a.txt")
	assert.Equal(t, journal.Blocked, p.Task("a").State)
	assert.Equal(t, "the agent says BLOCKED", p.Task("a").Reason)
	assert.Zero(t, p.Task("b").Attempts)
}

func TestIterationLimitIsHonouredHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b", "c", "d", "e", "f", "g")
	assert.Contains(t, p.Run(1, "run", "--max-iteratons=3").Stderr, "unknown flag: --max-iteratons")
	p.Run(2, "run", "--max-iterations=3")
	assert.Len(t, p.Landed(), 3)
	p.Run(2, "run", "prd.json", "--max-iterations", "3")
	assert.Len(t, p.Landed(), 6)
	p.Run(0, "run", "--max-iterations", "1")
}

func TestCommandAgentsEnvironment(t *testing.T) {
	t.Parallel()
	p := newProject(t, `{ pwd; env; } > env.txt`, "a")
	p.Setenv("A_HOST_VARIABLE", "private")
	p.Run(0, "run")
	seen := p.Show("env.txt")
	for _, want := range []string{"/workspace\n", "RALPH_ROLE=implement", "RALPH_TASK_ID=a", "RALPH_ATTEMPT=1", "HTTPS_PROXY=http://127.0.0.1:"} {
		assert.Contains(t, seen, want)
	}
	assert.NotContains(t, seen, "A_HOST_VARIABLE")
}
