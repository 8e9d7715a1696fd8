package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil/scripted"
)

const checksTheBase = "Running the gates on the base commit, before any planning"

func TestAutopilotPaysForNothingOnABaseThatFails(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotQuick+"gates: [{name: check, cmd: 'touch built; ! cat bad'}]\n", `test ! -e built || exit 1`, nil)
	// Only the remote's base fails, and that is where the branch would start.
	p.Write("bad", "what the gate printed")
	p.publish()
	p.Git("reset", "-q", "--hard", "HEAD~")

	refused := p.Run(1, "autopilot")
	assert.Regexp(t, `(?s)the gate check .*--allow-failing.*what the gate printed`, refused.Stderr)
	assert.Empty(t, p.model.Requests())
	assert.NoDirExists(t, p.Dir+"/.ralph/autopilot/runs")
	assert.NotContains(t, p.Run(0, "autopilot", "--dry-run").Stdout, "Running the gates")

	p.Write("mended.txt", "mended")
	p.Commit()
	p.Git("push", "-qf", p.bare, "HEAD:main")
	assert.Regexp(t, `(?s)`+checksTheBase+`.*Gate check passed.*Analyzing`, p.Run(0, "autopilot").Stdout)
	assert.False(t, p.onlyPull().Draft)
}

func TestAutopilotPaysForNothingIfSetupFails(t *testing.T) {
	t.Parallel()
	p := newPilot(t, "gates: []\nsetup: ['echo no such package; exit 1']\n", "", nil)
	assert.Regexp(t, `It printed:\n(?s:.*)no such package`, p.Run(1, "autopilot").Stderr)
	assert.Empty(t, p.model.Requests())
}

func TestAutopilotMayMendABaseThatFails(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotQuick+"gates: ['test -e T-002.txt']\n", "", nil)
	assert.NotContains(t, p.Run(0, "autopilot", "--allow-failing").Stdout, checksTheBase)
	assert.False(t, p.onlyPull().Draft)
}

func TestAutopilotChecksABaseOnlyOnce(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig+pilotQuick, "", func(turn scripted.Turn) scripted.Reply {
		if strings.Contains(turn.Prompt, "Quiet day") {
			return scripted.Say(`{"nothing_to_do": "all is well"}`)
		}
		return scripted.Say(pilotChoice)
	})
	p.Write("reports/tuesday.md", pilotReport+"Quiet day")
	assert.Equal(t, 1, strings.Count(p.Run(0, "autopilot").Stdout, checksTheBase), "for two reports")

	// The last task's gates have passed on the tree that is merged.
	p.onForge("branch", "-f", "main", pilotBranch)
	p.Write("reports/wednesday.md", pilotReport+"Quiet day again")
	assert.NotContains(t, p.Run(0, "autopilot").Stdout, checksTheBase)
	assert.Len(t, p.model.Requests(), 3)
}

func TestAutopilotsTimeLimitCoversTheCheckOfTheBase(t *testing.T) {
	t.Parallel()
	p := newPilot(t, "gates: ['sleep 600']\n", "", nil)
	assert.Contains(t, p.Run(2, "autopilot", "--max-duration", "2s").Stderr, "Reached the maximum duration of 2s")
	assert.Empty(t, p.model.Requests())
}
