package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
)

// promptsOf returns every prompt that the project's agents have been given.
func promptsOf(p *testutil.Project) string {
	p.T.Helper()
	runs, err := filepath.Glob(p.Base + "/state/ralph/checkouts/*/runs/*/logs/*/prompt*")
	require.NoError(p.T, err)
	var all strings.Builder
	for _, name := range runs {
		text, err := os.ReadFile(name)
		require.NoError(p.T, err)
		all.Write(text)
	}
	return all.String()
}

func TestFilesThatACacheCleanerTookAreNotTheAgentsDeletions(t *testing.T) {
	t.Parallel()
	for name, removed := range map[string][]string{
		"some files":    {"workspace/keep/one", "workspace/.gitignore"},
		"the workspace": {"workspace"},
		"every folder":  {"workspace", "git", "cache"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, `if ! grep -q 'put back'; then echo edited > keep/two; echo new > added; mkdir ignored; touch ignored/x
echo halfway; sleep 3600; fi; `+writesOwnFile, "a")
			p.Setenv("XDG_CACHE_HOME", p.Base+"/cache")
			p.Write("keep/one", "one")
			p.Write("keep/two", "two")
			p.Write(".gitignore", "ignored\n")
			p.Commit()
			process := startHalfway(p)
			killNine(process)
			process.End()
			awaitNoProcesses(p)
			worktrees, _ := filepath.Glob(p.Base + "/cache/ralph/checkouts/*/worktrees/agent-1")
			require.Len(t, worktrees, 1)
			for _, path := range removed {
				require.NoError(t, os.RemoveAll(filepath.Join(worktrees[0], path)))
			}

			assert.Contains(t, p.Run(0, "run").Stdout, "which ralph has put back")
			assert.Contains(t, promptsOf(p), `- "keep/one"`)
			want := "A\ta.txt\nM\tprd.json"
			if name == "some files" {
				want = "A\ta.txt\nA\tadded\nM\tkeep/two\nM\tprd.json"
			}
			assert.Equal(t, want, p.Git("diff", "--name-status", "main", testutil.Branch))
		})
	}
}

func TestAnAgentsOwnDeletionLands(t *testing.T) {
	t.Parallel()
	p := newProject(t, "rm old", "a")
	p.Write("old", "old")
	p.Commit()
	p.Run(0, "run")
	assert.NotContains(t, p.Files(), "old")
}

// withRot13 gives the project a filter that encrypts as git-crypt would, and logs each use of itself.
func withRot13(p *testutil.Project, attributes string) {
	for _, direction := range []string{"clean", "smudge"} {
		p.Git("config", "filter.crypt."+direction, "echo "+direction+" %f >> "+p.Base+"/filter.log; tr a-zA-Z n-za-mN-ZA-M")
	}
	p.Write(".gitattributes", attributes)
}

func objectsOf(p *testutil.Project) string {
	return p.Git("cat-file", "--batch-all-objects", "--batch")
}

func TestPlainTextNeverReachesAFilteredPath(t *testing.T) {
	t.Parallel()
	const leaks = "printf 'top%s' secret > "
	for name, agent := range map[string]string{
		"an edit":                      leaks + "old.key",
		"a new file":                   "mkdir deep; " + leaks + "deep/new.key",
		"with the attribute removed":   ": > .gitattributes; " + leaks + "old.key",
		"with an attribute of its own": "mkdir sub; echo 'x filter=crypt' > sub/.gitattributes; " + leaks + "sub/x",
		"in the user's own attributes": leaks + "private.txt",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, `if [ $RALPH_TASK_ID = a ]; then `+agent+`; else `+writesOwnFile+`fi`, "a", "b")
			withRot13(p, "*.key filter=crypt\n")
			p.Write(".git/info/attributes", "private.txt filter=crypt\n")
			p.Write("old.key", "old")
			p.Commit()
			require.NoError(t, os.Remove(p.Base+"/filter.log"))
			p.Write("old.key", "old") // Git no longer knows from its time that it is unchanged.

			result := p.Run(3, "run")
			assert.Equal(t, []string{"b"}, p.Landed())
			assert.Contains(t, p.Task("a").Reason, "which has a git filter")
			assert.NoFileExists(t, p.Base+"/filter.log")
			p.Run(0, "clean")
			assert.NotContains(t, objectsOf(p), "topsecret")
			show := regexp.MustCompile(`only ralph's store has it: git (.*)`).FindStringSubmatch(result.Stdout)
			require.NotNil(t, show, result)
			assert.Contains(t, p.Git(strings.Fields(show[1])...), "topsecret")
		})
	}
}

func TestWithheldWorkOutlastsARunOnAnotherHistory(t *testing.T) {
	t.Parallel()
	p := newProject(t, `if [ -e new.key ]; then mv new.key plain; elif [ -e .gitattributes ]; then printf 'top%s' secret > new.key; `+
		testutil.Claim("BLOCKED")+`else `+writesOwnFile+`fi`, "a")
	p.Git("branch", "other")
	withRot13(p, "*.key filter=crypt\n")
	p.Commit()
	p.Run(3, "run")
	p.Git("checkout", "-q", "other")
	p.Run(0, "run", "--branch", "ralph/other")
	assert.NotContains(t, objectsOf(p), "topsecret")
	p.Git("checkout", "-q", "main")
	p.Run(0, "retry", "--branch", testutil.Branch)
	p.Run(0, "run")
	assert.Equal(t, "topsecret", p.Show("plain"))
}

