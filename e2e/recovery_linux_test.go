package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

// hangsHalfway does half of its first task and hangs. Given that half, it does any task.
const hangsHalfway = `if [ ! -e half ]; then echo half > half; echo halfway; sleep 3600; fi; ` + writesOwnFile

// startHalfway returns once the agent hangsHalfway is hanging.
func startHalfway(p *testutil.Project, args ...string) *testutil.Process {
	p.T.Helper()
	process := p.Command(append([]string{"run", "--json"}, args...)...).Begin()
	process.Await(`"message":"halfway"`)
	return process
}

func TestASignalLeavesNoAgentAndTheNextRunCarriesOn(t *testing.T) {
	t.Parallel()
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGHUP: 143, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			p := newProject(t, hangsHalfway, "a")
			assert.Contains(t, p.Run(1, "run", "--continue").Stderr, "no run on ralph/test to carry on")
			process := startHalfway(p)
			require.NotEmpty(t, processesUsing(p))
			require.NoError(t, process.Process.Signal(signal))
			assert.Equal(t, code, process.End().Code)
			awaitNoProcesses(p)
			if signal == syscall.SIGKILL {
				assert.Equal(t, journal.Crashed, p.Status().State)
			} else {
				assert.NoFileExists(t, filepath.Join(p.Dir, ".ralph.lock"))
				assert.Equal(t, "half", p.Git("show", keptWorkRef(p, "a")+":half"))
			}

			p.Tasks("a", "added")
			p.Run(0, "run", "--continue")
			assert.Equal(t, []string{"a", "added"}, p.Landed())
			assert.Equal(t, 1, p.Task("a").Attempts)
		})
	}
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, hangsHalfway, "a")
	// The hook holds up the clean stop for as long as ralph lives.
	nightSettings(p, `hooks: {iteration: 'kill -INT $PPID; while sleep 0.1; do echo || exit; done'}`)
	process := startHalfway(p)
	require.NoError(t, process.Process.Signal(syscall.SIGINT))
	result := process.End()
	assert.Equal(t, 130, result.Code)
	assert.Empty(t, p.Events(result, journal.RunFinished))
	awaitNoProcesses(p)
	p.Run(0, "run", "--no-hooks")
	assert.Equal(t, "half", p.Show("half"))
}

func TestTheLockBlocksOnlyWhileItsRunLives(t *testing.T) {
	t.Parallel()
	p := newProject(t, hangsHalfway, "a")
	// A stale lock may name a process that is alive, and has nothing to do with ralph.
	p.Write(".ralph.lock", fmt.Sprintf("%d\n2020-01-01T00:00:00Z\na-branch-with-a-much-longer-name\n", os.Getpid()))
	assert.Contains(t, p.Run(0, "cancel").Stdout, "No run is under way")
	process := startHalfway(p)
	assert.Regexp(t, fmt.Sprintf(`^%d\n\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\nralph/test\n$`, process.Process.Pid), p.Read(".ralph.lock"))
	assert.Empty(t, p.Git("status", "--porcelain"))
	refusal := fmt.Sprintf("[ralph] ERROR: Another ralph is running (PID %d)", process.Process.Pid)
	assert.Contains(t, p.Run(1, "run").Stderr, refusal)
	assert.Contains(t, p.Run(1, "clean").Stderr, refusal)
	p.Git("clean", "-fdx")
	assert.Contains(t, p.Run(1, "run", "--branch", "other").Stderr, refusal)

	assert.Contains(t, p.Run(0, "cancel").Stdout, "It has stopped")
	assert.Equal(t, journal.Terminated, p.Status().State)
	assert.Equal(t, 143, process.End().Code)
	p.Run(0, "run")
}

func TestCleanKeepsAllWorkUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	sandboxtest.Require(t, "runc")
	p := newProject(t, hangsHalfway, "a")
	// Cleaning asks every engine, and only runc has a part in this.
	p.Setenv("DOCKER_HOST", "unix://"+p.Base+"/absent")
	p.Setenv("CONTAINERD_ADDRESS", p.Base+"/absent")
	p.Setenv("KUBECONFIG", p.Base+"/absent")
	p.Setenv("XDG_CACHE_HOME", p.Base+"/cache")
	found := func(pattern string) []string {
		names, _ := filepath.Glob(filepath.Join(p.Base, pattern))
		return names
	}
	const containers, worktrees, runs = "state/ralph/runc/*/*", "cache/ralph/checkouts/*/worktrees/*", "state/ralph/checkouts/*/runs/*"
	process := startHalfway(p, "--engine", "runc")
	killNine(process)
	process.End()
	awaitNoProcesses(p)
	require.NotEmpty(t, found(containers))

	assert.Contains(t, p.Run(0, "clean").Stdout, "Kept a worktree")
	assert.Empty(t, found(containers))
	assert.Len(t, found(worktrees), 1)
	p.Run(0, "run", "--engine", "runc")
	p.Run(0, "clean")
	assert.Empty(t, found(worktrees))
	assert.Len(t, found(runs), 1)
	assert.Equal(t, journal.Complete, p.Status().State)

	p.Run(0, "clean", "--all")
	assert.Empty(t, found("state/ralph/checkouts/*/*"))
	assert.NotContains(t, p.Run(0, "run").Stdout, "Iteration")
	assert.Equal(t, "half", p.Show("half"))
}

func TestHugeOutputAndPromptsTakeBoundedMemoryAndLogs(t *testing.T) {
	t.Parallel()
	p := newProject(t, `wc -c > size
head -c 64M /dev/zero | tr '\0' x; echo
head -c 64M /dev/zero | tr '\0' x >&2
yes "$(head -c 65535 /dev/zero | tr '\0' y)" | head -c 1G`, "a")
	p.Write("PROMPT.md", strings.Repeat("Take care over every line.\n", 12_000))
	nightSettings(p, `hooks: {stop: 'grep -e VmHWM -e RssFile /proc/$PPID/status > ../peak'}`)
	p.Run(0, "run")
	number := func(text string) int {
		value, err := strconv.Atoi(text)
		require.NoError(t, err)
		return value
	}
	assert.Greater(t, number(p.Show("size")), 300_000)
	// The pages of the program itself are left out: how many of them are mapped is the kernel's choice.
	peak := strings.Fields(p.Read("../peak"))
	assert.Less(t, number(peak[1])-number(peak[4]), 48<<10, "kB, which is less than the one line")
	logs, _ := filepath.Glob(filepath.Join(p.Base, "state/ralph/checkouts/*/runs/1/logs/1/agent.log"))
	require.Len(t, logs, 1)
	info, err := os.Stat(logs[0])
	require.NoError(t, err)
	assert.Less(t, info.Size(), int64(3<<20))
}

func TestTheMachineIsKeptAwakeWhileARunLives(t *testing.T) {
	t.Parallel()
	p := newProject(t, hangsHalfway, "a")
	p.Write("../bin/systemd-inhibit", "#!/bin/sh\necho \"$*\" > ../awake; cat; rm ../awake\n")
	p.Setenv("PATH", filepath.Join(p.Base, "bin")+":"+os.Getenv("PATH"))
	process := startHalfway(p)
	awake := func() bool {
		args, _ := os.ReadFile(filepath.Join(p.Base, "awake"))
		return strings.Contains(string(args), "--what=sleep")
	}
	require.Eventually(t, awake, time.Minute, 20*time.Millisecond)
	killNine(process)
	assert.Eventually(t, func() bool { return !awake() }, time.Minute, 20*time.Millisecond)
	p.Run(0, "run")
}

// processesUsing lists those that name a project, work in it, or have a part of it mounted.
func processesUsing(p *testutil.Project) (found []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		command, _ := os.ReadFile(dir + "/cmdline")
		mounts, _ := os.ReadFile(dir + "/mountinfo")
		cwd, _ := os.Readlink(dir + "/cwd")
		if dir != "/proc/"+strconv.Itoa(os.Getpid()) && strings.Contains(string(command)+cwd+string(mounts), p.Base+"/") {
			found = append(found, fmt.Sprintf("%s %q", dir, command))
		}
	}
	return found
}

// awaitNoProcesses waits for the orphans of a run, which end by themselves.
func awaitNoProcesses(p *testutil.Project) {
	p.T.Helper()
	assert.EventuallyWithT(p.T, func(t *assert.CollectT) { assert.Empty(t, processesUsing(p)) }, time.Minute, 100*time.Millisecond)
}
