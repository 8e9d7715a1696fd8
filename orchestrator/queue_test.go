package orchestrator

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/repo"
)

// model plays candidates through a queue. A tree is the list of the tasks in it.
type model struct {
	queue queue
	trees sync.Map
	// landed is the branch, as the tasks of each commit's tree.
	landed [][]int
}

func (m *model) tasksIn(tree repo.Hash) []int {
	tasks, _ := m.trees.Load(tree)
	list, _ := tasks.([]int)
	return list
}

// play takes a task through the queue with gates that take some time, and reports whether it landed.
func (m *model) play(t *testing.T, task int, gates time.Duration, passes func(tree []int) bool) (landed bool) {
	for {
		e, err := m.queue.join(t.Context(), fmt.Sprint(task), func(parent repo.Commit, coming map[string]repo.Mark) (repo.Commit, error) {
			tasks := append(slices.Clone(m.tasksIn(parent.Tree)), task)
			for _, ahead := range tasks[len(m.tasksIn(m.queue.tip.Tree)):] {
				assert.Contains(t, coming, fmt.Sprint(ahead))
			}
			tree := plumbing.ComputeHash(plumbing.TreeObject, fmt.Append(nil, tasks))
			m.trees.Store(tree, tasks)
			return repo.Commit{Hash: tree, Tree: tree}, nil
		})
		require.NoError(t, err)
		if err = sleep(e.ctx, gates); err == nil {
			if !passes(m.tasksIn(e.commit.Tree)) {
				m.queue.leave(e)
			}
			err = e.await()
		}
		if landed = err == nil && passes(m.tasksIn(e.commit.Tree)); landed {
			_, err = m.queue.land(e, func(repo.Commit) (repo.Commit, error) {
				m.landed = append(m.landed, m.tasksIn(e.commit.Tree))
				return e.commit, nil
			})
		}
		m.queue.leave(e)
		if !errors.Is(err, errOvertaken) {
			return landed
		}
	}
}

func TestQueueLandsOnlyTreesThatPassedAndBlamesOnlyTheGuilty(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			m := &model{}
			bad := map[int]bool{random.IntN(12): true, random.IntN(12): true, random.IntN(12): true}
			passes := func(tree []int) bool { return !slices.ContainsFunc(tree, func(task int) bool { return bad[task] }) }
			var workers sync.WaitGroup
			for task := range 12 {
				arrives, gates := time.Duration(random.IntN(20))*time.Second, time.Duration(1+random.IntN(10))*time.Second
				workers.Go(func() {
					time.Sleep(arrives)
					assert.Equal(t, !bad[task], m.play(t, task, gates, passes), "seed %d, task %d", seed, task)
				})
			}
			workers.Wait()
			require.Len(t, m.landed, 12-len(bad))
			for i := 1; i < len(m.landed); i++ {
				require.Equal(t, m.landed[i-1], m.landed[i][:i], "seed %d", seed)
			}
			require.Empty(t, m.queue.line)
		})
	}
}

func TestQueueGatesItsCommitsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &model{}
		began := time.Now()
		var workers sync.WaitGroup
		for task := range 8 {
			workers.Go(func() { m.play(t, task, time.Minute, func([]int) bool { return true }) })
		}
		workers.Wait()
		assert.Len(t, m.landed, 8)
		assert.Equal(t, time.Minute, time.Since(began))
	})
}

func TestQueueRebuildsBehindAFailureWithoutWaitingForThoseAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &model{}
		began := time.Now()
		var workers sync.WaitGroup
		for task, gates := range []time.Duration{time.Minute, time.Second, time.Minute} {
			workers.Go(func() { m.play(t, task, gates, func(tree []int) bool { return !slices.Contains(tree, 1) }) })
			synctest.Wait()
		}
		workers.Wait()
		assert.Equal(t, [][]int{{0}, {0, 2}}, m.landed)
		assert.Equal(t, time.Minute+time.Second, time.Since(began))
	})
}
