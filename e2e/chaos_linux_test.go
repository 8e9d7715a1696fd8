package e2e

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/need"
	"ralph/sandbox/sandboxtest"
)

// The full test is: scripts/with-daemons go test ./e2e -run Chaos -timeout 1h -chaos.kills 50
var (
	chaosSeed    = flag.Uint64("chaos.seed", 1, "seed of the chaos tests")
	chaosKills   = flag.Int("chaos.kills", 6, "kills for each engine and number of workers")
	chaosWorkers = flag.String("chaos.workers", "1,4", "numbers of workers, with commas between")
)

// eventsPerTask is roughly how many events a task causes, and eventsAtStart how many come before the first.
const eventsPerTask, eventsAtStart = 7, 4

// chaos is a project to which things happen.
type chaos struct {
	*testutil.Project
	t       *testing.T
	random  *rand.Rand
	engine  string
	workers int
	tasks   []string
}

// forEachCrew runs a test once for each number of workers.
func forEachCrew(t *testing.T, name string, test func(t *testing.T, workers int, random *rand.Rand)) {
	for text := range strings.SplitSeq(*chaosWorkers, ",") {
		workers, err := strconv.Atoi(text)
		require.NoError(t, err)
		t.Run(fmt.Sprintf("%s with %d", name, workers), func(t *testing.T) {
			t.Parallel()
			test(t, workers, rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, *chaosSeed, t.Name())))))
		})
	}
}

// newChaos gives a project its tasks, and a cache of its own so that all which it leaves is below Base.
func newChaos(t *testing.T, p *testutil.Project, engine string, workers int, random *rand.Rand) *chaos {
	t.Helper()
	c := &chaos{p, t, random, engine, workers, []string{"a", "b", "c", "d", "e", "f"}}
	p.Setenv("XDG_CACHE_HOME", filepath.Join(p.Base, "cache"))
	// A kill may leave work that the next agent has nothing to add to, and that needs a review.
	p.Agent(approvesAsReviewer + writesOwnFile + testutil.Claim("COMPLETE"))
	p.Config("gates: [{name: check, cmd: 'test ! -e bad'}]\nlimits: {retry_delay: 500ms}\n")
	p.Tasks("a", "b", "c", "d", "e:a", "f:b,e")
	// Half of the projects have their list marked in place, and not in commits.
	if random.IntN(2) == 0 {
		p.Write(".gitignore", "prd.json\n")
	}
	p.Commit()
	return c
}

func (c *chaos) args() []string {
	return []string{"run", "--json", "--calls", "10000", "--engine", c.engine, "--parallel", strconv.Itoa(c.workers)}
}

// eventCounter closes reached once so many lines have been written to it.
type eventCounter struct {
	left    int
	reached chan struct{}
}

func (e *eventCounter) Write(p []byte) (int, error) {
	before := e.left
	if e.left -= bytes.Count(p, []byte("\n")); before > 0 && e.left <= 0 {
		close(e.reached)
	}
	return len(p), nil
}

// strike starts a run, and calls harm shortly after that many events, unless
// the run ends first. Counting events spreads the moments alike on any machine.
func (c *chaos) strike(events int, harm func(*testutil.Process)) testutil.Result {
	counter := &eventCounter{events, make(chan struct{})}
	delay := time.Duration(c.random.Int64N(int64(20 * time.Millisecond)))
	if events == 0 {
		close(counter.reached)
		delay *= 10
	}
	process := c.Command(c.args()...)
	process.Stdout = counter
	// The kernel hangs up a whole orphaned group if one of its processes is stopped.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Begin()
	ended := make(chan testutil.Result, 1)
	go func() { ended <- process.End() }()
	select {
	case result := <-ended:
		return result
	case <-counter.reached:
		time.Sleep(delay)
		harm(process)
		return <-ended
	}
}

func killNine(process *testutil.Process) { _ = process.Process.Kill() }

// midRun picks a number of events after which some task is still open.
func (c *chaos) midRun() int { return eventsAtStart + c.random.IntN(eventsPerTask*(len(c.tasks)-2)) }

