// Package e2e tests ralph as its users meet it: the real binary, git and
// containers. Agents are shell scripts, or real agent programs on a scripted model.
package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
)

func TestMain(m *testing.M) { testutil.Main(m) }

// writesOwnFile is an agent that does any task by writing a file named after it.
const writesOwnFile = `echo "$RALPH_TASK_ID" > "$RALPH_TASK_ID.txt"` + "\n"

// newProject commits a project with those tasks, a script for an agent, and one gate that fails if a file named bad exists.
func newProject(t *testing.T, agent string, tasks ...string) *testutil.Project {
	t.Helper()
	p := testutil.New(t)
	p.Agent(agent)
	p.Config("gates: [{name: check, cmd: 'if test -e bad; then echo found a bad file; exit 1; fi'}]\n")
	p.Tasks(tasks...)
	p.Commit()
	return p
}

func TestTasksLandInOrderOfDependencies(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "b:a", "a")
	result := p.Run(0, "run")
	assert.Equal(t, []string{"a", "b"}, p.Landed())
	assert.Contains(t, result.Stdout, "[ralph] Complete! 2 iterations, 2 tasks completed in ")
	assert.Empty(t, p.Git("status", "--porcelain"))
}
