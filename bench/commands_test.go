package bench

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
)

// cost is the time that something takes, by the clock and of the processors.
type cost struct{ clock, cpu time.Duration }

// timed runs a program in a project a few times, and gives the medians. Its output goes nowhere.
func timed(p *testutil.Project, program string, args ...string) cost {
	const fewest, most, enough = 3, 15, 500 * time.Millisecond
	var clocks, cpus []time.Duration
	for first := time.Now(); len(clocks) < fewest || len(clocks) < most && time.Since(first) < enough; {
		c := timedOnce(p, "", program, args...)
		clocks, cpus = append(clocks, c.clock), append(cpus, c.cpu)
	}
	return cost{median(clocks), median(cpus)}
}

func timedOnce(p *testutil.Project, input, program string, args ...string) cost {
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = p.Dir, p.Env, strings.NewReader(input), &stderr
	began := time.Now()
	require.NoError(p.T, cmd.Run(), "%s %s: %s", program, args, &stderr)
	return cost{time.Since(began), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
}

// against reports a cost, and its ratio to that of a baseline.
func (c cost) against(b *testing.B, name string, baseline cost) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.clock.Seconds()*1000, "ms")
	b.ReportMetric(c.cpu.Seconds()*1000, "cpu-ms")
	b.ReportMetric(float64(c.clock)/float64(baseline.clock), "x-"+name)
}

// timeCommand times one of ralph's commands, which must print want. The baseline is `ralph version`, which only starts the program.
func timeCommand(b *testing.B, p *testutil.Project, want string, args ...string) {
	require.True(b, strings.Contains(p.Run(0, args...).Stdout, want), "ralph %s does not print %q", args, want)
	timed(p, p.Binary, args...).against(b, "start", timed(p, p.Binary, "version"))
}
