package journal

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func opened(t *testing.T, dir string) *Journal {
	t.Helper()
	j, err := Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, j.Close()) })
	return j
}

func holding(t *testing.T, content string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, fileName), []byte(content), 0o600))
	return dir
}

func stateIn(t *testing.T, dir string) *State {
	t.Helper()
	state, err := Read(dir)
	require.NoError(t, err)
	return state
}

const anIteration = `{"event":"iteration_started","key":"a"}` + "\n"

func TestAJournalThatWasCutAnywhereGoesOn(t *testing.T) {
	for cut := range len(anIteration) {
		dir := holding(t, anIteration+anIteration[:cut])
		assert.Equal(t, 1, stateIn(t, dir).Iterations)
		opened(t, dir).Emit(Event{Kind: IterationStarted})
		assert.Equal(t, 2, stateIn(t, dir).Iterations)
	}
}

func TestDamagedLinesAndUnknownEventsArePassedOver(t *testing.T) {
	assert.Equal(t, 2, stateIn(t, holding(t, anIteration+"\x00\x00{\n"+`{"event":"new","more":1}`+"\n"+anIteration)).Iterations)
}

func TestANewerFormatIsRefusedAndLeftAsItIs(t *testing.T) {
	content := `{"event":"run_started","run":{"format":` + strconv.Itoa(Format+1) + "}}\nhalf"
	dir := holding(t, content)
	_, err := Open(dir)
	require.ErrorContains(t, err, "newer ralph: upgrade")
	_, err = Read(dir)
	require.ErrorContains(t, err, "newer ralph: upgrade")
	assert.Equal(t, int64(len(content)), sizeOf(filepath.Join(dir, fileName)))
}

func TestSeveralWritersEachSeeEveryEventOnce(t *testing.T) {
	dir := t.TempDir()
	journals := []*Journal{opened(t, dir), opened(t, dir)}
	var writers sync.WaitGroup
	for i := range 4 {
		writers.Go(func() {
			for range 100 {
				journals[i%2].Emit(Event{Kind: IterationStarted})
			}
		})
	}
	writers.Wait()
	for _, j := range journals {
		require.NoError(t, j.Sync())
		j.View(func(s *State) { assert.Equal(t, 400, s.Iterations) })
	}
}

func TestAFailureToWriteIsReportedAndTheStateGoesOn(t *testing.T) {
	j, err := Open(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, j.Close())
	j.Emit(Event{Kind: IterationStarted})
	require.ErrorContains(t, j.Sync(), "keeping the journal")
	j.View(func(s *State) { assert.Equal(t, 1, s.Iterations) })
}

func TestWhatARunRemembersIsBounded(t *testing.T) {
	state := NewState()
	for minute := range int64(1000) {
		state.Apply(Event{Kind: AgentStarted, Time: time.Unix(60*minute, 0)})
		state.Apply(Event{Kind: IterationFinished, Note: "a note", Key: strconv.FormatInt(minute, 10)})
	}
	state.Apply(Event{Kind: Planned, Tasks: []Listed{{Key: "7"}}})
	assert.Len(t, state.Calls, 60)
	assert.Len(t, state.Notes, maxNotes)
	assert.Len(t, state.Records, 1)
}

// addRun records a run on a branch, with those events and a log.
func addRun(t *testing.T, runs Runs, branch string, events ...Event) (dir string) {
	t.Helper()
	j, err := runs.Create()
	require.NoError(t, err)
	_, memory, err := runs.Inherit(branch)
	require.NoError(t, err)
	for _, e := range append([]Event{{Kind: RunStarted, Run: &Run{Format: Format, Branch: branch}, Memory: &memory}}, events...) {
		j.Emit(e)
	}
	writeLog(j, 1, "text")
	require.NoError(t, j.Close())
	return j.Dir()
}

func writeLog(j *Journal, iteration int, text string) (path string) {
	log := j.Log(iteration, AgentLog)
	defer log.Close()
	_, _ = log.Write([]byte(text))
	return log.path
}

