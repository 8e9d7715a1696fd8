package orchestrator

import (
	"context"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/repo"
	"ralph/internal/tasks"
)

// slowList is a task list during whose marking something else happens.
type slowList struct {
	tasks.Source
	meanwhile func()
	marked    []string
}

func (s *slowList) MarkDone(_ context.Context, done []tasks.Task) error {
	s.meanwhile()
	s.marked = nil
	for _, task := range done {
		s.marked = append(s.marked, task.ID)
	}
	return nil
}

func TestNoCommitIsPublishedBeforeItsTaskIsMarked(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) string {
		output, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
		return strings.TrimSpace(string(output))
	}
	git("init", "-q")
	checkout, err := repo.Find(t.Context(), dir)
	require.NoError(t, err)
	store := repo.NewStore(t.TempDir(), checkout)
	require.NoError(t, store.Create())
	list, err := tasks.Parse("plan.md", []byte("- [ ] T1 One\n- [ ] T2 Two\n- [ ] T3 Three\n- [ ] T4 Four\n"))
	require.NoError(t, err)
	source := &slowList{}
	r := &Run{Plan: &Plan{Store: store, Source: source, List: list, Branch: repo.Branch{Name: "work", Landed: map[string]repo.Landing{}}}}
	r.queue.done = map[string]bool{}
	r.queue.tip, err = store.FirstCommit(repo.DefaultIdentity)
	require.NoError(t, err)
	land := func(task int) (res result) {
		e, err := r.queue.join(t.Context(), list.Keys[task], func(parent repo.Commit, _ func(string) bool) (repo.Commit, error) {
			return store.NewCommit(parent.Hash, parent.Tree, repo.DefaultIdentity, list.Tasks[task].ID)
		})
		require.NoError(t, err)
		res.tag.Key, res.outcome = list.Keys[task], journal.Landed
		res.landing.Commit, err = r.queue.land(e, func(repo.Commit) (repo.Commit, error) { return e.commit, store.Land("work", e.commit.Hash) })
		require.NoError(t, err)
		return res
	}

	// The second task's worker is slow to report, and the fourth lands while the list is being marked.
	first, second, third := land(0), land(1), land(2)
	r.noteLanding(first)
	r.noteLanding(third)
	source.meanwhile = func() { r.noteLanding(land(3)) }
	r.publishMarked(t.Context())
	assert.Equal(t, []string{"T1", "T3"}, source.marked)
	assert.Equal(t, "T1", git("log", "-1", "--format=%s", "work"))

	r.noteLanding(second)
	source.meanwhile = func() {}
	r.publishMarked(t.Context())
	assert.Equal(t, []string{"T1", "T2", "T3", "T4"}, source.marked)
	assert.Equal(t, "T4", git("log", "-1", "--format=%s", "work"))
}
