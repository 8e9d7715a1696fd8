package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/scripted"
)

// plansOneTask is a planner that gives one task, and only if both of its prompts ask for that few.
const plansOneTask = `case $RALPH_ROLE:$prompt in
prd:*'as few as the work needs, and at most 15.'*) ;;
tasks:*'as few tasks as the work needs, and at most 15.'*) echo '{"project": "app", "branchName": "b", "description": "d", "tasks": [
{"id": "a", "title": "Add the check", "acceptanceCriteria": ["It works"], "priority": 1, "passes": false}]}' >"$RALPH_OUTPUT"; exit;;
prd:*|tasks:*) exit 0;;
esac`

func TestAutopilotPlansOneTaskForASmallFix(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotQuick+"gates: ['true']\n", plansOneTask, nil)
	result := p.Run(0, "autopilot")
	assert.Contains(t, result.Stdout, "Wrote 1 task: ")
	assert.Contains(t, result.Stdout, "Autopilot complete: 1 of 1 task done")
	assert.Equal(t, "chore: add 1 task for "+pilotBranch, p.onForge("log", "-1", "--format=%s", pilotBranch+"~"))
	assert.False(t, p.onlyPull().Draft)
}

func TestAutopilotHoldsThePlannerToAMinimumThatIsSet(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotQuick+"gates: []\nautopilot: {tasks: {min_count: 3}}\n",
		`echo "$prompt" | grep -q 'at least 3 and' || exit 0`, nil)
	assert.Contains(t, p.Run(1, "autopilot").Stderr, "the list has 2 tasks, and must have 3 to 15")
}

// carryOnLines returns the commands that ralph names for carrying on.
func carryOnLines(output string) (commands []string) {
	for _, found := range regexp.MustCompile(`Carry on: (.*)`).FindAllStringSubmatch(output, -1) {
		commands = append(commands, found[1])
	}
	return commands
}

func TestAutopilotNamesOneCommandToCarryOnAndItKeepsTheFlags(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig+pilotQuick, "", nil)
	const again = "ralph autopilot --no-create-pr --max-iterations 1 --resume"
	stopped := p.Run(2, "autopilot", "--no-create-pr", "--max-iterations", "1").Stdout
	require.Equal(t, []string{again, again}, carryOnLines(stopped), "the run's summary, and autopilot's")
	assert.Contains(t, stopped, "stopped while executing: 1 of 2 tasks done")

	carried := p.Run(0, strings.Fields(again)[1:]...).Stdout
	assert.Regexp(t, `Carrying on run \S+, for the report reports/monday.md, which stopped while executing`, carried)
	assert.Empty(t, p.forge.Pulls())
	assert.Empty(t, carryOnLines(p.Run(0, "autopilot").Stdout))
}

func TestAutopilotWithNothingToDoNamesTheRunThatIsUnfinished(t *testing.T) {
	t.Parallel()
	p := newPilot(t, pilotConfig, "", scripted.Steps(scripted.Say("I would rather not")))
	stopped := p.Run(1, "autopilot").Stdout
	assert.Contains(t, stopped, "stopped while analyzing: no task was planned")
	idle := p.Run(0, "autopilot").Stdout
	assert.Regexp(t, `no new report\n.* for the report reports/monday.md, stopped while analyzing\n`, idle)
	assert.Equal(t, []string{"ralph autopilot --resume", "ralph autopilot --resume"}, carryOnLines(stopped+idle))
}
