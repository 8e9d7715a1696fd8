package bench

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

// BenchmarkHistory times status, logs and report, after real runs on the simulated engine.
func BenchmarkHistory(b *testing.B) {
	for _, size := range []struct{ tasks, runs int }{{10, 1}, {1_000, 1}, {1_000, 20}} {
		b.Run(fmt.Sprintf("tasks=%d/runs=%d", size.tasks, size.runs), func(b *testing.B) {
			s := &simulation{workers: 5, tasks: size.tasks, breakEvery: 100, requestBytes: []int{1_000}, modelTime: time.Millisecond}
			p := projectOf(b, 1000)
			args := s.prepare(p)
			for range size.runs - 1 {
				p.Run(journal.AtLimit.ExitCode(), append(args, "--max-iterations", strconv.Itoa(size.tasks/size.runs))...)
			}
			p.Run(0, args...)
			last, headline := taskID(size.tasks-1), fmt.Sprintf("%d of %[1]d tasks done", size.tasks)
			for _, c := range []struct {
				name, want string
				args       []string
			}{
				{"status", last, []string{"status"}},
				{"logs", last + ", attempt 1", []string{"logs"}},
				{"logs-of-a-task", last + ", attempt 1", []string{"logs", last}},
				{"report", headline, []string{"report"}},
				{"report-html", headline, []string{"report", "--html", p.Base + "/report.html"}},
			} {
				b.Run(c.name, func(b *testing.B) { timeCommand(b, p, c.want, c.args...) })
			}
		})
	}
}

// BenchmarkLargeLogs times `ralph logs` on 20 gates' logs that are as large as a log gets, and in colour. The
// baseline is sed, taking the colours out of the same files.
func BenchmarkLargeLogs(b *testing.B) {
	sandboxtest.Require(b, "runc")
	p := testutil.New(b)
	p.Agent(`touch "$RALPH_TASK_ID"`)
	p.Write("gate", "#!/bin/sh\nyes \"$(printf '\\033[32mPASS\\033[0m src/parts/part.test.ts: it does as its title says (12 ms)')\" | head -c 3000000\n")
	p.Config("gates: [./gate]\n")
	p.Write("prd.json", jsonList(20, everyOther))
	p.Commit()
	p.Run(0, "run", "--engine=runc")
	logs, err := filepath.Glob(p.Base + "/state/ralph/checkouts/*/runs/1/logs/*/*")
	require.NoError(b, err)
	require.Greater(b, len(p.Run(0, "logs").Stdout), 40<<20)
	timed(p, p.Binary, "logs").against(b, "sed", timed(p, "sed", append([]string{"s/\x1b\\[[0-9;]*m//g"}, logs...)...))
}
