package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
)

// newRacingProject is newProject with a ralph that has the race detector.
func newRacingProject(t *testing.T, agent string, tasks ...string) *testutil.Project {
	t.Helper()
	t.Parallel()
	p := newProject(t, agent, tasks...)
	p.Binary = testutil.RaceBinary(t)
	return p
}

func TestChainRunsInOrderWithSpareWorkers(t *testing.T) {
	p := newRacingProject(t, `echo *.txt > "$RALPH_TASK_ID.saw"; `+writesOwnFile, "c:b", "b:a", "a")
	result := p.Run(0, "run", "--parallel", "3")
	assert.Equal(t, []string{"a", "b", "c"}, p.Landed())
	assert.Equal(t, "a.txt", p.Show("b.saw"))
	assert.Equal(t, "a.txt b.txt", p.Show("c.saw"))
	assert.Contains(t, result.Stdout, "[ralph] [b] Iteration 2: Processing Task b\n[ralph] [b] Agent invocation complete (exit 0)\n")
}

// editsOneLine is an agent that adds its task to the one line of a file. It then runs onConflict, if it was given one.
func editsOneLine(onConflict string) string {
	return `if grep -q '^<<<<<<<' line; then ` + onConflict + `; else sed -i "s/$/ $RALPH_TASK_ID/" line; fi`
}

func TestConflictGoesBackToTheLaterTask(t *testing.T) {
	p := newRacingProject(t, editsOneLine(`cat > prompt; echo start a b > line`), "a", "b")
	p.Write("line", "start\n")
	p.Config("gates: ['cat line']\nlimits: {attempts_per_task: 1}\n")
	p.Commit()
	result := p.Run(0, "run", "--parallel", "2", "--json")
	landed := p.Landed()
	require.Len(t, landed, 2)
	assert.Equal(t, "start a b", p.Show("line"))
	assert.Contains(t, p.Show("prompt"), "conflicts with work that landed meanwhile, in line")
	assert.Contains(t, p.Show("prompt"), "Task "+landed[0]+"\n\nThe two sides conflict")
	assert.Equal(t, 1, p.Task(landed[1]).Attempts, "losing a race costs no attempt")
	assert.Equal(t, landed[1], p.Events(result, journal.GateFinished)[2].Task, "the resolution is verified")
}

func TestFailedMergeLandsNoMarkersAndLeavesTheCheckoutAlone(t *testing.T) {
	p := newRacingProject(t, editsOneLine(`date +%N > other`), "a", "b")
	p.Write("line", "start\n")
	p.Commit()
	p.Write("line", "the user's own\r\n")
	p.Write("untracked", "also theirs")
	before := p.Git("status", "--porcelain")
	result := p.Run(3, "run", "--parallel", "2")
	require.Len(t, p.Landed(), 1)
	assert.Equal(t, "start "+p.Landed()[0], p.Show("line"))
	assert.Contains(t, result.Stdout, "conflict markers are left in line")
	assert.Equal(t, "the user's own\r\n", p.Read("line"))
	assert.Equal(t, "also theirs", p.Read("untracked"))
	assert.Equal(t, before, p.Git("status", "--porcelain"))
}

func TestPairThatFailsTogetherCostsNoAttempt(t *testing.T) {
	p := newRacingProject(t, writesOwnFile+`if [ "$RALPH_ATTEMPT" = 2 ]; then cat > reconciled; fi`, "a", "b")
	p.Config("gates: [{name: pair, cmd: 'if test -e a.txt -a -e b.txt -a ! -e reconciled; then echo they clash; exit 1; fi'}]\nlimits: {attempts_per_task: 1}\n")
	p.Commit()
	p.Run(0, "run", "--parallel", "2")
	assert.ElementsMatch(t, []string{"a", "b"}, p.Landed())
	assert.Contains(t, p.Show("reconciled"), "it passes on its own, but together with work that landed meanwhile the gate pair exited with 1")
	assert.Contains(t, p.Show("reconciled"), "they clash")
}

func TestTwentyTasksOnThreeWorkers(t *testing.T) {
	var ids []string
	for i := range 20 {
		ids = append(ids, fmt.Sprintf("t%02d", i))
	}
	p := newRacingProject(t, keepsItsPrompt+`echo "learnt in $RALPH_TASK_ID."`, append(ids, "last:"+strings.Join(ids, ","))...)
	p.Config("gates: []\nsetup: ['date +%s%N > /cache/installed']\n")
	p.Commit()
	result := p.Run(0, "run", "--parallel", "3", "--json")
	assert.ElementsMatch(t, append(ids, "last"), p.Landed())
	for _, id := range ids {
		assert.Contains(t, p.Show("last.prompt"), "learnt in "+id+".")
	}
	assert.Equal(t, strings.ReplaceAll(p.Git("show", "main:prd.json"), "false", "true"), p.Show("prd.json"))
	assert.Len(t, p.Events(result, journal.IterationStarted), 21)
	assert.Len(t, p.Events(result, journal.SetupStarted), 1, "each worker starts from the one setup")
	assert.Equal(t, "refs/heads/main\nrefs/heads/"+testutil.Branch, p.Git("for-each-ref", "--format=%(refname)"))
	assert.Empty(t, p.Git("status", "--porcelain", "--ignored"))
}

