package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

// remoteDocker is a daemon that cannot see the projects, and an image for it.
type remoteDocker struct {
	sandboxtest.Daemon
	image string
}

// project is newProject on that daemon. It returns the flag that names the image.
func (d remoteDocker) project(t *testing.T, agent string, tasks ...string) (*testutil.Project, string) {
	t.Helper()
	t.Parallel()
	p := newProject(t, agent, tasks...)
	p.Setenv("DOCKER_HOST", d.Host())
	return p, "--image=" + d.image
}

func (d remoteDocker) client(t testing.TB) *client.Client {
	docker, err := client.New(client.WithHost(d.Host()))
	require.NoError(t, err)
	t.Cleanup(func() { docker.Close() })
	return docker
}

// ownedBy reports whether labels are those of a project, whose state folder stands for a machine.
func ownedBy(p *testutil.Project, labels map[string]string) bool {
	return strings.HasPrefix(labels["ralph.owner"], p.Read("../state/ralph/machine"))
}

func (d remoteDocker) volumes(p *testutil.Project) (names []string) {
	list, err := d.client(p.T).VolumeList(p.T.Context(), client.VolumeListOptions{})
	require.NoError(p.T, err)
	for _, volume := range list.Items {
		if ownedBy(p, volume.Labels) {
			names = append(names, volume.Name)
		}
	}
	return names
}

// kill ends a run with SIGKILL once it has no container left to create: it has the agent's, the next one and the gates'.
func (d remoteDocker) kill(p *testutil.Project, process *testutil.Process) (containers []container.Summary) {
	docker := d.client(p.T)
	require.Eventually(p.T, func() bool {
		list, _ := docker.ContainerList(p.T.Context(), client.ContainerListOptions{})
		containers = slices.DeleteFunc(list.Items, func(c container.Summary) bool { return !ownedBy(p, c.Labels) })
		return len(containers) == 3
	}, 5*time.Minute, 50*time.Millisecond)
	require.NoError(p.T, process.Process.Signal(syscall.SIGKILL))
	assert.Contains(p.T, process.End().Stdout, "(remote)")
	return containers
}

func TestRemoteDocker(t *testing.T) {
	t.Parallel()
	d := remoteDocker{sandboxtest.RemoteDocker(t), sandboxtest.GitImage(t, "git-lfs")}
	t.Run("a run survives kill -9", d.survivesKill)
	t.Run("a cut connection spends no attempt", d.retriesAfterACut)
	t.Run("a vanished volume loses no earlier work", d.keepsEarlierWork)
	t.Run("work on dropped history is saved", d.savesStrandedWork)
	t.Run("submodules, LFS and a shallow clone", d.servesEveryRepository)
	t.Run("mounts are refused", func(t *testing.T) {
		p, image := d.project(t, writesOwnFile, "a")
		nightSettings(p, "sandbox: {mounts: ['"+t.TempDir()+":/data']}")
		assert.Contains(t, p.Run(1, "run", image).Stderr, "sandbox.mounts cannot work")
	})
}

// remoteProcessExists reports whether any process of this machine has marker in its command line.
func remoteProcessExists(marker string) bool {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if command, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); strings.Contains(string(command), marker) {
			return true
		}
	}
	return false
}

func (d remoteDocker) survivesKill(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "forwarded") }))
	defer server.Close()
	port := server.Listener.Addr().(*net.TCPAddr).Port
	marker := fmt.Sprint("hanging-", port)
	p, image := d.project(t, fmt.Sprintf(`set -e; case $RALPH_TASK_ID$RALPH_ATTEMPT in
		a1) touch bad ;;
		a2) rm bad; test -s "$SSL_CERT_FILE"; echo $GREETING $(cat deps/token .env.test) $(git log --format=%%s | tail -n 1) $(wget -Y off -qO- localhost:%d) > saw ;;
		b1) test -e half || { echo half > half; exec sh -c 'echo halfway; sleep 3600; :' %s; } ;;
	esac; `, port, marker)+writesOwnFile, "a", "b:a")
	p.Write(".gitignore", "deps\n.env.test\n")
	p.Write(".env.test", "copied")
	nightSettings(p, fmt.Sprintf(`setup: ['mkdir -p deps; test "$TOKEN" = a-long-secret && echo installed > deps/token']
sandbox: {env: [GREETING=hello], setup_env: [TOKEN=a-long-secret], copy: [.env.test], forward: [%d]}`, port))

	process := startHalfway(p, image)
	require.True(t, remoteProcessExists(marker))
	d.kill(p, process)
	assert.Eventually(t, func() bool { return !remoteProcessExists(marker) }, time.Minute, 50*time.Millisecond, "the agent outlived its host")

	assert.Contains(t, p.Run(0, "clean").Stdout, "Kept a worktree")
	assert.Len(t, d.volumes(p), 4, "those of the agent's worktree")
	p.Run(0, "run", image)
	assert.Equal(t, []string{"a", "b"}, p.Landed())
	assert.Equal(t, "hello installed copied Set up forwarded", p.Show("saw"))
	assert.Equal(t, "half", p.Show("half"))
	assert.Equal(t, []int{2, 1}, []int{p.Task("a").Attempts, p.Task("b").Attempts})

	assert.Equal(t, "unseen\n", p.Run(0, "exec", image, "--", "sh", "-c", "test -e "+p.Dir+" || echo unseen").Stdout)
	p.Run(0, "clean")
	assert.Empty(t, d.volumes(p))
}

