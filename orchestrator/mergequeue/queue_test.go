package mergequeue

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/repo"
	"ralph/orchestrator/plan"
	"ralph/orchestrator/stop"
)

// model plays tasks through a queue on a real store. Each task adds a file that is named by its number.
type model struct {
	*Queue
	base repo.Commit
	// landed is the branch, as the tasks of each commit's tree.
	landed [][]int
	mu     sync.Mutex
}

func newModel(t *testing.T) *model {
	store := repo.NewStore(t.TempDir(), &repo.Checkout{})
	require.NoError(t, store.Create())
	base, err := store.FirstCommit(repo.DefaultIdentity)
	require.NoError(t, err)
	return &model{Queue: New(plan.WithoutList(nil, store, "test", ""), repo.DefaultIdentity, base), base: base}
}

func (m *model) tasksIn(tree repo.Hash) (tasks []int) {
	files, _ := fs.ReadDir(m.plan.Store.FS(tree), ".")
	for _, file := range files {
		task, _ := strconv.Atoi(file.Name())
		tasks = append(tasks, task)
	}
	return tasks
}

// play takes a task through the queue with gates that take some time, and reports whether it landed.
func (m *model) play(t *testing.T, task int, gates time.Duration, passes func(tree []int) bool) (landed bool) {
	name := strconv.Itoa(task)
	tree, err := m.plan.Store.WithFile(m.base.Tree, name, nil)
	require.NoError(t, err)
	work, err := m.plan.Store.NewCommit(m.base.Hash, tree, repo.DefaultIdentity, name)
	require.NoError(t, err)
	for {
		e, err := m.Join(t.Context(), Change{Work: work, Finishes: name})
		require.NoError(t, err)
		verified := m.tasksIn(e.Commit.Tree)
		if err = stop.Sleep(e.Context(), gates); err == nil {
			if !passes(verified) {
				m.Withdraw(e)
			}
			err = e.Wait()
		}
		if landed = err == nil && passes(verified); landed {
			m.mu.Lock()
			_, err = m.Land(e, name, repo.Mark{})
			assert.Equal(t, verified, m.tasksIn(m.Tip().Tree))
			assert.Equal(t, repo.Landed, m.plan.Mark(name).Kind)
			m.landed = append(m.landed, verified)
			m.mu.Unlock()
		}
		m.Leave(e)
		if !errors.Is(err, ErrRebuild) {
			return landed
		}
	}
}

func TestQueueLandsOnlyTreesThatPassedAndBlamesOnlyTheGuilty(t *testing.T) {
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			m := newModel(t)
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
				require.Subset(t, m.landed[i], m.landed[i-1], "seed %d", seed)
			}
			require.Empty(t, m.entries)
		})
	}
}

func TestQueueGatesItsCommitsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newModel(t)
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
		m := newModel(t)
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