// finish runs the same command to its end, and checks all that a crash must not change.
func (c *chaos) finish() {
	c.t.Helper()
	c.Run(0, c.args()...)
	assert.ElementsMatch(c.t, c.tasks, c.Landed(), "each task lands exactly once")
	for _, id := range c.tasks {
		assert.Equal(c.t, id, c.Show(id+".txt"))
	}
	assert.Equal(c.t, journal.Complete, c.Status().State)
	assert.Empty(c.t, c.Git("status", "--porcelain"))
	assert.Empty(c.t, c.Git("for-each-ref", "refs/ralph"))
	if c.Git("ls-files", "prd.json") == "" {
		assert.NotContains(c.t, c.Read("prd.json"), "false")
	}
	stores, _ := filepath.Glob(filepath.Join(c.Base, "state/ralph/checkouts/*/store.git"))
	require.Len(c.t, stores, 1)
	c.Git("fsck", "--strict", "--full")
	c.Git("--git-dir", stores[0], "fsck", "--strict", "--full")

	site := filepath.Dir(stores[0])
	owner := site[strings.LastIndex(site, "-")+1:]
	awaitNoProcesses(c.Project)
	assert.Empty(c.t, c.leftFiles())
	assert.Empty(c.t, c.leftContainers(owner))
}

var litter = regexp.MustCompile(`/(\.new[^/]*|new-[^/]*|tmp_[^/]*|\.tmp[^/]*|upload\d+|\.prd\.json[^/]+|[^/]*\.lock|checkouts/[^/]*/lock|runc/(state|bundles)/[^/]*)$`)

// keptLock matches the locks that are a lasting part of the cache that checkouts share.
var keptLock = regexp.MustCompile(`/cache/ralph/(images/.*|guests)\.lock$`)

// leftFiles lists locks, temporary files and runc's records. What is inside a worktree is its own affair.
func (c *chaos) leftFiles() (left []string) {
	require.NoError(c.t, filepath.WalkDir(c.Base, func(path string, _ fs.DirEntry, err error) error {
		if inside, _ := filepath.Match(c.Base+"/cache/ralph/checkouts/*/worktrees/*/[cgw]*", path); inside {
			return fs.SkipDir
		} else if litter.MatchString(path) && !keptLock.MatchString(path) {
			left = append(left, path)
		}
		return err
	}))
	return left
}

func (c *chaos) leftContainers(owner string) (left []string) {
	if c.engine == "docker" {
		list := exec.Command("docker", "ps", "--all", "--quiet", "--filter", "label=ralph.owner="+owner)
		list.Env = c.Env
		output, err := list.CombinedOutput()
		require.NoError(c.t, err, "%s", output)
		return strings.Fields(string(output))
	}
	for _, depth := range []string{"", "*/", "*/*/"} {
		cgroups, _ := filepath.Glob(fmt.Sprintf("/sys/fs/cgroup/%s*ralph-%.8x-*", depth, sha256.Sum256([]byte(owner))))
		left = append(left, cgroups...)
	}
	return left
}

func TestChaosOfKills(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"runc", "docker"} {
		forEachCrew(t, engine, func(t *testing.T, workers int, random *rand.Rand) {
			sandboxtest.Require(t, engine)
			for kills := 0; kills < *chaosKills && !t.Failed(); {
				c := newChaos(t, testutil.New(t), engine, workers, random)
				for ; kills < *chaosKills; kills++ {
					// One kill in five comes before the first event.
					result := c.strike(max(0, random.IntN(30)-5), killNine)
					if result.Code != -1 {
						require.Zero(t, result.Code, result.Stderr)
						break
					}
				}
				c.finish()
				t.Logf("%d kills so far", kills)
			}
		})
	}
}

func TestChaosOfAKillAfterTheLastLanding(t *testing.T) {
	t.Parallel()
	sandboxtest.Require(t, "runc")
	c := newChaos(t, testutil.New(t), "runc", 1, rand.New(rand.NewPCG(*chaosSeed, 0)))
	c.Config("gates: [{name: check, cmd: 'test ! -e bad'}]\n" + `hooks: {iteration: 'if grep -q "Task f"; then kill -9 $PPID; fi'}`)
	c.Commit()
	c.Run(0, "trust")
	c.Run(-1, c.args()...)
	assert.Equal(t, journal.Crashed, c.Status().State)
	assert.Equal(t, journal.Done, c.Task("f").State)
	c.finish()
}

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		need.Missing(t, "only root can mount a disk or start a daemon")
	}
}

// mountSmallDisk mounts a tmpfs that only this goroutine, and the programs that it starts, can see.
func mountSmallDisk(t *testing.T, dir string) {
	t.Helper()
	runtime.LockOSThread() // The thread ends with the test, and the namespace with it.
	require.NoError(t, syscall.Unshare(syscall.CLONE_NEWNS))
	require.NoError(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SLAVE, ""))
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=160m,mode=755"))
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

