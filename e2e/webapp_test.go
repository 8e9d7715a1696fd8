//go:build heavy

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

func TestHeavyWebAppFromAnEmptyRepository(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"agent-browser", "chromium", "psql", "npm"} {
		testutil.Need(t, program)
	}
	const branch = "ralph/guest-book"
	agent, err := os.ReadFile("../testdata/webapp-agent.sh")
	require.NoError(t, err)
	p := testutil.New(t)
	p.Agent(string(agent))
	require.NoError(t, os.CopyFS(p.Dir, os.DirFS("../examples/webapp")))

	result := p.Run(0, "run", "--json")
	assert.Equal(t, "42", p.Git("show", branch+":agent-asked-the-database"))
	assert.Contains(t, p.Git("log", "-1", "--format=%s", branch), "verify: ")
	checks := p.Events(result, journal.BranchChecked)
	require.Len(t, checks, 2)
	assert.Contains(t, checks[0].Output, "the page threw ReferenceError: whom is not defined")
	assert.True(t, *checks[1].Passed)
	assert.Empty(t, p.Task("page").Unchecked)
	visits := p.Events(result, journal.BrowserChecked)
	require.Len(t, visits, 6)
	for _, visit := range visits {
		assert.FileExists(t, filepath.Join(p.Events(result, journal.RunFinished)[0].Summary.Logs, visit.Screenshot))
	}

	// At strict, and with an expectation that takes a reviewer to judge.
	p.Git("merge", branch)
	p.Write("prd.json", `{"project": "test", "tasks": [{"id": "a", "title": "A", "acceptanceCriteria": ["agent-browser: open / - the form renders"], "passes": false}]}`)
	p.Agent(`test -n "$RALPH_TASK_ID" || {` + "\n" + string(agent) + "exit; }\n" + approvesAsReviewer + writesOwnFile)
	p.Write("../config/ralph/ralph.yml", p.Read("../config/ralph/ralph.yml")+"safety: {allow_commands: [psql]}\n")
	result = p.Run(0, "run", "--json", "--review", "--safety-level=strict")
	assert.Len(t, p.Events(result, journal.Reviewed), 2)
	assert.Empty(t, p.Task("a").Unchecked)
}
