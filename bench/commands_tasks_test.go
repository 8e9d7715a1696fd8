package bench

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

const (
	taskText      = "Do what the title says, in the style of the code around it."
	taskCriterion = "It works as described"
)

func taskID(i int) string { return fmt.Sprintf("%05d", i) }

// jsonList is a prd.json of about 250 bytes a task. needs gives the task that one waits for, if there is one.
func jsonList(tasks int, needs func(i int) (int, bool)) string {
	lines := make([]string, tasks)
	for i := range lines {
		dependsOn := ""
		if need, found := needs(i); found {
			dependsOn = `"` + taskID(need) + `"`
		}
		lines[i] = fmt.Sprintf(`  {"id": %q, "title": "Build part %d", "description": %q, "acceptanceCriteria": [%q], "dependsOn": [%s], "passes": false}`,
			taskID(i), i, taskText, taskCriterion, dependsOn)
	}
	return "{\"project\": \"test\", \"tasks\": [\n" + strings.Join(lines, ",\n") + "\n]}\n"
}

// everyOther has each second task wait for the one before it.
func everyOther(i int) (int, bool) { return i - 1, i%2 == 1 }

func markdownList(tasks int) string {
	var text strings.Builder
	text.WriteString("# test\n")
	for i := range tasks {
		fmt.Fprintf(&text, "\n## Task %s: Build part %d\n\n%s\n\n- [ ] %s\n", taskID(i), i, taskText, taskCriterion)
	}
	return text.String()
}

// taskSource is a place for tasks. Its fill puts that many there, and returns the arguments that name them.
type taskSource struct {
	name  string
	sizes []int
	fill  func(p *testutil.Project, tasks int) []string
}

func fileSource(name string, tracked bool, text func(tasks int) string) taskSource {
	label := map[bool]string{true: "tracked", false: "untracked"}[tracked]
	return taskSource{name + "/" + label, []int{10, 1_000, 10_000}, func(p *testutil.Project, tasks int) []string {
		if p.Write(name, text(tasks)); tracked {
			p.Commit()
		}
		return []string{name}
	}}
}

func taskSources() []taskSource {
	prd := func(tasks int) string { return jsonList(tasks, everyOther) }
	return []taskSource{
		fileSource("prd.json", true, prd), fileSource("prd.json", false, prd),
		fileSource("plan.md", true, markdownList), fileSource("plan.md", false, markdownList),
		{"prompt", []int{1}, func(p *testutil.Project, _ int) []string {
			p.Write("PROMPT.md", taskText)
			return []string{"--prompt=PROMPT.md"}
		}},
		{"beads", []int{10, 1_000}, fillBeads},
	}
}

func fillBeads(p *testutil.Project, tasks int) []string {
	testutil.Need(p.T, "bd")
	p.Setenv("HOME", p.Base)
	p.Setenv("BD_DISABLE_METRICS", "1")
	var lines strings.Builder
	lines.WriteString(`{"id": "t-e", "title": "Test", "issue_type": "epic"}` + "\n")
	for i := range tasks {
		fmt.Fprintf(&lines, `{"id": "t-e.%d", "title": "Build part %[1]d", "description": %q, "dependencies": [{"depends_on_id": "t-e", "type": "parent-child"}]}`+"\n", i+1, taskText)
	}
	timedOnce(p, "", "bd", "init", "--quiet", "--prefix=t")
	timedOnce(p, lines.String(), "bd", "import", "-")
	return []string{"--beads=t-e"}
}

// BenchmarkTaskSources times `run --dry-run`, and what a run adds to each task: the mean time from one agent's exit to
// the next one's start, with no gates. The baseline of that is a tracked prd.json of ten tasks.
func BenchmarkTaskSources(b *testing.B) {
	sandboxtest.Require(b, "runc")
	project := func(b *testing.B, source taskSource, tasks int) (*testutil.Project, []string) {
		p := projectOf(b, 100)
		p.Config("gates: []\n")
		return p, append([]string{"run"}, source.fill(p, tasks)...)
	}
	baseline := sync.OnceValue(func() cost { return perTask(project(b, taskSources()[0], 10)) })
	for _, source := range taskSources() {
		for _, tasks := range source.sizes {
			b.Run(fmt.Sprintf("%s/tasks=%d", source.name, tasks), func(b *testing.B) {
				p, args := project(b, source, tasks)
				b.Run("dry-run", func(b *testing.B) {
					timeCommand(b, p, fmt.Sprintf("%d pending / %[1]d total", tasks), append(args, "--dry-run")...)
				})
				if tasks != 1_000 || source.name == "beads" {
					b.Run("task", func(b *testing.B) { perTask(p, args).against(b, "small", baseline()) })
				}
			})
		}
	}
}

// perTask runs a few iterations. Its processor time is that of the whole run, shared among them.
func perTask(p *testutil.Project, args []string) (c cost) {
	const iterations = 5
	// Beads takes longer to close a task than any real agent would take for the next.
	seconds := map[bool]string{false: "0.5", true: "2.5"}[strings.HasPrefix(args[1], "--beads")]
	p.Agent("sleep " + seconds + `; echo "$RALPH_TASK_ID $RALPH_ATTEMPT" >>work.txt`)
	process := p.Command(append(args, "--json", "--engine=runc", "--max-iterations", strconv.Itoa(iterations))...).Begin()
	result := process.End()
	require.Equal(p.T, journal.AtLimit.ExitCode(), result.Code, result.Stderr)
	exits := p.Events(result, journal.AgentFinished)
	require.Len(p.T, exits, iterations)
	require.Equal(p.T, iterations, p.Events(result, journal.RunFinished)[0].Summary.Commits)
	for i, exit := range exits[1:] {
		c.clock += (exit.Time.Sub(exits[i].Time) - time.Duration(exit.Seconds*float64(time.Second))) / (iterations - 1)
	}
	c.cpu = (process.ProcessState.UserTime() + process.ProcessState.SystemTime()) / iterations
	return c
}
