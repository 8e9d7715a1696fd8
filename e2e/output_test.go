package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/ui"
)

func dryRunOf(p *testutil.Project, args ...string) (plan ui.DryRun) {
	p.T.Helper()
	require.NoError(p.T, json.Unmarshal([]byte(p.Run(0, append([]string{"run", "--dry-run", "--json"}, args...)...).Stdout), &plan))
	return plan
}

// assertJSONFields checks the names that scripts rely on, which decoding into ralph's own types would not.
func assertJSONFields(t *testing.T, document string, top, ofTask []string) {
	t.Helper()
	var fields map[string]json.RawMessage
	var tasks []map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(document), &fields))
	require.NoError(t, json.Unmarshal(fields["tasks"], &tasks))
	require.NotEmpty(t, tasks)
	for _, name := range top {
		assert.Contains(t, fields, name)
	}
	for _, task := range tasks {
		for _, name := range ofTask {
			assert.Contains(t, task, name)
			assert.NotEqual(t, "null", string(task[name]), name)
		}
	}
}

func TestRunPrintsTheDocumentedLines(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	result := p.Run(0, "start")
	assert.Empty(t, result.Stderr)
	assert.Regexp(t, `(?s)^\[ralph\] Starting automation for prd.json
\[ralph\] Branch: ralph/test
\[ralph\] Max iterations: 50
.*\[ralph\] Iteration 1: Processing Task a
.*\[ralph\] Agent invocation complete \(exit 0\)
.*\[ralph\] Complete! 1 iterations, 1 tasks completed in `, result.Stdout)
	for line := range strings.Lines(result.Stdout) {
		assert.True(t, strings.HasPrefix(line, "[ralph]"), line)
	}
}

func TestJSONRunAndStatusAgree(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a", "b")
	assert.Equal(t, journal.NotStarted, p.Status().State)
	result := p.Run(2, "run", "--json", "--max-iterations=1")
	commit := p.Git("rev-parse", testutil.Branch)
	assert.Equal(t, commit, p.Events(result, journal.TaskDone)[0].Commit)
	assert.Equal(t, journal.AtLimit, p.Events(result, journal.RunFinished)[0].Summary.State)

	assert.Equal(t, commit, p.Task("a").Commit)
	assert.Equal(t, journal.Pending, p.Task("b").State)
	assert.Regexp(t, `done +a +Task a`, p.Run(0, "status").Stdout)
	assertJSONFields(t, p.Run(0, "status", "--json").Stdout,
		[]string{"run_id", "state", "branch", "iterations", "cost_usd", "breaker"}, []string{"id", "title", "state", "attempts", "commit", "evidence"})
}

func TestDryRunNeedsNothingAndWritesNothing(t *testing.T) {
	t.Parallel()
	p := testutil.New(t)
	p.Write("prd.json", `{"project": "Shop", "userStories": [
		{"id": 1, "title": "Old", "priority": 1, "passes": true},
		{"id": 2, "title": "Late", "priority": 9, "passes": false},
		{"id": 3, "title": "Waits", "priority": 1, "dependsOn": [4], "passes": false},
		{"id": 4, "title": "Early", "priority": 2, "passes": false}]}`)
	p.Commit()
	p.Setenv("DOCKER_HOST", "unix://"+p.Base+"/none.sock")
	before := filesBelow(t, p.Base)

	var order []string
	for _, task := range dryRunOf(p, "--engine", "docker").Tasks {
		order = append(order, task.ID)
	}
	assert.Equal(t, []string{"1", "4", "3", "2"}, order)
	assertJSONFields(t, p.Run(0, "run", "--dry-run", "--json").Stdout,
		[]string{"mode", "safety_level", "branch", "max_iterations"}, []string{"id", "title", "done", "depends_on"})
	text := p.Run(0, "run", "--dry-run", "--max-iterations", "7").Stdout
	for _, want := range []string{"Mode: script", "Branch: ralph/shop", "3 pending / 4 total", "Max iterations: 7", "Safety level: moderate",
		"1. 4 - Early (priority 2)", "Estimated duration", "Estimated cost", "Launch with: ralph run --max-iterations 7"} {
		assert.Contains(t, text, want)
	}
	assert.Equal(t, before, filesBelow(t, p.Base))
	assert.NoDirExists(t, p.Base+"/state")
}

func TestVersionAndCompletionWorkOutsideARepository(t *testing.T) {
	t.Parallel()
	p := testutil.New(t)
	p.Dir = p.Base
	assert.Regexp(t, `^ralph \S+\n$`, p.Run(0, "version").Stdout)
	assert.Equal(t, p.Run(0, "version"), p.Run(0, "--version"))
	for _, shell := range []string{"bash", "zsh", "fish"} {
		assert.Contains(t, p.Run(0, "completion", shell).Stdout, "__complete")
	}
	assert.Contains(t, p.Run(0, "__complete", "run", "--engine", "").Stdout, "runc\n")
}
