package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"ralph/internal/testutil"
)

const (
	taskSeconds = 4
	// rounds is the length, in tasks, of each graph's best schedule.
	rounds = 5
)

// graph lists the tasks that each task needs. Those come before it.
type graph [][]int

// Each shape fills its workers for exactly that many rounds, or has a chain that long.
var shapes = []struct {
	name string
	make func(workers int) graph
}{
	// Half the workers have a chain each. The other tasks stand alone, and come first in the list.
	{"chains", func(workers int) graph {
		g := make(graph, workers/2*rounds)
		for i := range workers / 2 * rounds {
			if g = append(g, nil); i%rounds > 0 {
				g[len(g)-1] = []int{len(g) - 2}
			}
		}
		return g
	}},
	{"fan", func(workers int) graph {
		g, middle := graph{nil}, []int{}
		for range workers * (rounds - 2) {
			g, middle = append(g, []int{0}), append(middle, len(g))
		}
		return append(g, middle)
	}},
	{"random", func(workers int) graph {
		random, g := rand.New(rand.NewPCG(1, uint64(workers))), make(graph, workers*rounds)
		for i := workers; i < len(g); i++ {
			for range random.IntN(3) {
				g[i] = append(g[i], random.IntN(i/workers*workers))
			}
			g[i] = slices.Compact(g[i])
		}
		return g
	}},
}

// BenchmarkParallel times whole runs of agents that sleep. With tasks of equal
// length the ratio is to the best schedule. With uneven ones it is to the bound,
// the longer of the longest chain and the work for each worker, and to a
// scheduler that runs in waves at no cost of its own. Where the gates take half
// as long as a task, each of these includes their run on the base commit and on
// the finished branch.
func BenchmarkParallel(b *testing.B) {
	for _, lengths := range []string{"equal", "uneven"} {
		for _, workers := range []int{4, 16} {
			for _, shape := range shapes {
				for _, gate := range []float64{0, taskSeconds / 2} {
					b.Run(fmt.Sprintf("%s/workers=%d/%s/gate=%gs", lengths, workers, shape.name, gate), func(b *testing.B) {
						measureParallel(b, shape.make(workers), workers, gate, lengths == "uneven")
					})
				}
			}
		}
	}
}

func measureParallel(b *testing.B, g graph, workers int, gate float64, uneven bool) {
	random := rand.New(rand.NewPCG(2, 3))
	seconds, specs, ids := make([]float64, len(g)), make([]string, len(g)), make([]string, len(g))
	for i, needs := range g {
		sleep := taskSeconds
		if uneven {
			sleep += random.IntN(taskSeconds + 1)
		}
		seconds[i], ids[i] = float64(sleep)+gate, strconv.Itoa(i)+"-"+strconv.Itoa(sleep)
		var names []string
		for _, need := range needs {
			names = append(names, ids[need])
		}
		specs[i] = ids[i] + ":" + strings.Join(names, ",")
	}
	p := testutil.New(b)
	p.Tasks(specs...)
	p.Agent(`sleep "${RALPH_TASK_ID#*-}"; touch "$RALPH_TASK_ID"`)
	p.Config(fmt.Sprintf("gates: [sleep %g]\n", gate))
	p.Commit()
	// The first start on a machine copies the guest and asks the package clients.
	p.Run(0, "exec", "--engine=runc", "--", "true")
	began := time.Now()
	p.Run(0, "run", "--engine=runc", "--parallel", strconv.Itoa(workers), "--max-iterations=1000", "--calls=1000")
	took := time.Since(began).Seconds()

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took, "s")
	if uneven {
		b.ReportMetric(took/(bound(g, seconds, workers)+2*gate), "x-bound")
		b.ReportMetric(took/(waves(g, seconds, workers)+2*gate), "x-waves")
	} else {
		b.ReportMetric(took/(rounds*seconds[0]+2*gate), "x-best")
	}
}

func bound(g graph, seconds []float64, workers int) float64 {
	ends, work := make([]float64, len(g)), 0.0
	for i, needs := range g {
		for _, need := range needs {
			ends[i] = max(ends[i], ends[need])
		}
		ends[i] += seconds[i]
		work += seconds[i]
	}
	return max(slices.Max(ends), work/float64(workers))
}

// waves is the time of a scheduler that starts a batch of ready tasks, in the order of the list, and waits for all of it.
func waves(g graph, seconds []float64, workers int) (total float64) {
	done := map[int]bool{}
	for len(done) < len(g) {
		var wave []int
		for i, needs := range g {
			if !done[i] && len(wave) < workers && !slices.ContainsFunc(needs, func(need int) bool { return !done[need] }) {
				wave = append(wave, i)
			}
		}
		longest := 0.0
		for _, i := range wave {
			done[i], longest = true, max(longest, seconds[i])
		}
		total += longest
	}
	return total
}
