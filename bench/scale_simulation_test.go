package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
)

const (
	simulatedAgent = "simulated-agent"
	simulatedGate  = "simulated-gate"
	// brokenFile fails the gate.
	brokenFile = "broken"
)

// simulation is a run of the real ralph and git on a simulated engine, with a scripted model.
type simulation struct {
	workers, tasks int
	// breakEvery is how many tasks there are to each one whose first attempt fails the gate.
	breakEvery int
	// requestBytes has the size of each request that an agent makes of the model.
	requestBytes []int
	// modelTime is the mean time of a reply.
	modelTime, gateTime, startTime time.Duration

	t      testing.TB
	docker simulatedDocker
	trees  simulatedTrees
	// passed holds the trees that have passed the gate.
	passed   sync.Map
	requests atomic.Int64
	agents   atomic.Int64
	// packBytes counts the bytes of the packs that were sent to volumes.
	packBytes atomic.Int64
	// allWorking is closed once every worker has an agent.
	allWorking chan struct{}
}

func fileOfTask(id string) string { return fmt.Sprintf("src/0/%s/task-%s.txt", id[len(id)-1:], id) }

func (s *simulation) breaks(id string) bool {
	number, _ := strconv.Atoi(id)
	return number%s.breakEvery == s.breakEvery/2
}

// awaitAllWorkers holds up the first agents, which proves that all the workers are at work at once.
func (s *simulation) awaitAllWorkers() {
	if s.agents.Add(1) == int64(s.workers) {
		close(s.allWorking)
	}
	select {
	case <-s.allWorking:
	case <-s.t.Context().Done():
	}
}

func (s *simulation) serveModel(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	_, _ = io.Copy(io.Discard, r.Body)
	time.Sleep(s.modelTime/2 + rand.N(s.modelTime))
	// The scripted model would read and keep the whole request.
	r.Body = io.NopCloser(strings.NewReader(modelRequest("Go on")))
	scripted.New(scripted.Steps(scripted.Say("That is done."))).ServeHTTP(w, r)
}

// prepare points a project at the simulation, and returns the run's command line.
func (s *simulation) prepare(p *testutil.Project) []string {
	s.t, s.allWorking = p.T, make(chan struct{})
	s.docker.serve, s.docker.start = s.serveContainer, s.startTime
	s.trees.dir = func() string {
		found, _ := filepath.Glob(p.Base + "/state/ralph/checkouts/*/store.git")
		return strings.Join(found, "")
	}
	model := httptest.NewServer(http.HandlerFunc(s.serveModel))
	p.T.Cleanup(model.Close)
	p.Setenv("ANTHROPIC_BASE_URL", model.URL)
	p.Setenv("ANTHROPIC_API_KEY", "a-key-for-the-scripted-model")
	p.Setenv("DOCKER_HOST", s.docker.listen(p.T))
	p.Write("../config/ralph/ralph.yml", "agent: {backend: command, command: ["+simulatedAgent+"]}\ngates: ["+simulatedGate+"]\n")
	p.UserConfig("verify: {review: false}\n")
	// Every fourth task waits for one that is two rounds before it.
	p.Write("prd.json", jsonList(s.tasks, func(i int) (needs int, found bool) { return i - 2*s.workers, i%4 == 0 && i >= 2*s.workers }))
	p.Commit()
	return []string{
		"run", "--engine=docker", "--image=simulated", "--parallel", strconv.Itoa(s.workers), "--max-iterations=1000000", "--calls=1000000",
	}
}

// check makes sure that each task has landed exactly once, as a tree that passed the gate, and that nothing is left over.
func (s *simulation) check(p *testutil.Project, result testutil.Result) {
	require.Zero(p.T, result.Code, "%s\n%s", result.Stdout[max(0, len(result.Stdout)-4000):], result.Stderr)
	require.Contains(p.T, result.Stdout[:500], "(remote)")
	require.Empty(p.T, regexp.MustCompile(`That failed: .*`).FindString(result.Stdout))
	landed, files := map[string]int{}, p.Files()
	for _, id := range p.Landed() {
		landed[id]++
	}
	broken := 0
	for i := range s.tasks {
		id := taskID(i)
		require.Equal(p.T, 1, landed[id], "commits of task %s", id)
		require.True(p.T, slices.Contains(files, fileOfTask(id)), "the file of task %s", id)
		if s.breaks(id) {
			broken++
		}
	}
	trees := strings.Fields(p.Git("log", "--format=%T", "main.."+testutil.Branch))
	assert.Len(p.T, trees, s.tasks)
	for _, tree := range trees {
		_, passed := s.passed.Load(tree)
		require.True(p.T, passed, "the tree %s landed without passing the gate", tree)
	}
	assert.Equal(p.T, s.tasks, strings.Count(p.Show("prd.json"), `"passes": true`))
	assert.Equal(p.T, s.tasks+broken, p.Status().Iterations, "only a task that broke the gate is charged for that")
	assert.EqualValues(p.T, (s.tasks+broken)*len(s.requestBytes), s.requests.Load())
	s.docker.mu.Lock()
	defer s.docker.mu.Unlock()
	assert.Empty(p.T, s.docker.existing, "containers that were not removed")
}

func TestManyWorkersLandEveryTaskOnce(t *testing.T) {
	s := &simulation{
		workers: 25, tasks: 75, breakEvery: 25, requestBytes: []int{10_000}, modelTime: 50 * time.Millisecond, startTime: 50 * time.Millisecond,
	}
	p := testutil.New(t)
	s.check(p, p.Command(s.prepare(p)...).Begin().End())
}