func TestARunInheritsItsBranchsBreakerAndTheCheckoutsCalls(t *testing.T) {
	runs := Runs(t.TempDir())
	addRun(t, runs, "one", Event{Kind: AgentStarted}, Event{Kind: BreakerChanged, Breaker: &Breaker{State: BreakerOpen}})
	addRun(t, runs, "two", Event{Kind: AgentStarted}, Event{Kind: UsageLimited, Until: time.Now().Add(time.Hour)})
	opened(t, runs.dir(3)) // A run that died before its first event.
	for branch, breaker := range map[string]BreakerState{"one": BreakerOpen, "two": BreakerClosed, "new": BreakerClosed} {
		_, memory, err := runs.Inherit(branch)
		require.NoError(t, err)
		assert.Equal(t, breaker, memory.Breaker.State, branch)
		assert.Len(t, memory.Calls, 2, branch)
		assert.Zero(t, memory.LimitUntil, branch)
	}
}

func TestPruningKeepsTheNewestRunsAndEachBranchsLastJournal(t *testing.T) {
	runs := Runs(t.TempDir())
	other := addRun(t, runs, "other")
	for range keptRuns + 3 {
		addRun(t, runs, "main")
	}
	require.NoError(t, runs.PruneOld())
	assert.Len(t, runs.numbers(), keptRuns+1)
	assert.Equal(t, "other", stateIn(t, other).Run.Branch)
	assert.NoDirExists(t, LogsDir(other, 1))

	require.NoError(t, os.Truncate(filepath.Join(LogsDir(runs.dir(22), 1), AgentLog), keptBytes))
	require.NoError(t, runs.PruneOld())
	assert.Equal(t, []int{24, 23, 1}, runs.numbers())
}

func TestALongRunDropsItsOldestLogs(t *testing.T) {
	j := opened(t, t.TempDir())
	for iteration := 1; iteration <= 5; iteration++ {
		j.Emit(Event{Kind: IterationStarted})
		// A sparse file stands in for many logs.
		require.NoError(t, os.Truncate(writeLog(j, iteration, "x"), keptBytes*3/10+1))
		j.logged(keptBytes * 3 / 10)
	}
	assert.LessOrEqual(t, sizeOf(j.Dir()), int64(keptBytes))
	assert.NoDirExists(t, LogsDir(j.Dir(), 2))
	assert.DirExists(t, LogsDir(j.Dir(), 3))
}

func TestALogKeepsItsStartAndItsEnd(t *testing.T) {
	j := opened(t, t.TempDir())
	content, err := os.ReadFile(writeLog(j, 1, "start"+strings.Repeat("x", 2*logHead)+"end"))
	require.NoError(t, err)
	assert.Regexp(t, `^startx+\n\[\.\.\. \d+ bytes left out \.\.\.\]\nx+end$`, string(content))
	assert.InDelta(t, logHead+logTail, len(content), 100)
}

// FuzzJournal checks that whatever a file holds, an event can be added to it and read back.
func FuzzJournal(f *testing.F) {
	f.Add(anIteration + `{"event":"run_finished"}` + "\n{")
	f.Add(`{"event":"run_started","run":{"format":1},"memory":{"records":null}}` + "\n" + `{"event":"task_done","key":"a"}` + "\n")
	f.Add(`{"event":"planned","tasks":[{"key":"a","done":true},{"key":"a"}]}` + "\nnull\n" + anIteration)
	f.Fuzz(func(t *testing.T, content string) {
		dir := holding(t, content)
		before, err := Read(dir)
		if err != nil {
			require.ErrorContains(t, err, "newer ralph")
			return
		}
		opened(t, dir).Emit(Event{Kind: IterationStarted})
		after := stateIn(t, dir)
		assert.Equal(t, before.Iterations+1, after.Iterations)
		assert.Equal(t, before.Tasks(), after.Tasks())
	})
}
