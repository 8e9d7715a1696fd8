package sandboxtest

import (
	"bufio"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
	"ralph/sandbox/engines"
)

// waitTimeout bounds each wait for something that takes milliseconds on an idle machine.
const waitTimeout = time.Minute

// Constructor opens the engine under test. Engines opened with the same
// options, in any process, must know of the same containers.
type Constructor func(context.Context, engines.Options) (sandbox.Engine, error)

type check struct {
	name string
	run  func(*testing.T, suite)
}

// imageChecks run on each image. The image makes no difference to engineChecks.
var (
	imageChecks = []check{
		{"confines the command", confines},
		{"has only loopback", hasOnlyLoopback},
		{"runs the command as given", runsAsGiven},
		{"mounts", mounts},
		{"has folders in memory", hasTmpfs},
		{"prepares once", preparesOnce},
	}
	engineChecks = []check{
		{"carries a stream", carriesStream},
		{"reports the exit", reportsExit},
		{"outlives the context of its start", outlivesContext},
		{"closes", closes},
		{"sweeps", sweeps},
		{"starts concurrently", startsConcurrently},
		{"refuses a bad spec", refusesBadSpec},
		{"limits memory", limitsMemory},
		{"limits CPU", limitsCPU},
		{"limits processes", limitsProcesses},
		{"limits file size", limitsFileSize},
	}
)

// Run checks an engine against the contract in package sandbox. It runs the
// test binary again to get a process that it can kill. A remote engine must run
// its containers on this machine's kernel, where the suite looks for their processes.
func Run(t *testing.T, open Constructor) {
	if beVictim(t, open) {
		return
	}
	parent := t.Name()
	opts := engines.Options{StateDir: t.TempDir(), CacheDir: t.TempDir()}
	engine, err := open(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, engine.Close()) })
	assert.NotEmpty(t, engine.Info().Name)
	assert.NotEmpty(t, engine.Info().Version)

	runAll := func(t *testing.T, s suite, checks []check) {
		for _, c := range checks {
			t.Run(c.name, func(t *testing.T) { c.run(t, s) })
		}
	}
	prepare := func(t *testing.T, name string) suite {
		image, err := engine.Prepare(t.Context(), sandbox.ImageRequest{Name: name})
		require.NoError(t, err)
		if engine.Info().Remote {
			return suite{engine: engine, image: image, busybox: "/bin/busybox"}
		}
		return suite{engine: engine, image: image, busybox: "/.test/busybox", source: busybox(t)}
	}
	t.Run("tiny image", func(t *testing.T) {
		s := prepare(t, TinyImage(t))
		assert.Equal(t, "yes\n", s.output(t, s.spec("echo $TINY")))
		runAll(t, s, imageChecks)
		runAll(t, s, engineChecks)
		if engine.Info().Remote {
			runAll(t, s, remoteChecks)
		}
		t.Run("follows its starter's fate", func(t *testing.T) { followsStarter(t, s, parent, opts) })
	})
	t.Run("host image", func(t *testing.T) {
		if !engine.Info().ServesHost {
			_, err := engine.Prepare(t.Context(), sandbox.ImageRequest{Name: sandbox.HostImage})
			require.ErrorContains(t, err, "ralph image build")
			return
		}
		s := prepare(t, sandbox.HostImage)
		runAll(t, s, imageChecks)
		t.Run("shows programs and no secrets", func(t *testing.T) { showsOnlyPrograms(t, s) })
	})
}

type suite struct {
	engine sandbox.Engine
	image  sandbox.Image
	// busybox is that program's path in a container, and source, if set, the file to mount there.
	busybox, source string
}

// spec runs a script in the image's own shell, with BusyBox at hand as $BB.
func (s suite) spec(script string) sandbox.Spec {
	spec := sandbox.Spec{
		Owner:   "test-" + rand.Text(),
		Image:   s.image,
		Command: []string{"sh", "-c", script},
		Env:     []string{"BB=" + s.busybox},
		Tmpfs:   []sandbox.Tmpfs{{Target: "/tmp"}},
	}
	if s.source != "" {
		spec.Mounts = []sandbox.Mount{{Source: s.source, Target: s.busybox}}
	}
	return spec
}

// showsProcesses reports whether the containers' processes are among this machine's.
func (s suite) showsProcesses() bool { return s.engine.Info().ServesHost || s.engine.Info().Remote }

func (s suite) start(t *testing.T, spec sandbox.Spec) sandbox.Container {
	t.Helper()
	container, err := s.engine.Start(t.Context(), spec)
	require.NoError(t, err)
	// Closing turns a hang into a failed read.
	watchdog := time.AfterFunc(waitTimeout, func() { container.Close() })
	t.Cleanup(func() {
		watchdog.Stop()
		assert.NoError(t, container.Close())
	})
	return container
}

func (s suite) run(t *testing.T, spec sandbox.Spec) (string, sandbox.Exit) {
	t.Helper()
	container := s.start(t, spec)
	output, err := io.ReadAll(container)
	require.NoError(t, err)
	exit, err := container.Wait(t.Context())
	require.NoError(t, err)
	return string(output), exit
}

// output runs a command that must succeed.
func (s suite) output(t *testing.T, spec sandbox.Spec) string {
	t.Helper()
	output, exit := s.run(t, spec)
	require.Zero(t, exit.Code, "stdout: %s\nstderr: %s", output, exit.Stderr)
	return output
}

// folder makes a host folder that the container's user can write to.
func (s suite) folder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o755))
	user := s.engine.Info().HostUser
	require.NoError(t, os.Chown(dir, user.UID, user.GID))
	return dir
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o755))
}

// echo sends a line to a container that runs cat, and reads it back.
func echo(container io.ReadWriter) error {
	if _, err := io.WriteString(container, "ping\n"); err != nil {
		return err
	}
	_, err := bufio.NewReader(container).ReadString('\n')
	return err
}
