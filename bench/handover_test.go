package bench

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

const (
	iterations = 10
	// standIn works for a second. Its one change to the project is a record of when it started and ended.
	standIn = `date +%s%N >> times; sleep 1; date +%s%N >> times`
)

var engineNames = []string{"docker", "containerd", "runc"}

// BenchmarkHandOver gives the median time from one agent's exit to the next one's start, with no gates.
func BenchmarkHandOver(b *testing.B) {
	forEachSize(b, func(b *testing.B, p *testutil.Project) {
		needEmptyImage(b, p)
		others := []struct {
			name string
			loop func(*testing.B, *testutil.Project)
			took time.Duration
		}{{name: "loop", loop: bareLoop}, {name: "sandcastle-bwrap", loop: sandcastleOn("bwrap")}, {name: "sandcastle-docker", loop: sandcastleOn("docker")}}
		fastest, base := time.Duration(math.MaxInt64), p.Git("rev-parse", "HEAD")
		for i, other := range others {
			other.loop(b, p)
			others[i].took = medianGap(b, p.Read("times"))
			fastest = min(fastest, others[i].took)
			p.Git("reset", "-q", "--hard", base)
		}
		for _, other := range others {
			b.Run(other.name, func(b *testing.B) { report(b, other.took, "fastest", fastest) })
		}
		for _, engine := range engineNames {
			for _, level := range []string{"moderate", "strict"} {
				b.Run("ralph-"+engine+"-"+level, func(b *testing.B) {
					report(b, handOver(b, p, engine, level, "[]"), "fastest", fastest)
				})
			}
		}
	})
}

// BenchmarkTrivialGate gives the time that a gate which does nothing adds to the hand-over.
func BenchmarkTrivialGate(b *testing.B) {
	p := projectOf(b, 1_000)
	baseline := oneDockerRun(b, p)
	for _, engine := range engineNames {
		b.Run(engine, func(b *testing.B) {
			without := handOver(b, p, engine, "moderate", "[]")
			report(b, handOver(b, p, engine, "moderate", "[{name: nothing, cmd: 'true'}]")-without, "docker-run", baseline)
		})
	}
}

// handOver has ralph work through tasks that are new to the project.
func handOver(b *testing.B, p *testutil.Project, engine, level, gates string) time.Duration {
	b.Helper()
	sandboxtest.Require(b, engine)
	planTasks(p, iterations, standIn, gates)
	p.Run(0, "run", "--engine", engine, "--safety-level", level)
	return medianGap(b, takeRecord(p))
}

func planTasks(p *testutil.Project, count int, agent, gates string) {
	var ids []string
	for i := range count {
		ids = append(ids, strconv.Itoa(i))
	}
	p.Tasks(ids...)
	p.Agent(agent)
	p.Config("gates: " + gates + "\nlimits: {calls_per_hour: 10000}\n")
	p.Commit()
}

// takeRecord merges the run branch, and returns and removes the stand-in's record.
func takeRecord(p *testutil.Project) string {
	p.Git("merge", "-q", "--ff-only", testutil.Branch)
	defer p.Git("rm", "-q", "times")
	return p.Read("times")
}

func parseTimes(b *testing.B, record string) (times []time.Time) {
	b.Helper()
	for field := range strings.FieldsSeq(record) {
		nanoseconds, err := strconv.ParseInt(field, 10, 64)
		require.NoError(b, err)
		times = append(times, time.Unix(0, nanoseconds))
	}
	return times
}

// medianGap reads the stand-in's record.
func medianGap(b *testing.B, record string) time.Duration {
	b.Helper()
	times := parseTimes(b, record)
	require.Len(b, times, 2*iterations)
	var gaps []time.Duration
	for start := 2; start < len(times); start += 2 {
		gaps = append(gaps, times[start].Sub(times[start-1]))
	}
	return median(gaps)
}
