//go:build heavy

package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/sandbox/kubernetes"
)

// Run these with: go test -tags heavy -run '^$' -bench . -benchtime 1x ./e2e/cluster

func reportMedian(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(times[len(times)/2].Microseconds())/1000, "ms")
}

// BenchmarkPodStart gives the median time until a pod's command runs, with the image on the node.
func BenchmarkPodStart(b *testing.B) {
	engine := newSpace(b, "start").open(kubernetes.Settings{}, "")
	spec := catSpec(prepare(b, engine, debianLike(b)))
	var times []time.Duration
	for range 9 {
		began := time.Now()
		container, err := engine.Start(b.Context(), spec)
		times = append(times, time.Since(began))
		require.NoError(b, err)
		require.NoError(b, container.Close())
	}
	reportMedian(b, times)
}

// BenchmarkHandOver gives the median time from one agent's exit to the next one's
// start, with no gates, where an agent works for long enough for the next pod to be ready.
func BenchmarkHandOver(b *testing.B) {
	for name, settings := range map[string]string{"emptydir": "", "claim": "storage_class: claim"} {
		b.Run(name, func(b *testing.B) {
			s := newSpace(b, name)
			s.closeSandboxes("drop")
			s.provideVolumes(4)
			p := s.project("", "", `sleep 8; echo >"$RALPH_TASK_ID"`, "a", "b", "c", "d", "e", "f")
			p.Config(fmt.Sprintf("sandbox: {engine: kubernetes, image: %q, kubernetes: {%s}}\ngates: []\n", debianLike(b), settings))
			result := p.Run(0, "run", "--trust", "--json")
			finished := p.Events(result, journal.AgentFinished)
			var times []time.Duration
			for i, started := range p.Events(result, journal.AgentStarted)[1:] {
				times = append(times, started.Time.Sub(finished[i].Time))
			}
			reportMedian(b, times)
		})
	}
}
