package bench

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

var soakIterations = flag.Int("soak.iterations", 1000, "length of the soak")

// vitals is what a run holds and has used, as an iteration starts.
type vitals struct {
	at time.Time
	// own is ralph's processor time, and children that of git, runc and the containers.
	own, children                    float64
	residentMB, peakMB               float64
	descriptors, threads, containers float64
}

func readVitals(p *testutil.Project, pid int, at time.Time) vitals {
	proc := "/proc/" + strconv.Itoa(pid)
	number := func(text string) float64 {
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(p.T, err)
		return value
	}
	read := func(name, after string) []string {
		content, err := os.ReadFile(proc + "/" + name)
		require.NoError(p.T, err)
		_, rest, _ := strings.Cut(string(content), after)
		return strings.Fields(rest)
	}
	count := func(dir string) float64 {
		entries, err := os.ReadDir(dir)
		require.NoError(p.T, err)
		return float64(len(entries))
	}
	stat := read("stat", ")")
	return vitals{
		at: at, own: number(stat[11]) + number(stat[12]), children: number(stat[13]) + number(stat[14]),
		residentMB: number(read("status", "VmRSS:")[0]) * 1024 / 1e6, peakMB: number(read("status", "VmHWM:")[0]) * 1024 / 1e6,
		descriptors: count(proc + "/fd"), threads: count(proc + "/task"), containers: count(filepath.Join(p.Base, "state/ralph/runc/bundles")),
	}
}

// soak runs so many iterations. It then ends the run with SIGQUIT, which makes Go list its goroutines.
func soak(p *testutil.Project, args []string, iterations int) (samples []vitals, goroutines float64) {
	events, out, err := os.Pipe()
	require.NoError(p.T, err)
	defer events.Close()
	process := p.Command(args...)
	process.Stdout = out
	// The soak may outlast the patience that tests have.
	process.Cancel, process.WaitDelay = nil, 0
	process.Begin()
	require.NoError(p.T, out.Close())
	for decoder := json.NewDecoder(bufio.NewReader(events)); len(samples) <= iterations; {
		var e journal.Event
		require.NoError(p.T, decoder.Decode(&e))
		if e.Kind == journal.IterationStarted {
			samples = append(samples, readVitals(p, process.Process.Pid, e.Time))
		}
	}
	require.NoError(p.T, process.Process.Signal(syscall.SIGQUIT))
	return samples, float64(strings.Count(process.End().Stderr, "\ngoroutine "))
}

// BenchmarkSoak compares the last tenth of a long run with the first. The goals are
// nothing that grows, and a ratio of at most 1.1.
func BenchmarkSoak(b *testing.B) {
	sandboxtest.Require(b, "runc")
	const warmUp, spare = 5, 10
	total, tenth := *soakIterations, *soakIterations/10
	ids := make([]string, warmUp+total+spare)
	for i := range ids {
		ids[i] = fmt.Sprintf("%04d", i)
	}
	args := []string{"run", "--json", "--engine", "runc", "--max-iterations", "1000000", "--calls", "1000000"}
	for b.Loop() {
		p := testutil.New(b)
		// A hundred files take turns, so that the project itself does not grow.
		p.Agent(`echo "$RALPH_TASK_ID" > "${RALPH_TASK_ID#??}.txt"; echo "A note on $RALPH_TASK_ID"` + "\n" + testutil.Claim("COMPLETE"))
		for i := range 100 {
			p.Write(fmt.Sprintf("%02d.txt", i), "")
		}
		p.Config("gates: [{name: check, cmd: 'test ! -e bad'}]\n")
		p.Tasks(ids...)
		p.Commit()

		_, goroutinesBefore := soak(p, args, warmUp)
		samples, goroutinesAfter := soak(p, args, total)
		p.Run(0, args...)
		assert.Equal(b, ids, p.Landed())
		left, err := os.ReadDir(filepath.Join(p.Base, "state/ralph/runc/bundles"))
		require.NoError(b, err)
		assert.Empty(b, left)

		first, last := samples[:tenth+1], samples[total-tenth:]
		for unit, of := range map[string]func(vitals) float64{
			"time":      func(v vitals) float64 { return v.at.Sub(first[0].at).Seconds() },
			"own-cpu":   func(v vitals) float64 { return v.own },
			"child-cpu": func(v vitals) float64 { return v.children },
		} {
			b.ReportMetric((of(last[tenth])-of(last[0]))/(of(first[tenth])-of(first[0])), unit+"-last/first")
		}
		for unit, of := range map[string]func(vitals) float64{
			"MB":          func(v vitals) float64 { return v.residentMB },
			"descriptors": func(v vitals) float64 { return v.descriptors },
			"threads":     func(v vitals) float64 { return v.threads },
			"containers":  func(v vitals) float64 { return v.containers },
		} {
			b.ReportMetric(mostOf(first, of), unit+"-first")
			b.ReportMetric(mostOf(last, of), unit+"-last")
		}
		b.ReportMetric(last[tenth].peakMB, "MB-peak")
		b.ReportMetric(goroutinesBefore, "goroutines-first")
		b.ReportMetric(goroutinesAfter, "goroutines-last")
	}
}

func mostOf(samples []vitals, of func(vitals) float64) (most float64) {
	for _, sample := range samples {
		most = max(most, of(sample))
	}
	return most
}
