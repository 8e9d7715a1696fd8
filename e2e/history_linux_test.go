package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/worktree"
)

// The full test is: go test ./e2e -run AgreesWithTheBranch -timeout 1h -history.seeds 20 -history.steps 30
var (
	historySeeds = flag.Int("history.seeds", 2, "random histories to try")
	historySteps = flag.Int("history.steps", 12, "steps in each")
)

// TestEveryViewAgreesWithTheBranch lets ralph, a person and a cache cleaner take turns. Each task adds one
// file, so the branch's files alone say which tasks are done.
func TestEveryViewAgreesWithTheBranch(t *testing.T) {
	t.Parallel()
	for seed := range *historySeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, seed)
			steps := []func(){h.runOne, h.runOne, h.runAll, h.kill, h.kill, h.revert, h.revert, h.rebase, h.reset, h.cleanCache, h.commit}
			for range *historySteps {
				steps[h.random.IntN(len(steps))]()
				h.checkStatus()
			}
			h.checkPullRequest()
			h.runAll()
			assert.Len(t, h.done(), len(h.tasks))
			h.checkStatus()
			h.checkPullRequest()
		})
	}
}

type history struct {
	*chaos
	pilot *pilot
}

func newHistory(t *testing.T, seed int) history {
	t.Helper()
	p := newPilot(t, "gates: ['test -e keep']\n", "", nil)
	p.Setenv("XDG_CACHE_HOME", filepath.Join(p.Base, "cache"))
	p.Agent(approvesAsReviewer + writesOwnFile + testutil.Claim("COMPLETE"))
	tasks := []string{"a", "b", "c", "d"}
	p.Tasks(tasks...)
	p.Write("keep", "keep")
	if seed%2 == 1 {
		p.Write(".gitignore", "prd.json\n")
	}
	p.publish()
	h := history{&chaos{p.Project, t, rand.New(rand.NewPCG(uint64(seed), 0)), "auto", 1 + seed/2%2, tasks}, p}
	h.runOne()
	return h
}

// done lists the tasks whose files the branch has.
func (h history) done() (ids []string) {
	files := h.Files()
	require.Contains(h.t, files, "keep")
	return slices.DeleteFunc(slices.Clone(h.tasks), func(id string) bool { return !slices.Contains(files, id+".txt") })
}

func (h history) runOne() {
	h.t.Log("run one")
	result := h.Command(append(h.args(), "--max-iterations", "1")...).Begin().End()
	require.Contains(h.t, []int{0, 2}, result.Code, result)
	// A person may leave a committed list as they like, and then the next commit of ralph's corrects it.
	if len(h.Events(result, journal.TaskDone)) > 0 || h.Git("ls-files", "prd.json") == "" {
		h.checkList()
	}
}

func (h history) runAll() {
	h.t.Log("run all")
	h.Run(0, h.args()...)
	h.checkList()
}

func (h history) kill() {
	h.t.Log("kill")
	h.strike(eventsAtStart+h.random.IntN(2*eventsPerTask), killNine)
	awaitNoProcesses(h.Project)
	if h.random.IntN(2) == 0 {
		h.cleanCache()
	}
	// What had landed but not yet reached the branch would otherwise be done, and not among its files.
	h.Run(0, "clean")
}

func (h history) cleanCache() {
	h.t.Log("clean the cache")
	paths, _ := filepath.Glob(h.Base + "/cache/ralph/checkouts/*/worktrees/*/" + []string{"*", "workspace", "workspace/keep"}[h.random.IntN(3)])
	for _, path := range paths {
		require.NoError(h.t, worktree.Remove(path))
	}
}

func (h history) revert() {
	if done := h.done(); len(done) > 0 {
		id := done[h.random.IntN(len(done))]
		h.t.Log("revert", id)
		commit := h.Task(id).Commit
		onBranch(h.Project, func() { h.Git("revert", "--no-edit", "--strategy-option=ours", commit) })
	}
}

func (h history) rebase() {
	h.t.Log("rebase")
	h.Write(fmt.Sprint("base-", h.random.Int()), "")
	h.Commit()
	onBranch(h.Project, func() { h.Git("rebase", "-q", "main") })
}

func (h history) reset() {
	commits := append(strings.Fields(h.Git("rev-list", "main.."+testutil.Branch)), h.Git("merge-base", "main", testutil.Branch))
	back := h.random.IntN(len(commits))
	h.t.Log("reset by", back)
	h.Git("branch", "-f", testutil.Branch, commits[back])
}

func (h history) commit() {
	h.t.Log("commit")
	onBranch(h.Project, func() {
		h.Write(fmt.Sprint("own-", h.random.Int()), "")
		h.Commit()
	})
}

func (h history) checkStatus() {
	done, commits := []string{}, h.Git("rev-list", testutil.Branch)
	for _, task := range h.Status().Tasks {
		if task.State == journal.Done {
			done = append(done, task.ID)
			require.NotEmpty(h.t, task.Commit)
			require.Contains(h.t, commits, task.Commit)
		}
	}
	require.Equal(h.t, h.done(), done)
}

func (h history) checkList() {
	done := []string{}
	for _, match := range regexp.MustCompile(`"id": "(.)".*"passes": true`).FindAllStringSubmatch(currentList(h.Project), -1) {
		done = append(done, match[1])
	}
	require.Equal(h.t, h.done(), done)
}

func (h history) checkPullRequest() {
	done := h.done()
	if len(done) == 0 {
		return
	}
	h.Run(0, "pr")
	pull := h.pilot.onlyPull()
	for _, id := range h.tasks {
		assert.Equal(h.t, slices.Contains(done, id), strings.Contains(pull.Body, fmt.Sprintf("| %s: Task %[1]s | done |", id)), pull.Body)
	}
	assert.Equal(h.t, len(done) < len(h.tasks), pull.Draft, pull.Body)
}
