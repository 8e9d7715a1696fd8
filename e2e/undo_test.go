package e2e

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// onBranch does something with the run branch checked out, as a person would.
func onBranch(p *testutil.Project, act func()) {
	p.T.Helper()
	p.Git("checkout", "-q", testutil.Branch)
	act()
	p.Git("checkout", "-q", "main")
}

// eachKindOfList runs a test with a list that is committed with each task, and with one that is marked in place.
func eachKindOfList(t *testing.T, agent string, tasks []string, test func(t *testing.T, p *testutil.Project)) {
	t.Helper()
	for _, kind := range []string{"committed", "in place"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, agent, tasks...)
			if kind == "in place" {
				p.Git("rm", "-q", "--cached", "prd.json")
				p.Write(".gitignore", "prd.json\n")
				p.Commit()
			}
			test(t, p)
		})
	}
}

func statesOf(p *testutil.Project) string {
	p.T.Helper()
	var states []string
	for _, task := range p.Status().Tasks {
		states = append(states, task.ID+" "+string(task.State))
	}
	return strings.Join(states, ", ")
}

// currentList is the task file that ralph keeps up to date: the branch's, or else the checkout's.
func currentList(p *testutil.Project) string {
	if p.Git("ls-files", "prd.json") != "" {
		return p.Show("prd.json")
	}
	return p.Read("prd.json")
}

func TestAResetStands(t *testing.T) {
	t.Parallel()
	eachKindOfList(t, writesOwnFile, []string{"a", "b", "c"}, func(t *testing.T, p *testutil.Project) {
		p.Run(0, "run")
		for back, want := range []string{"a done, b pending, c pending", "a pending, b pending, c pending"} {
			p.Git("branch", "-f", testutil.Branch, testutil.Branch+"~"+strconv.Itoa(back+2))
			assert.Equal(t, want, statesOf(p))
			assert.Equal(t, journal.Incomplete, p.Status().State)
			assert.Len(t, p.Events(p.Run(0, "run", "--json"), journal.TaskDone), back+2)
			assert.Equal(t, []string{"a", "b", "c"}, p.Landed())
		}
	})
}

func TestAResetStandsAgainstPendingCommits(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+"date +%N > $RALPH_TASK_ID.txt", "a", "b")
	p.Run(2, "run", "--max-iterations", "1")
	p.Git("checkout", "-q", testutil.Branch)
	p.Run(0, "run")
	pending := p.Git("rev-parse", "refs/ralph/pending/"+testutil.Branch)
	p.Git("reset", "-q", "--hard", "main")
	p.Git("checkout", "-q", "main")
	assert.Equal(t, "a pending, b pending", statesOf(p))
	assert.Contains(t, p.Run(0, "run").Stdout, "was reset, and that stands")
	assert.Equal(t, []string{"a", "b"}, p.Landed())
	assert.Equal(t, "refs/ralph/kept/ralph/test/"+pending[:10], p.Git("for-each-ref", "--format=%(refname)", "--contains", pending+"~"))
}

func TestAResetDuringARunStands(t *testing.T) {
	t.Parallel()
	eachKindOfList(t, `[ $RALPH_TASK_ID != b ] || `+callsTheTest+writesOwnFile, []string{"a", "b", "c"}, func(t *testing.T, p *testutil.Project) {
		whenAgentCalls(p, sync.OnceFunc(func() { p.Git("branch", "-f", testutil.Branch, "main") }))
		assert.Contains(t, p.Run(3, "run").Stdout, "Tasks: 0 of 3 done")
		assert.Empty(t, p.Landed())
		assert.Equal(t, "a pending, b pending, c pending", statesOf(p))
		assert.NotContains(t, currentList(p), "true")
		p.Run(0, "run")
		assert.Equal(t, []string{"a", "b", "c"}, p.Landed())
	})
}