func TestChaosOfAFullDisk(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"state", "cache", "repo"} {
		forEachCrew(t, place, func(t *testing.T, workers int, random *rand.Rand) {
			needRoot(t)
			sandboxtest.Require(t, "runc")
			p := testutil.New(t)
			disk := filepath.Join(p.Base, place)
			mountSmallDisk(t, disk)
			p.Git("init", "-q", "-b", "main")
			c := newChaos(t, p, "runc", workers, random)
			ballast, err := os.Create(filepath.Join(disk, "ballast"))
			require.NoError(t, err)
			fill := func(*testutil.Process) {
				for size := 1 << 20; size > 0; {
					if _, err := ballast.Write(make([]byte, size)); err != nil {
						size /= 16
					}
				}
			}
			stopped := func(result testutil.Result) {
				// A run that had little left to write may get by.
				if result.Code != 0 {
					assert.Equal(t, 1, result.Code)
					assert.Contains(t, result.Stderr, "Free some space")
				}
			}
			// The run stands still while the disk fills, so that it cannot finish first.
			stopped(c.strike(c.midRun(), func(process *testutil.Process) {
				_ = process.Process.Signal(syscall.SIGSTOP)
				fill(process)
				_ = process.Process.Signal(syscall.SIGCONT)
			}))
			fill(nil)
			stopped(c.Command(c.args()...).Begin().End())
			require.NoError(t, ballast.Close())
			require.NoError(t, os.Remove(ballast.Name()))
			c.finish()
			for _, task := range c.Status().Tasks {
				assert.LessOrEqual(t, task.Attempts, 1, "a full disk is not the agent's fault")
			}
		})
	}
}

// startOwnDocker starts a daemon that no other test uses, with its data in dir, and returns how to stop it.
func startOwnDocker(t *testing.T, dir string) (stop func()) {
	t.Helper()
	settings := "{}"
	if version, _ := exec.Command("dockerd", "--version").Output(); bytes.Contains(version, []byte("version 20.")) {
		settings = fmt.Sprintf(`{"deprecated-key-path": "%s/key.json"}`, dir)
	}
	require.NoError(t, os.WriteFile(dir+"/settings.json", []byte(settings), 0o600))
	daemon := exec.Command("unshare", "--net", "dockerd", "--config-file", dir+"/settings.json", "--host", "unix://"+dir+"/socket",
		"--containerd", os.Getenv("CONTAINERD_ADDRESS"), "--containerd-namespace", filepath.Base(dir),
		"--data-root", dir+"/data", "--exec-root", dir+"/exec", "--pidfile", dir+"/pid",
		"--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false", "--shutdown-timeout", "1")
	require.NoError(t, daemon.Start())
	stop = func() {
		_ = daemon.Process.Signal(syscall.SIGTERM)
		_ = daemon.Wait()
	}
	t.Cleanup(stop)
	answers := func() bool { return exec.Command("docker", "--host", "unix://"+dir+"/socket", "version").Run() == nil }
	require.Eventually(t, answers, 2*time.Minute, 200*time.Millisecond)
	return stop
}

func TestChaosOfADockerRestart(t *testing.T) {
	t.Parallel()
	forEachCrew(t, "docker", func(t *testing.T, workers int, random *rand.Rand) {
		needRoot(t)
		testutil.Need(t, "dockerd")
		sandboxtest.Require(t, "containerd")
		// A socket's path must be short.
		dir, err := os.MkdirTemp("/tmp", "ralph-restart") //nolint:usetesting // see above
		require.NoError(t, err)
		t.Cleanup(func() {
			_ = syscall.Unmount(dir+"/exec/netns/default", syscall.MNT_DETACH)
			assert.NoError(t, os.RemoveAll(dir))
		})
		stop := startOwnDocker(t, dir)
		p := testutil.New(t)
		p.Setenv("DOCKER_HOST", "unix://"+dir+"/socket")
		c := newChaos(t, p, "docker", workers, random)
		result := c.strike(2*eventsAtStart+random.IntN(eventsPerTask*2), func(*testutil.Process) {
			stop()
			startOwnDocker(t, dir)
		})
		assert.Zero(t, result.Code, "the run itself gets past a restart: %s", result.Stderr)
		c.finish()
	})
}
