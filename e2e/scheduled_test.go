package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/forgetest"
	"ralph/internal/testutil/scripted"
)

func TestEachNightIsAFreshCloneWithNoIdentity(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig+pilotQuick, "", choosesByReport)
	p.Setenv("GIT_COMMITTER_DATE", time.Now().Add(time.Hour).Format(time.RFC3339))
	p.Write("reports/a.md", pilotReport+"a")
	p.Write("reports/b.md", pilotReport+"b")
	p.publish()
	p.Write("../config/git/config", "")

	for i, want := range []string{"b", "a"} {
		p.nextNight(want)
		assert.Contains(t, p.Run(0, "autopilot").Stdout, "commits are from ralph <ralph@localhost>")
		pull := p.forge.Pulls()[i]
		assert.Equal(t, "Ralph: Mend "+want, pull.Title)
		assert.Equal(t, strings.Repeat("ralph@localhost\n", 4), p.onForge("log", "--format=%ae", "main.."+pull.Branch)+"\n")
		if pull.Closed = i == 0; pull.Closed {
			p.forge.Put(pull)
			p.onForge("branch", "-D", pull.Branch)
		}
	}
	assert.Equal(t, pilotBranch+"-2", p.forge.Pulls()[1].Branch)
	p.nextNight("last")
	assert.Contains(t, p.Run(0, "autopilot", "--dry-run").Stdout, "Priority item: Mend monday")
	assert.Contains(t, p.lastPrompt(), "Check the address", "the PRD on ralph's branch is a recent fix")
}

func TestWhatWasVerifiedIsADraftWhenTimeRunsOut(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig+pilotQuick, "", nil)
	assert.Contains(t, p.Run(2, "autopilot", "--max-iterations", "1").Stdout, "Opened the draft pull request")
	// With the first task landed and the remote's branch gone, the time limit alone decides what follows.
	p.onForge("branch", "-D", pilotBranch)
	p.Agent("sleep 600")
	p.Run(2, "autopilot", "--resume", "--max-duration", "2s")
	pull := p.onlyPull()
	assert.True(t, pull.Draft)
	assert.Contains(t, pull.Body, "unfinished: Reached the maximum duration of 2s")
	assert.Contains(t, pull.Body, "- T-002 (Show the error) is pending")
	assert.Equal(t, "T-001: Add the check", p.onForge("log", "-1", "--format=%s", pilotBranch))

	p.Agent(pilotAgent(""))
	p.Run(0, "autopilot", "--resume")
	assert.False(t, p.onlyPull().Draft)
	assert.NotContains(t, p.onlyPull().Body, "What Is Missing")
}

func TestTheScheduledLineRunsAutopilotAndHoldsNoKey(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig, "", nil)
	p.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin")
	p.Write("../config/ralph/env", strings.Join(slices.DeleteFunc(slices.Clone(p.Env), func(variable string) bool { return strings.Contains(variable, " ") }), "\n"))
	for _, format := range []string{"systemd", "launchd", "cron"} {
		assert.NotContains(t, p.Run(0, "schedule", "--format", format).String(), "dummy-")
	}
	line, found := strings.CutPrefix(p.Run(0, "schedule", "--format", "cron", "--at", "22:30", "--", "--dry-run").Stdout, "30 22 * * * ")
	require.True(t, found)
	cron := exec.Command("/bin/sh", "-c", line)
	cron.Env, cron.Dir = []string{}, os.TempDir()
	require.NoError(t, cron.Run())
	assert.Len(t, p.model.Requests(), 1)

	p.Run(0, "schedule", "--format", "systemd", "--install")
	units, _ := filepath.Glob(p.Base + "/config/systemd/user/ralph-repo-*")
	assert.Len(t, units, 2)
	assert.Contains(t, p.Run(1, "schedule", "--at", "25:00").Stderr, "time of day")
	assert.Contains(t, p.Run(1, "schedule", "--", "--no-such").Stderr, "unknown flag")
}

func TestARunThatOnlyPlannedOpensNothingAndHasFixedNothing(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig+pilotQuick, `test "$RALPH_ROLE" != implement || touch bad`, nil)
	p.Run(2, "autopilot", "--max-iterations", "1")
	assert.Empty(t, p.forge.Pulls())
	assert.Contains(t, p.Run(0, "autopilot", "--dry-run").Stdout, "Priority item: Check the address")

	p.forge.Put(forgetest.Pull{Branch: pilotBranch})
	assert.Contains(t, p.Run(1, "autopilot", "--dry-run").Stderr, "recently fixed")
}

func TestAReportThatYieldsNoWorkHoldsUpNoOlderOne(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig+pilotQuick, "", func(turn scripted.Turn) scripted.Reply {
		switch {
		case strings.Contains(turn.Prompt, "Quiet day"):
			return scripted.Say(`{"nothing_to_do": "all is well"}`)
		case strings.Contains(turn.Prompt, "Garbled day"):
			return scripted.Say("I would rather not")
		}
		return scripted.Say(pilotChoice)
	})
	p.Write("reports/y.md", pilotReport+"Quiet day")
	p.Write("reports/z.md", pilotReport+"Garbled day")
	p.publish()
	assert.Contains(t, p.Run(0, "autopilot").Stdout, "Going on to the next report")
	assert.Contains(t, p.onlyPull().Body, "monday.md")
	assert.Len(t, p.model.Requests(), 5)

	for name := range strings.FieldsSeq("a b c d e f") {
		p.Write("reports/"+name+".md", pilotReport+"Quiet day "+name)
	}
	p.Run(0, "autopilot")
	assert.Len(t, p.model.Requests(), 10, "five at most")
}
