package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
	"ralph/internal/testutil/forgetest"
)

func TestRunOpensAndUpdatesAMergeRequest(t *testing.T) {
	t.Parallel()
	p := newPilot(t, "gates: ['true']\npr: {forge: gitlab, title_template: '{branch}: {priority_item}'}\n", "", nil)
	p.Tasks("a", "b")
	p.publish()
	assert.Contains(t, p.Run(1, "pr").Stderr, "no such run")
	assert.Contains(t, p.Run(1, "run", "--create-pr").Stderr, "set GITLAB_TOKEN")
	p.Setenv("GITLAB_TOKEN", forgetest.Token)
	assert.Contains(t, p.Run(1, "run", "--create-pr", "--branch", "main").Stderr, "never pushes")
	assert.Empty(t, p.Landed())

	p.Run(2, "run", "--create-pr", "--max-iterations", "1")
	assert.True(t, p.onlyPull().Draft)
	p.Run(0, "run")
	p.Run(0, "pr")
	pull := p.onlyPull()
	assert.Equal(t, forgetest.Pull{Number: 1, Branch: testutil.Branch, Base: "main", Title: "ralph/test: Task a, and 1 more", Body: pull.Body}, pull)
	assert.Contains(t, pull.Body, "| b: Task b | done | gates, review |")
	assert.Regexp(t, `### Proof\n\n- a: .*; reviewed\n`, pull.Body)

	theirs := p.onForge("commit-tree", "-p", testutil.Branch, "-m", "A reviewer's commit", "main^{tree}")
	p.onForge("update-ref", "refs/heads/"+testutil.Branch, theirs)
	assert.Contains(t, p.Run(1, "pr").Stderr, "never forces")
	assert.Equal(t, theirs, p.onForge("rev-parse", testutil.Branch))
}

func TestAPushSendsLargeFilesToo(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "git-lfs")
	p := newPilot(t, "gates: ['true']\n", "", nil)
	p.Git("config", "lfs.url", "file://"+p.bare)
	p.Git("lfs", "install", "--local", "--skip-repo")
	p.Write(".gitattributes", "*.bin filter=lfs -text\n")
	p.Write("large.bin", "large")
	p.Tasks("a")
	p.Commit()
	p.Run(0, "run", "--create-pr")
	objects, _ := filepath.Glob(p.bare + "/lfs/objects/*/*/*")
	assert.Len(t, objects, 1)
}

func TestWorkThatWasMergedOrDeclinedIsNotSentAgain(t *testing.T) {
	t.Parallel()
	p := newPilot(t, "gates: ['true']\n", "", nil)
	p.Tasks("a")
	p.publish()
	p.Run(0, "run", "--create-pr")
	pull := p.onlyPull()
	pull.Closed, pull.Tip = true, p.onForge("rev-parse", testutil.Branch)
	p.forge.Put(pull)
	assert.Contains(t, p.Run(0, "run", "--create-pr").Stdout, "is closed")

	base, tip := p.onForge("rev-parse", "main"), pull.Tip
	pull.Tip = base
	p.forge.Put(pull)
	p.onForge("update-ref", "refs/heads/main", p.onForge("commit-tree", "-p", base, "-p", tip, "-m", "Merge", tip+"^{tree}"))
	assert.Contains(t, p.Run(0, "run", "--create-pr").String(), "main already has every commit")
	assert.Equal(t, pull, p.onlyPull())

	p.onForge("update-ref", "refs/heads/main", base)
	assert.Contains(t, p.Run(0, "run", "--create-pr").Stdout, "Opened the pull request", "newer commits than the closed one had")
}

func TestATasksWordsAreInertInItsCommit(t *testing.T) {
	t.Parallel()
	p := newPilot(t, "gates: ['true']\n", "", nil)
	p.Tasks("US-001", "@ann")
	rewordList(p.Project, "Task @ann", "closes #1 [skip ci]")
	p.Run(0, "run")
	assert.Equal(t, "＠ann: closes ＃1 ［skip ci]\nUS-001: Task US-001", p.Git("log", "-2", "--format=%s", testutil.Branch))
	assert.Equal(t, []string{"US-001", "＠ann"}, p.Landed())
}
