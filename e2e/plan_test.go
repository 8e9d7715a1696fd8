package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
)

// plansThenWorks is an agent whose plan has a cycle until it is told so.
const plansThenWorks = writesOwnFile + `[ "$RALPH_ROLE" = tasks ] || exit 0
prompt=$(cat); needs='"b"'
case $prompt in *'Sell hats'*'not accepted'*cycle*) needs= ;; esac
echo '{"project": "test", "branchName": "ralph/test", "description": "Hats", "tasks": [
{"id": "a", "title": "List hats", "description": "A list", "acceptanceCriteria": ["It lists"], "priority": 1, "dependsOn": ['$needs'], "passes": false},
{"id": "b", "title": "Sell hats", "description": "A till", "acceptanceCriteria": ["It sells"], "priority": 2, "dependsOn": ["a"], "passes": false}]}' > "$RALPH_OUTPUT"`

func projectToPlan(t *testing.T, requirements string) *testutil.Project {
	t.Helper()
	p := newProject(t, plansThenWorks)
	p.Git("rm", "-q", "prd.json")
	p.Write("PRD.md", requirements)
	p.Commit()
	return p
}

func TestPlanIsRepairedRunsAndIsThenNeverOverwritten(t *testing.T) {
	t.Parallel()
	p := projectToPlan(t, "Sell hats")
	result := p.Run(0, "plan", "PRD.md")
	assert.Contains(t, result.Stdout, "not accepted")
	assert.Contains(t, result.Stdout, "Wrote 2 tasks to .ralph/prd.json")
	assert.Equal(t, "?? .ralph/prd.json", p.Git("status", "--porcelain"))

	// Once it is tracked, only the run branch knows of its progress.
	p.Commit()
	p.Run(2, "run", "--max-iterations=1")
	assert.Equal(t, []string{"a"}, p.Landed())
	assert.Contains(t, p.Run(1, "plan", "PRD.md").Stderr, "has progress")
	assert.Empty(t, p.Git("status", "--porcelain"))
}

func TestPlanKeepsEveryListThatItReplaces(t *testing.T) {
	t.Parallel()
	p := projectToPlan(t, "Sell hats")
	p.Tasks("by-hand")
	own := p.Read("prd.json")
	p.Run(0, "plan", "PRD.md")
	first := p.Read("prd.json")
	assert.Contains(t, p.Run(0, "plan", "PRD.md").Stdout, "prd.json.bak2")
	assert.Equal(t, own, p.Read("prd.json.bak"))
	assert.Equal(t, first, p.Read("prd.json.bak2"))
}

func TestPlanThatCannotBeMadeWritesNothing(t *testing.T) {
	t.Parallel()
	p := projectToPlan(t, "- [ ] Requirements that get no good plan")
	p.Write("empty.md", "\n")
	before := checkoutFiles(t, p.Dir)
	assert.Regexp(t, "(?s)3 tries.*cycle", p.Run(1, "plan", "PRD.md").Stderr)
	assert.Contains(t, p.Run(1, "plan", "empty.md").Stderr, "is empty")
	assert.Contains(t, p.Run(1, "plan", "none.md").Stderr, "none.md")
	assert.Contains(t, p.Run(1, "plan").Stderr, "ralph plan PRD.md")
	assert.Contains(t, p.Run(1, "plan", "PRD.md", "-o", "PRD.md").Stderr, "--output")
	assert.Equal(t, before, checkoutFiles(t, p.Dir))
}

func TestPlanKeepsToItsTime(t *testing.T) {
	t.Parallel()
	p := projectToPlan(t, "Sell hats")
	p.Agent("sleep 600")
	assert.Contains(t, p.Run(1, "plan", "PRD.md", "--budget=-1").Stderr, "--budget must be")
	assert.Contains(t, p.Run(2, "plan", "PRD.md", "--max-duration=200ms").Stderr, "Reached the maximum duration of 200ms")
}
