package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
)

func TestGatesThatRewriteFilesDoNotPassForOthers(t *testing.T) {
	t.Parallel()
	p := newProject(t, `cat > prompt; test "$RALPH_ATTEMPT" = 1 && echo unformatted > code || echo formatted > code`, "a")
	p.Write("code", "formatted\n")
	p.Write("stamp", "")
	p.Config("gates: ['date +%N > stamp; echo formatted > code']\n")
	p.Commit()
	result := p.Run(0, "run")
	assert.Contains(t, result.Stdout, "WARNING: The gates change tracked files, such as stamp")
	assert.Contains(t, p.Show("prompt"), "the gates change tracked files")
	assert.Equal(t, "formatted", p.Show("code"))
}

func TestBuildOutputOfADeletedFileIsGoneForTheGates(t *testing.T) {
	t.Parallel()
	p := newProject(t, "mv old.src new.src", "a")
	p.Write("old.src", "")
	p.Write(".gitignore", "out/\ndeps/\n")
	p.Config("setup: [mkdir -p deps]\ngates: ['mkdir -p out && cp *.src out && test $(ls out | wc -l) = 1 && touch deps/cache']\n")
	p.Commit()
	p.Run(0, "run")
	assert.Equal(t, 1, p.Task("a").Attempts)
}

func TestSetupRunsAgainBeforeAGateFailsTwiceOnWhatItGenerated(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo new > db.schema", "a")
	p.Write("db.schema", "old\n")
	p.Write(".gitignore", "client\n")
	p.Config("setup: ['cat *.schema > client']\ngates: [cmp db.schema client]\n")
	p.Commit()
	p.Run(0, "run")

	p.Git("merge", "-q", testutil.Branch)
	p.Write("db.schema", "the user's own\n")
	p.Tasks("b")
	p.Commit()
	assert.Contains(t, p.Run(0, "run").Stdout, "Running the gates on the base commit")
}

func TestAgentCanCommitALockFileThatSetupAlsoWrites(t *testing.T) {
	t.Parallel()
	p := newProject(t, "echo by the agent > package-lock.json", "a")
	p.Config("setup: ['test -e package-lock.json || echo by setup > package-lock.json']\ngates: []\n")
	p.Run(0, "run")
	assert.Equal(t, "by the agent", p.Show("package-lock.json"))
}

func TestBuildFolderOfANewBuildScriptIsNotCommitted(t *testing.T) {
	t.Parallel()
	p := newProject(t, `echo '{"scripts": {"build": "true"}}' > package.json; mkdir dist; touch dist/app.js`, "a")
	p.Config("setup: []\ngates: []\n")
	p.Run(0, "run")
	assert.Equal(t, []string{".ralph/ralph.yml", "package.json", "prd.json"}, p.Files())
}

func TestFileThatIsNoLongerCopiedInIsGone(t *testing.T) {
	t.Parallel()
	const rest = "gates: []\nsetup: ['true']\n"
	p := newProject(t, `cat .env /.ralph/seeds/*/workspace/.env > "$RALPH_TASK_ID.saw"; true`, "a", "b")
	p.Write(".gitignore", ".env\n")
	p.Commit()
	p.Write(".env", "private\n")
	p.Config(rest + "sandbox: {copy: [.env]}\n")
	p.Run(2, "run", "--trust", "--max-iterations=1")
	assert.Contains(t, p.Show("a.saw"), "private")
	p.Config(rest)
	p.Run(0, "run")
	assert.Empty(t, p.Show("b.saw"))
}

func TestAgentsCannotReadABranchThatRalphRanOnEarlier(t *testing.T) {
	t.Parallel()
	p := newProject(t, `{ git cat-file --batch-all-objects --batch; cat /.ralph/seeds/*/workspace/*; } | grep -a -c '^private$' > count
test -e secret && test ! -e kept && touch bad kept || rm -f bad`, "a")
	p.Config(p.Read(".ralph/ralph.yml") + "setup: ['true']\nlimits: {attempts_per_task: 1}\n")
	p.Commit()
	withPrivateBranch(p)
	p.Run(3, "run", "--branch=other")

	p.Git("switch", "-q", "main")
	p.Run(0, "run")
	assert.Equal(t, "0", p.Show("count"))

	// The other branch carries on from its unfinished work.
	p.Git("switch", "-q", "private")
	p.Run(0, "retry", "--branch=other")
	p.Run(0, "run", "--branch=other")
	assert.Equal(t, "1", p.Git("show", "other:count"))
}

// countsPrivateLines prints how many lines of all the git objects in its sight say "private".
const countsPrivateLines = `git cat-file --batch-all-objects --batch | grep -a -c '^private$'`