func TestWorkersNeverOvershootTheIterations(t *testing.T) {
	p := newRacingProject(t, writesOwnFile, "a", "b", "c", "d", "e")
	p.Config("gates: []\nsafety: {memory: 100t}\n")
	result := p.Run(2, "run", "--parallel", "4", "--max-iterations", "3")
	assert.Len(t, p.Landed(), 3)
	assert.Equal(t, 3, p.Status().Iterations)
	assert.Contains(t, result.Stdout, "WARNING: 4 workers may use 100TiB of memory each")
}

func TestDryRunShowsThePlanByWorker(t *testing.T) {
	t.Parallel()
	p := newProject(t, "", "x", "y", "a", "b:a", "c:b")
	assert.Contains(t, p.Run(0, "run", "--dry-run", "--parallel", "2").Stdout, "[ralph]   Worker 1: a, b, c\n[ralph]   Worker 2: x, y\n")
}

// randomAgent does what its task's id says: "bad" always fails, "flaky" at first, and "clash" edits a line that others edit.
const randomAgent = `
for need in $(sed -n "s/.*\"id\": \"$RALPH_TASK_ID\".*\[\(.*\)\].*/\1/p" prd.json | tr -d '"' | tr , ' '); do
	test -e "$need.txt" || touch started-early
done
sleep "0.$(od -An -N1 -tu1 /dev/urandom | tr -d ' ')"
rm -f bad
case $RALPH_TASK_ID.$RALPH_ATTEMPT in
bad*|flaky*.1) date +%N > bad ;;
clash*) echo "$(git show HEAD:line) $RALPH_TASK_ID" > line ;;
esac
` + writesOwnFile

// attestingGate prints the tree that its files make, whatever git's HEAD says.
const attestingGate = `gates: ['! cat bad 2>/dev/null && rm .git/index && git add -A && echo "passed as $(git write-tree)"']` + "\n"

func TestEveryCommitPassedAsThatVeryTree(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			specs, doomed := randomTasks(rand.New(rand.NewPCG(seed, 7)))
			p := newProject(t, randomAgent, specs...)
			p.Write("line", "start\n")
			p.Config(attestingGate + "limits: {attempts_per_task: 2}\n")
			p.Commit()
			result := p.Run(3, "run", "--parallel", "4", "--json")

			var attested strings.Builder
			logs, _ := filepath.Glob(p.Events(result, journal.RunFinished)[0].Summary.Logs + "/logs/*/" + journal.GatesLog)
			for _, log := range logs {
				content, err := os.ReadFile(log)
				require.NoError(t, err)
				attested.Write(content)
			}
			for tree := range strings.FieldsSeq(p.Git("log", "--format=%T", "main.."+testutil.Branch)) {
				assert.Contains(t, attested.String(), "passed as "+tree)
			}
			assert.NotContains(t, p.Files(), "started-early")
			for _, spec := range specs {
				id, _, _ := strings.Cut(spec, ":")
				assert.Equal(t, !doomed[id], slices.Contains(p.Landed(), id), id)
				assert.Equal(t, !doomed[id] && strings.HasPrefix(id, "clash"), slices.Contains(strings.Fields(p.Show("line")), id), id)
			}
		})
	}
}

// randomTasks makes a graph with one task that always fails. doomed holds that one, and all that depend on it.
func randomTasks(random *rand.Rand) (specs []string, doomed map[string]bool) {
	const count = 9
	var ids []string
	doomed = map[string]bool{}
	failing := 2 + random.IntN(count-2)
	for i := range count {
		id := []string{"good", "flaky", "clash", "clash"}[random.IntN(4)] + strconv.Itoa(i)
		if i == failing {
			id, doomed["bad"] = "bad", true
		}
		var needs []string
		for _, earlier := range ids {
			if random.IntN(6) == 0 {
				needs, doomed[id] = append(needs, earlier), doomed[id] || doomed[earlier]
			}
		}
		ids, specs = append(ids, id), append(specs, id+":"+strings.Join(needs, ","))
	}
	return specs, doomed
}