func TestARevertedTaskIsNotDone(t *testing.T) {
	t.Parallel()
	for name, revert := range map[string]func(p *testutil.Project){
		"git revert": func(p *testutil.Project) { p.Git("revert", "--no-edit", "HEAD") },
		"under another message": func(p *testutil.Project) {
			p.Git("rm", "-q", "b.txt")
			p.Git("commit", "-qm", "We do not want that")
		},
		"and then rebased": func(p *testutil.Project) {
			p.Git("revert", "--no-edit", "HEAD")
			p.Git("rebase", "-q", "--force-rebase", "--signoff", "main")
		},
		"and then squashed": func(p *testutil.Project) {
			p.Git("revert", "--no-edit", "HEAD")
			tip := p.Git("rev-parse", "HEAD")
			p.Git("reset", "-q", "--hard", "main")
			p.Git("merge", "-q", "--squash", tip)
			p.Git("commit", "-q", "--no-edit")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachKindOfList(t, writesOwnFile, []string{"a", "b"}, func(t *testing.T, p *testutil.Project) {
				p.Run(0, "run")
				onBranch(p, func() { revert(p) })
				assert.Equal(t, "a done, b pending", statesOf(p))
				assert.Contains(t, p.Task("b").Reason, "reverted by")
				assert.Contains(t, p.Git("rev-list", testutil.Branch), p.Task("a").Commit)
				assert.Len(t, p.Events(p.Run(0, "run", "--json"), journal.TaskDone), 1)
				assert.Equal(t, "b", p.Show("b.txt"))
				assert.Contains(t, promptsOf(p), "This task was done once, but its commit was reverted")
			})
		})
	}
}

func TestStatusFollowsATaskIntoTheBase(t *testing.T) {
	t.Parallel()
	eachKindOfList(t, writesOwnFile, []string{"a", "b"}, func(t *testing.T, p *testutil.Project) {
		p.Run(0, "run")
		p.Git("merge", "-q", testutil.Branch)
		p.Git("branch", "-d", testutil.Branch)
		assert.Equal(t, p.Git("rev-parse", "HEAD"), p.Task("b").Commit)
		p.Git("revert", "--no-edit", "HEAD")
		assert.Equal(t, "a done, b pending", statesOf(p))
		p.Git("revert", "--no-edit", "HEAD")
		assert.Equal(t, "a done, b done", statesOf(p))
		assert.NotContains(t, p.Run(0, "run").Stdout, "Iteration")

		p.Git("reset", "-q", "--soft", "HEAD~4")
		p.Git("commit", "-qm", "All of it, squashed")
		assert.Equal(t, "a done, b done", statesOf(p))
		assert.Empty(t, p.Task("b").Commit)
		assert.NotContains(t, p.Run(0, "run").Stdout, "Iteration")
	})
}

func TestAPersonsCommitIsVerifiedBeforeAnythingVouchesForIt(t *testing.T) {
	t.Parallel()
	p := newPilot(t, "gates: ['test ! -e bad']\n", "", nil)
	p.Agent("rm -f bad\n" + writesOwnFile)
	p.Tasks("a")
	p.publish()
	p.Run(0, "run", "--create-pr")
	assert.NotContains(t, p.Run(0, "pr").Stdout, "Verifying", "nothing has changed")
	commits := func(name string) {
		onBranch(p.Project, func() {
			p.Write(name, "")
			p.Git("add", name)
			p.Git("commit", "-qm", "Add "+name)
		})
	}

	commits("harmless")
	assert.Equal(t, "The branch has changed since ralph verified it", p.Status().Reason)
	assert.Contains(t, p.Run(0, "pr").Stdout, "The final verification passed")
	assert.False(t, p.onlyPull().Draft)
	assert.Equal(t, journal.Complete, p.Status().State)

	commits("bad")
	p.Run(0, "pr")
	assert.True(t, p.onlyPull().Draft)
	assert.Contains(t, p.onlyPull().Body, "The branch fails its verification")
	assert.Equal(t, p.Git("rev-parse", testutil.Branch), p.onForge("rev-parse", testutil.Branch))

	p.Run(0, "run", "--create-pr")
	assert.Equal(t, []string{"a", "verify"}, p.Landed())
	assert.False(t, p.onlyPull().Draft)
	commits("another")
	assert.Contains(t, p.Run(0, "run").Stdout, "The final verification passed")
}

func TestANewDescriptionMakesANewTask(t *testing.T) {
	t.Parallel()
	p := newProject(t, `grep -o 'Paint it [a-z]*' > colour`)
	oneTask(p, `"description": "Paint it red"`)
	p.Run(0, "run")
	oneTask(p, `"description": "Paint  it\nred"`)
	assert.NotContains(t, p.Run(0, "run").Stdout, "Iteration")
	oneTask(p, `"description": "Paint it blue"`)
	p.Run(0, "run")
	assert.Equal(t, "Paint it blue", p.Show("colour"))
}