func TestTheTaskFileIsCommittedThroughItsFilter(t *testing.T) {
	t.Parallel()
	p := testutil.New(t)
	p.Agent(writesOwnFile)
	p.Config("gates: ['true']\n")
	withRot13(p, "prd.json filter=crypt\n")
	p.Tasks("a")
	p.Commit()
	p.Git("config", "--rename-section", "filter.crypt", "filter.locked")
	assert.Contains(t, p.Run(1, "run").Stderr, "prd.json has the git filter crypt, which does not work here")
	p.Git("config", "--rename-section", "filter.locked", "filter.crypt")

	p.Run(0, "run")
	assert.NotContains(t, objectsOf(p), "passes")
	assert.NotContains(t, p.Read("../filter.log"), "smudge")
	assert.Contains(t, p.Git("cat-file", "--filters", testutil.Branch+":prd.json"), `"passes": true`)
}

func TestAnEditInASubmoduleIsKeptAndFinishesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, `grep -q 'edits files in the submodule lib' || { echo fixed > lib/code; echo more > lib/new; }
[ $RALPH_ATTEMPT = 1 ] || { cat lib/code > seen; ls lib >> seen; }; `+writesOwnFile, "a")
	p.Git("init", "-q", "../lib")
	p.Write("../lib/code", "broken\n")
	p.Git("-C", "../lib", "add", "code")
	p.Git("-C", "../lib", "commit", "-qm", "Start")
	p.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", p.Base+"/lib", "lib")
	p.Commit()

	p.Run(2, "run", "--max-iterations", "1")
	assert.Empty(t, p.Landed())
	assert.Contains(t, promptsOf(p), "- anything in the submodule lib")
	kept := p.Git("for-each-ref", "--format=%(refname)", "refs/ralph/work/ralph/test/*-submodules")
	assert.Contains(t, p.Task("a").Reason, kept)
	assert.Equal(t, "M\tlib/code\nA\tlib/new", p.Git("show", "--format=", "--name-status", kept))

	p.Run(0, "run")
	assert.Equal(t, "broken\ncode", p.Show("seen"))
	assert.Equal(t, "fixed", p.Git("show", kept+":lib/code"))
}

func TestTwoWorktreesOnOneBranchLoseNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, `[ $RALPH_TASK_ID = b ] || `+strings.Replace(hangsHalfway, "fi;", "fi\n", 1), "a")
	p.Git("worktree", "add", "-q", "../second", "-b", "second")
	// With the run branch checked out, commits go to the pending ref.
	p.Git("worktree", "add", "-q", "../third", "-b", testutil.Branch)
	second := *p
	second.Dir = p.Base + "/second"
	second.Tasks("b")

	process := startHalfway(p)
	assert.Contains(t, second.Run(1, "run").Stderr, "a ralph in another worktree, "+p.Dir+", is working on ralph/test")
	second.Run(0, "run", "--branch", "elsewhere")
	p.Run(0, "cancel")
	process.End()
	second.Run(0, "run")
	p.Run(0, "run")
	assert.Equal(t, "a: Task a\nb: Task b", p.Git("log", "--format=%s", "main..refs/ralph/pending/"+testutil.Branch))
}

func TestConflictMarkersFromAStashAreRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, `if [ $RALPH_ATTEMPT = 1 ]; then
echo one > line; git stash -q; echo two > line; git commit -qam two; git stash pop; else echo both > line; fi; true`, "a")
	p.Write("line", "start\n")
	p.Commit()
	assert.Contains(t, p.Run(0, "run").Stdout, "conflict markers are left in line")
	assert.Equal(t, "both", p.Show("line"))
}

func TestAnInterruptedTestRoleKeepsItsWorkApart(t *testing.T) {
	t.Parallel()
	p := newProject(t, `if [ $RALPH_ROLE = test ]; then echo half > a_test.sh; echo halfway; sleep 3600; fi; `+writesOwnFile, "a")
	nightSettings(p, "verify: {tests: true}")
	process := startHalfway(p)
	p.Run(0, "cancel")
	process.End()
	own := p.Task("a").Ref
	assert.Equal(t, "a.txt", p.Git("show", "--format=", "--name-only", own))
	assert.Equal(t, "half", p.Git("show", own+"-tests:a_test.sh"))

	p.Agent(`if [ $RALPH_ROLE = test ]; then echo whole >> a_test.sh; fi`)
	p.Run(0, "run")
	assert.Equal(t, "whole", p.Show("a_test.sh"))
	assert.Empty(t, p.Git("for-each-ref", "refs/ralph/work"))
}

func TestTheBranchWaitsForAListThatCannotBeMarked(t *testing.T) {
	t.Parallel()
	p := newProject(t, callsTheTest+writesOwnFile, "a")
	p.Git("rm", "-q", "--cached", "prd.json")
	p.Git("commit", "-qm", "Keep the list out")
	list := p.Read("prd.json")
	whenAgentCalls(p, func() { p.Write("prd.json", "{") })
	assert.Contains(t, p.Run(1, "run").Stderr, "prd.json could not be marked, so the branch has not been moved")
	assert.Empty(t, p.Landed())

	p.Write("prd.json", list)
	assert.NotContains(t, p.Run(0, "run").Stdout, "Iteration")
	assert.Equal(t, []string{"a"}, p.Landed())
	assert.Contains(t, p.Read("prd.json"), `"passes": true`)
}
