package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"ralph/internal/testutil"
)

// repositories are repositories that are large in different ways.
var repositories = []struct {
	name string
	make func(*testing.B) *testutil.Project
}{
	{"files=1000", func(b *testing.B) *testutil.Project { return projectOf(b, 1_000) }},
	{"files=100000", func(b *testing.B) *testutil.Project { return projectOf(b, 100_000) }},
	{"commits=50000", withLongHistory},
}

// withLongHistory has 1,000 files, and commits that change one each.
func withLongHistory(b *testing.B) *testutil.Project {
	p, random := projectOf(b, 1_000), rand.New(rand.NewPCG(1, 1))
	commits := bytes.NewBufferString("reset refs/heads/main\nfrom refs/heads/main^0\n")
	for i := range 50_000 {
		commits.WriteString(commitHeader(1+i) + fileChange(random.IntN(1_000), fmt.Sprintf("This is change %d.\n", i)))
	}
	fastImport(b, p, commits)
	p.Git("repack", "-adq")
	return p
}

// BenchmarkStart gives the time from the command to the agent's start, on Docker, beside `git worktree add` and one `docker run`.
// The first start in a checkout has what ralph caches for the whole machine, unless the caches are empty.
// A new worker is the second of `--parallel 2`, where only one has worked before. exec is a whole `ralph exec true`, beside the `docker run` alone.
func BenchmarkStart(b *testing.B) {
	for _, repository := range repositories {
		b.Run(repository.name, func(b *testing.B) {
			p := repository.make(b)
			container, rounds := oneDockerRun(b, p), 3
			cold := lastStart(b, p, 1)
			// Nothing is deleted meanwhile: on some file systems that slows what is made next.
			var baselines, firsts, seconds, workers []time.Duration
			for round := range rounds {
				began := time.Now()
				p.Git("worktree", "add", "-q", "--detach", filepath.Join(p.Base, fmt.Sprint("worktree", round)))
				baselines = append(baselines, time.Since(began)+container)
				// Ralph knows a checkout by its state folder.
				p.Setenv("XDG_STATE_HOME", filepath.Join(p.Base, fmt.Sprint("state", round)))
				firsts = append(firsts, lastStart(b, p, 1))
				seconds = append(seconds, lastStart(b, p, 1))
				workers = append(workers, lastStart(b, p, 2))
			}
			exec := func() time.Duration {
				began := time.Now()
				p.Run(0, "exec", "--engine", "docker", "true")
				return time.Since(began)
			}
			baseline, firstExec, laterExec := median(baselines), exec(), medianOf(5, exec)
			b.Run("empty-caches", func(b *testing.B) { report(b, cold, "worktree+run", baseline) })
			b.Run("first", func(b *testing.B) { report(b, median(firsts), "worktree+run", baseline) })
			b.Run("second", func(b *testing.B) { report(b, median(seconds), "worktree+run", baseline) })
			b.Run("new-worker", func(b *testing.B) { report(b, median(workers), "worktree+run", baseline) })
			b.Run("first-exec", func(b *testing.B) { report(b, firstExec, "worktree+run", baseline) })
			b.Run("exec", func(b *testing.B) { report(b, laterExec, "docker-run", container) })
		})
	}
}

// lastStart gives each worker one task, and returns how long the last agent took to start.
func lastStart(b *testing.B, p *testutil.Project, workers int) time.Duration {
	b.Helper()
	planTasks(p, workers, `date +%s%N > start-$RALPH_TASK_ID; sleep 0.5`, "[]")
	began := time.Now()
	p.Run(0, "run", "--engine", "docker", "--parallel", fmt.Sprint(workers))
	p.Git("merge", "-q", "--ff-only", testutil.Branch)
	var record strings.Builder
	for id := range workers {
		record.WriteString(p.Read(fmt.Sprint("start-", id)))
	}
	return slices.MaxFunc(parseTimes(b, record.String()), time.Time.Compare).Sub(began)
}
