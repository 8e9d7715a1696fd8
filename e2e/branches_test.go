package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
)

// rewordList replaces text in the checkout's prd.json.
func rewordList(p *testutil.Project, old, replacement string) {
	p.Write("prd.json", strings.Replace(p.Read("prd.json"), old, replacement, 1))
}

func TestRunBranchIsTheFlagsThenTheFilesThenASlug(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	assert.Equal(t, "ralph/test", dryRunOf(p).Branch)
	rewordList(p, `"tasks"`, `"branchName": "feature/x", "tasks"`)
	assert.Equal(t, "feature/x", dryRunOf(p).Branch)
	assert.Equal(t, "other", dryRunOf(p, "--branch", "other").Branch)

	rewordList(p, "feature/x", "main")
	assert.Contains(t, p.Run(0, "run").Stdout, "names the base branch main, so the work goes on ralph/test")
	assert.Equal(t, []string{"a"}, p.Landed())
}

func TestUncommittedChangesAreLeftOutAndLeftAlone(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	p.Write("tracked", "old")
	p.Commit()
	p.Write("tracked", "edited")
	p.Write("untracked", "mine")
	before := checkoutFiles(t, p.Dir)
	assert.Contains(t, p.Run(0, "run").Stdout, "uncommitted changes are left out (tracked, untracked)")
	assert.Equal(t, "old", p.Show("tracked"))
	assert.NotContains(t, p.Files(), "untracked")
	assert.Equal(t, before, checkoutFiles(t, p.Dir))
	assert.Equal(t, "refs/heads/main\nrefs/heads/ralph/test", p.Git("for-each-ref", "--format=%(refname)"))
}

func TestRunCarriesOnFromTheTipWithTheUsersOwnCommits(t *testing.T) {
	t.Parallel()
	p := newProject(t, `ls > "$RALPH_TASK_ID.txt"`, "a", "b")
	assert.Contains(t, p.Run(1, "run", "--continue").Stderr, "no run on ralph/test to carry on")
	p.Run(2, "run", "--max-iterations=1")
	p.Git("switch", "-q", testutil.Branch)
	p.Write("by-hand", "mine")
	p.Commit()
	p.Git("switch", "-q", "main")

	// The branch alone says what is done.
	p.Setenv("XDG_STATE_HOME", p.Base+"/other-state")
	assert.Contains(t, p.Run(0, "run", "--continue", "--max-iterations=1").Stdout, "Carrying on from ")
	assert.Equal(t, []string{"a", "b"}, p.Landed())
	assert.Contains(t, p.Show("b.txt"), "by-hand")
	assert.Contains(t, p.Run(0, "run").Stdout, "Complete! 0 iterations")
}

func TestMergedBranchStartsAgainFromHead(t *testing.T) {
	t.Parallel()
	p := newProject(t, `echo again >> "$RALPH_TASK_ID.txt"`, "a")
	p.Run(0, "run")
	p.Git("merge", "-q", testutil.Branch)
	// The same task, opened again, is not done by a commit that HEAD has.
	p.Tasks("a")
	p.Commit()
	p.Run(0, "run")
	assert.Equal(t, p.Git("rev-parse", "main"), p.Git("rev-parse", testutil.Branch+"^"))
	assert.Equal(t, "again\nagain", p.Show("a.txt"))
}

func TestNewPlanMayReuseAnID(t *testing.T) {
	t.Parallel()
	p := newProject(t, `echo more >> a.txt`, "a")
	p.Run(0, "run")
	rewordList(p, "Task a", "Something else")
	p.Run(0, "run")
	assert.Equal(t, []string{"a", "a"}, p.Landed())
}

func TestTrackedListIsCommittedFromTheCheckoutsCopy(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b")
	rewordList(p, "Task b", "Reworded and not committed")
	list := p.Read("prd.json")
	p.Run(0, "run")
	assert.Equal(t, list, p.Read("prd.json"))
	assert.Equal(t, strings.Replace(list, "false", "true", 1), p.Git("show", testutil.Branch+"^:prd.json")+"\n")
	assert.Equal(t, strings.ReplaceAll(list, "false", "true"), p.Show("prd.json")+"\n")
}

func TestUntrackedListIsUpdatedInPlace(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile)
	p.Git("rm", "-q", "prd.json")
	p.Commit()
	p.Tasks("a", "b")
	list := p.Read("prd.json")
	p.Run(0, "run")
	assert.Equal(t, strings.ReplaceAll(list, "false", "true"), p.Read("prd.json"))
	assert.NotContains(t, p.Files(), "prd.json")
}

func TestCheckedOutBranchIsNeverMoved(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b")
	p.Git("switch", "-qc", testutil.Branch)
	p.Run(2, "run", "--max-iterations=1")
	assert.Contains(t, p.Run(0, "run").Stdout, "git merge --ff-only refs/ralph/pending/ralph/test")
	assert.Empty(t, p.Landed())
	assert.Empty(t, p.Git("status", "--porcelain"))

	p.Git("merge", "-q", "--ff-only", "refs/ralph/pending/ralph/test")
	p.Run(0, "run")
	assert.Equal(t, []string{"a", "b"}, p.Landed())
}

func TestCommitHasTheUsersIdentityAndNamesRunAndTask(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	p.Run(0, "run")
	commit := p.Git("log", "-1", "--format=%an <%ae>%n%B", testutil.Branch)
	for _, want := range []string{"Test User <user@example.test>\na: Task a\n", "Ralph-Run: " + p.Status().RunID, "Ralph-Task: a", "Ralph-Evidence: gates"} {
		assert.Contains(t, commit, want)
	}
	p.Git("fsck", "--strict")
}