// withPrivateBranch gives a project a branch with such a line, and leaves that checked out.
func withPrivateBranch(p *testutil.Project) {
	p.Git("switch", "-qc", "private")
	p.Write("secret", "private\n")
	p.Commit()
}

func TestExecAndPlanningSeeOnlyTheirOwnBranch(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig+pilotQuick, "", nil)
	withPrivateBranch(p.Project)
	p.Tasks("a")
	p.Run(0, "run")
	count := []string{"exec", "--", "sh", "-c", countsPrivateLines + "; true"}
	assert.Equal(t, "1\n", p.Run(0, count...).Stdout, "control")

	p.Git("switch", "-q", "main")
	assert.Equal(t, "0\n", p.Run(0, count...).Stdout)
	p.Agent(`exit $(` + countsPrivateLines + `)`)
	assert.Contains(t, p.Run(1, "plan", "reports/monday.md", "-o", "plan.json").Stderr, "wrote nothing")
	p.Agent(pilotAgent(`test "$(` + countsPrivateLines + `)" = 0 || exit 1`))
	p.Run(0, "autopilot", "--no-create-pr")
}

// newPartialClone has a history whose older files were never fetched, and is on a private branch.
func newPartialClone(t *testing.T, agent string) *testutil.Project {
	p := newProject(t, agent, "a")
	for _, content := range []string{"old", "new"} {
		p.Write("file", content)
		p.Commit()
	}
	p.Git("config", "uploadpack.allowFilter", "true")
	p.Git("clone", "-q", "--filter=blob:none", "file://"+p.Dir, "../partial")
	p.Dir = p.Base + "/partial"
	withPrivateBranch(p)
	return p
}

func TestExecFollowsAChangeOfBranchInAPartialClone(t *testing.T) {
	t.Parallel()
	p := newPartialClone(t, "")
	assert.Equal(t, "1\n", p.Run(0, "exec", "--", "sh", "-c", countsPrivateLines).Stdout)
	p.Git("switch", "-q", "main")
	assert.Equal(t, "0\n", p.Run(1, "exec", "--", "sh", "-c", countsPrivateLines).Stdout)
}

func TestARunDropsOtherBranchesOfAPartialClone(t *testing.T) {
	t.Parallel()
	p := newPartialClone(t, countsPrivateLines+" >count; true")
	p.Run(0, "run", "--branch=other")
	p.Git("switch", "-q", "main")
	assert.NotContains(t, p.Run(0, "run").Stdout, "WARNING")
	assert.Equal(t, []string{"1", "0"}, []string{p.Git("show", "other:count"), p.Show("count")})
}

func TestARunCannotReadTheBranchOfAnExecBesideIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, callsTheTest+countsPrivateLines+" >count; true", "a")
	var beside testutil.Result
	whenAgentCalls(p, func() {
		withPrivateBranch(p)
		beside = p.Command("exec", "--", "sh", "-c", countsPrivateLines).Begin().End()
	})
	p.Run(0, "run")
	assert.Equal(t, "1\n", beside.Stdout, "control")
	assert.Equal(t, "0", p.Show("count"))
}

func TestSquashedTasksStayDone(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b", "c")
	p.Run(2, "run", "--max-iterations=2")
	squashed := p.Git("commit-tree", "-p", "main", "-m", p.Git("log", "--format=%B", "main.."+testutil.Branch), testutil.Branch+"^{tree}")
	p.Git("branch", "-f", testutil.Branch, squashed)
	assert.Contains(t, p.Run(0, "run").Stdout, "Complete! 1 iterations, 1 tasks")
	assert.Equal(t, []string{"gates"}, p.Task("a").Evidence)
}

func TestAnotherPlanInTheSameFileIsNotTakenOver(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b")
	p.Write("other.json", `{"project": "other", "tasks": [{"id": "x", "title": "X", "passes": false}]}`)
	p.Config("gates: []\nhooks: {iteration: cp other.json prd.json}\n")
	assert.Contains(t, p.Run(0, "run", "--trust").Stdout, "holds another plan")
	assert.Equal(t, []string{"a", "b"}, p.Landed())
}

func TestFileThatGitCannotAddCostsOnlyAnAttempt(t *testing.T) {
	t.Parallel()
	p := newProject(t, `test "$RALPH_ATTEMPT" != 1 || echo odd > a.utf16; `+keepsItsPrompt, "a")
	p.Write(".gitattributes", "*.utf16 working-tree-encoding=UTF-16\n")
	p.Commit()
	p.Run(0, "run")
	assert.Contains(t, p.Show("a.prompt"), "the work could not be kept")
}