// relayTo passes connections on to an address. cut ends all that are open.
func relayTo(t *testing.T, address string) (own string, cut func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var open sync.Map
	cut = func() {
		for conn := range open.Range {
			conn.(net.Conn).Close()
		}
	}
	t.Cleanup(func() { listener.Close(); cut() })
	pass := func(to, from net.Conn) {
		open.Store(from, true)
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", address); err == nil {
				go pass(near, far)
				go pass(far, near)
			}
		}
	}()
	return listener.Addr().String(), cut
}

func (d remoteDocker) retriesAfterACut(t *testing.T) {
	p, image := d.project(t, hangsHalfway, "a")
	address, cut := relayTo(t, d.Address)
	p.Setenv("DOCKER_HOST", "tcp://"+address)
	process := startHalfway(p, image)
	cut()
	result := process.End()
	require.Zero(t, result.Code, "%s", result)
	assert.Contains(t, p.Events(result, journal.Retrying)[0].Message, "the stream to the container was lost")
	assert.Equal(t, "half", p.Show("half"))
	assert.Equal(t, 1, p.Task("a").Attempts)
}

func (d remoteDocker) keepsEarlierWork(t *testing.T) {
	sandboxtest.Require(t, "runc")
	// Each turn adds a line, and hangs unless that is the third.
	p, image := d.project(t, `echo "$(test -d /.ralph/kept && echo remote || echo local)" >> turns; test $(wc -l < turns) -ge 3 || { echo halfway; sleep 3600; }`, "a")
	end := func(signal syscall.Signal, flag string) testutil.Result {
		process := startHalfway(p, flag)
		require.NoError(t, process.Process.Signal(signal))
		return process.End()
	}
	end(syscall.SIGKILL, "--engine=runc")
	end(syscall.SIGINT, image)
	require.Equal(t, "remote", p.Git("show", keptWorkRef(p, "a")+":turns"), "the local worktree is not the remote one")

	docker := d.client(t)
	for _, dead := range d.kill(p, startHalfway(p, image)) {
		_, _ = docker.ContainerRemove(t.Context(), dead.ID, client.ContainerRemoveOptions{Force: true}) // If it stays, so do its volumes.
	}
	for _, volume := range d.volumes(p) {
		_, err := docker.VolumeRemove(t.Context(), volume, client.VolumeRemoveOptions{})
		require.NoError(t, err)
	}
	assert.Contains(t, end(syscall.SIGINT, image).Stdout, "is lost, as its worktree has vanished")

	// What the first crash left is saved, and does not replace what was done since.
	p.Run(0, "run", "--engine=runc")
	assert.Equal(t, "remote\nremote\nlocal", p.Show("turns"))
	assert.Equal(t, "local", p.Git("show", p.Git("for-each-ref", "--format=%(refname)", "refs/ralph/work/**/*-interrupted")+":turns"))
	assert.Equal(t, 1, p.Task("a").Attempts)
}

func (d remoteDocker) savesStrandedWork(t *testing.T) {
	sandboxtest.Require(t, "runc")
	p, image := d.project(t, `test ! -e hang || { echo half > half; echo halfway; sleep 3600; }; `+writesOwnFile, "a")
	p.Git("switch", "-q", "-c", "other")
	p.Write("hang", "")
	p.Commit()
	d.kill(p, startHalfway(p, image, "--branch=ralph/other"))
	p.Git("switch", "-q", "main")
	p.Run(0, "run", "--engine=runc")
	p.Tasks("a", "b")
	// It is the same daemon under another address.
	p.Setenv("DOCKER_HOST", "unix://"+d.Socket)
	p.Run(0, "run", image)
	assert.Equal(t, "half", p.Git("show", p.Git("for-each-ref", "--format=%(refname)", "refs/ralph/work/ralph/other")+":half"))
}

func (d remoteDocker) servesEveryRepository(t *testing.T) {
	p, image := d.project(t, `case $RALPH_TASK_ID in a) cat old.bin inner/file > a.txt; git log --format=%s >> a.txt; echo made > new.bin ;; b) cp new.bin b.txt ;; esac`, "a", "b")
	inner := testutil.New(t)
	inner.Write("file", "module\n")
	inner.Commit()
	p.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.Dir, "inner")
	p.Git("lfs", "install", "--local")
	p.Git("lfs", "track", "*.bin")
	p.Write("old.bin", "large\n")
	p.Config("gates: ['grep large old.bin && { test ! -e new.bin || grep made new.bin; }']")
	p.Commit()
	p.Write(".git/shallow", p.Git("rev-parse", "HEAD")+"\n")
	p.Run(0, "run", image)
	assert.Equal(t, "large\nmodule\nSet up", p.Show("a.txt"))
	assert.Equal(t, "made", p.Show("b.txt"))
}