func TestRedoReopensATaskAndItsFixIsANewCommit(t *testing.T) {
	t.Parallel()
	const agent = rejectsAsReviewer + `grep -o 'use .UTC' >> $RALPH_TASK_ID.txt; true`
	eachKindOfList(t, agent, []string{"a", "b:a"}, func(t *testing.T, p *testutil.Project) {
		assert.Contains(t, p.Run(1, "redo", "a").Stderr, "task a is not done")
		p.Run(0, "run")
		assert.Contains(t, p.Run(1, "redo", "z").Stderr, `prd.json has no task "z"`)
		before := p.Git("rev-parse", testutil.Branch)
		assert.Contains(t, p.Run(0, "redo", "a", "use @UTC").Stdout, "Carry on: ralph run")
		assert.Equal(t, "a pending, b done", statesOf(p))
		assert.Equal(t, 1, strings.Count(currentList(p), "true"))
		p.Run(0, "run")
		assert.Equal(t, "use @UTC", p.Show("a.txt"))
		assert.Equal(t, "a: Task a\nReopen a: Task a", p.Git("log", "--format=%s", before+".."+testutil.Branch))
		assert.Equal(t, 2, strings.Count(currentList(p), "true"))

		// The branch alone remembers it, as in CI. An agent that then changes nothing has not answered it.
		p.Run(0, "redo", "b", "it is wrong")
		p.Run(0, "clean", "--all")
		p.Agent(rejectsAsReviewer + testutil.Claim("COMPLETE"))
		assert.Contains(t, p.Run(3, "run").Stdout, "the agent changed nothing, although it was reopened")
		assert.Contains(t, promptsOf(p), "Why task b was reopened: it is wrong")
	})
}

func TestDropRevertsATaskAndKeepsItFromRunning(t *testing.T) {
	t.Parallel()
	eachKindOfList(t, writesOwnFile, []string{"a", "b:a", "c:b,a", "d"}, func(t *testing.T, p *testutil.Project) {
		p.Run(2, "run", "--max-iterations", "2")
		before := p.Git("rev-parse", testutil.Branch)
		result := p.Run(0, "drop", "a")
		for _, line := range []string{"and stay done: b", "cannot run without it: c", "The final verification passed", "Task a is dropped"} {
			assert.Contains(t, result.Stdout, line)
		}
		assert.Equal(t, before, p.Git("rev-parse", testutil.Branch+"~"))
		assert.NotContains(t, p.Files(), "a.txt")
		assert.Equal(t, 1, strings.Count(currentList(p), "true"))
		assert.Contains(t, p.Run(0, "drop", "a").Stdout, "dropped already")
		p.Run(3, "run")
		assert.Equal(t, "a dropped, b done, c blocked, d done", statesOf(p))

		assert.NotContains(t, p.Run(0, "drop", "c").Stdout, "Verifying", "it has no commit")
		p.Run(0, "run")
		p.Git("merge", "-q", "--squash", testutil.Branch)
		p.Git("commit", "-qm", "Take the work")
		p.Git("branch", "-D", testutil.Branch)
		assert.NotContains(t, p.Run(0, "run").Stdout, "Iteration")
		p.Run(0, "redo", "a")
		p.Run(0, "run")
		assert.Equal(t, "a done, b done, c dropped, d done", statesOf(p))
	})
}

func TestDropChangesNothingUnlessTheBranchSurvivesIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, `case $RALPH_TASK_ID in a) touch library;; b) touch caller;; *) echo $RALPH_TASK_ID > line;; esac`, "a", "b", "c", "d")
	p.Config("gates: ['test -e library || test ! -e caller']\n")
	p.Run(0, "run")
	before := p.Git("rev-parse", testutil.Branch)
	assert.Contains(t, p.Run(1, "drop", "a").Stderr, "nothing was changed: without task a, the gate")
	assert.Contains(t, p.Run(1, "drop", "c").Stderr, "later commits build on task c, in line")
	assert.Equal(t, before, p.Git("rev-parse", testutil.Branch))
	assert.Equal(t, journal.Complete, p.Status().State)

	p.Run(0, "drop", "d")
	p.Run(0, "drop", "c")
	assert.Equal(t, journal.Complete, p.Status().State)
	p.Run(0, "drop", "a", "--allow-failing")
	assert.Contains(t, p.Status().Reason, "The branch fails its verification")
}
