package schedule

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func rounds(tasks []Task, workers int) [][]int {
	return New(tasks).Rounds(make([]State, len(tasks)), workers)
}

func TestRounds(t *testing.T) {
	// Three urgent tasks that stand alone, and a chain of three that is not urgent.
	mixed := []Task{{Rank: 1}, {Rank: 1}, {Rank: 1}, {Rank: 2}, {Rank: 2, Needs: []int{3}}, {Rank: 2, Needs: []int{4}}}
	for name, test := range map[string]struct {
		tasks   []Task
		workers int
		want    [][]int
	}{
		"priority, then the order of the list":  {[]Task{{Rank: 2}, {Rank: 1}, {Rank: 1}}, 1, [][]int{{1}, {2}, {0}}},
		"a dependency comes before priority":    {[]Task{{Rank: 1, Needs: []int{1}}, {Rank: 9}}, 1, [][]int{{1}, {0}}},
		"a chain is never run at once":          {[]Task{{}, {Needs: []int{0}}, {Needs: []int{1}}}, 3, [][]int{{0}, {1}, {2}}},
		"one worker ignores chains":             {mixed, 1, [][]int{{0}, {1}, {2}, {3}, {4}, {5}}},
		"a chain that would idle workers leads": {mixed, 2, [][]int{{3, 0}, {4, 1}, {2, 5}}},
	} {
		assert.Equal(t, test.want, rounds(test.tasks, test.workers), name)
	}
}

func TestPriorityLeadsWhileChainsHaveSlack(t *testing.T) {
	tasks := append(make([]Task, 40), Task{Rank: 1}, Task{Rank: 1, Needs: []int{40}})
	assert.Equal(t, []int{0, 1}, rounds(tasks, 2)[0])
}

func TestNextWaitsForNoWave(t *testing.T) {
	graph := New([]Task{{}, {}, {Needs: []int{0}}, {Needs: []int{1}}, {}, {Needs: []int{4}}})
	assert.Equal(t, []int{2}, graph.Next([]State{Done, Running, Open, Open, Held, Open}, 3, 2))
	assert.Empty(t, graph.Next([]State{Done, Running, Open, Open, Held, Open}, 3, 0))
}

// packed makes a graph that fills every worker in every round, so that no schedule is shorter than length.
func packed(random *rand.Rand, workers, length int) []Task {
	place := random.Perm(workers * length)
	tasks := make([]Task, len(place))
	for slot, i := range place {
		tasks[i].Rank = random.IntN(len(place))
		for range random.IntN(3) {
			if earlier := slot / workers * workers; earlier > 0 {
				tasks[i].Needs = append(tasks[i].Needs, place[max(0, earlier-1-random.IntN(2*workers))])
			}
		}
	}
	return tasks
}

func TestRandomGraphsRunWithinATenthOfTheBestSchedule(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		workers, length := 2+random.IntN(15), 10+random.IntN(20)
		tasks := packed(random, workers, length)
		got := rounds(tasks, workers)
		var done []int
		for _, round := range got {
			require.LessOrEqual(t, len(round), workers)
			for _, i := range round {
				require.Subset(t, done, tasks[i].Needs)
			}
			done = append(done, round...)
		}
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(done))), len(tasks))
		require.LessOrEqual(t, 10*len(got), 11*length, "%d workers", workers)
	}
}
