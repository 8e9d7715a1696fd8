package tasks_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// readAndMark returns a job that reads a chain of count tasks and marks them all done. The last task comes first, so
// that the search for cycles has to follow the whole chain.
func readAndMark(t testing.TB, style style, count int) func() {
	chain := randomTasks(rand.New(rand.NewPCG(1, 0)), count)
	slices.Reverse(chain)
	text := style.write(chain)
	return func() {
		list := parse(t, style.file, text)
		_, err := list.WithStates(allIDs(list), nil)
		require.NoError(t, err)
	}
}

func BenchmarkReadAndMark(b *testing.B) {
	for _, style := range styles {
		for _, count := range []int{1_000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", style.file, count), func(b *testing.B) {
				job := readAndMark(b, style, count)
				b.ReportAllocs()
				for b.Loop() {
					job()
				}
			})
		}
	}
}

func TestMemoryGrowsInStepWithTasks(t *testing.T) {
	allocated := func(job func()) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		job()
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, style := range styles {
		assert.Less(t, allocated(readAndMark(t, style, 3_000))/allocated(readAndMark(t, style, 300)), 12.0, style.file)
	}
}
