//go:build heavy

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

var beadsLeaves = flag.Int("beads.leaves", 2, "tasks under each of the epic's 15 inner parents; 10 gives 150, which takes minutes")

func runBd(p *testutil.Project, program, input string, args ...string) string {
	p.T.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = p.Dir, p.Env, strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(p.T, err, "%s", output)
	return string(output)
}

// nestedBeads gives the lines for `bd import` of a tree with that many children at each level. Each child
// waits for the sibling after it, so the order of the ids is the wrong one. It lists the leaves in the right order.
func nestedBeads(parent string, widths ...int) (lines string, leaves []string) {
	if len(widths) == 0 {
		return "", []string{parent}
	}
	for i := widths[0]; i > 0; i-- {
		id := fmt.Sprintf("%s.%d", parent, i)
		links := fmt.Sprintf(`{"depends_on_id": %q, "type": "parent-child"}`, parent)
		if i < widths[0] {
			links += fmt.Sprintf(`, {"depends_on_id": "%s.%d", "type": "blocks"}`, parent, i+1)
		}
		inner, below := nestedBeads(id, widths[1:]...)
		lines += fmt.Sprintf(`{"id": %q, "title": "Work on %[1]s", "priority": 2, "dependencies": [%s]}`+"\n", id, links) + inner
		leaves = append(leaves, below...)
	}
	return lines, leaves
}

func TestHeavyBeadsEpicRunsToTheEndAcrossACrash(t *testing.T) {
	t.Parallel()
	sandboxtest.Require(t, "runc")
	testutil.Need(t, "bd")
	bd, err := exec.LookPath("bd")
	require.NoError(t, err)
	p := newProject(t, writesOwnFile+"[ $RALPH_TASK_ID != t-e.3.1.1 ] || "+callsTheTest)
	p.Setenv("HOME", p.Base)
	p.Setenv("BD_DISABLE_METRICS", "1")
	p.Config("gates: []")
	p.Git("rm", "-q", "prd.json")
	p.Commit()
	runBd(p, bd, "", "init", "--quiet", "--prefix", "t")
	lines, leaves := nestedBeads("t-e", 5, 3, *beadsLeaves)
	runBd(p, bd, `{"id": "t-e", "title": "Test", "issue_type": "epic"}`+"\n"+lines, "import", "-")
	assert.Contains(t, p.Run(1, "run").Stderr, "[ralph] ERROR: Epic not found for branch main")
	p.Git("switch", "-qc", "007-test")
	whenAgentCalls(p, func() { runBd(p, bd, "", "create", "--parent=t-e", "--priority=4", "Added during the run") })

	// The first call that would close a bead kills ralph instead.
	p.Write("../bin/bd", fmt.Sprintf("#!/bin/sh\ncase \" $* \" in *' close '*) mkdir %q 2>/dev/null && kill -9 $PPID && exit ;; esac\nexec %q \"$@\"\n", p.Base+"/crashed", bd))
	p.Setenv("PATH", p.Base+"/bin:"+os.Getenv("PATH"))
	args := []string{"run", "--engine=runc", "--max-iterations=200", "--calls=200"}
	assert.Contains(t, p.Run(-1, args...).Stdout, "[ralph] Starting automation for epic t-e\n")
	assert.NotContains(t, runBd(p, bd, "", "list", "--status=closed", "--json"), leaves[0])

	// The next task does not wait for that call, and so may have landed too.
	left := len(slices.DeleteFunc(p.Status().Tasks, func(task journal.Task) bool { return task.State == journal.Done }))
	assert.Contains(t, p.Run(0, args...).Stdout, fmt.Sprintf("Complete! %d iterations", left+1))
	assert.Equal(t, slices.Concat(leaves, []string{"t-e.6"}), p.Landed())
	assert.NotContains(t, runBd(p, bd, "", "list", "--limit=0", "--json"), "t-e", "every bead is closed, parents too")
	assert.Empty(t, p.Git("status", "--porcelain"))
}
