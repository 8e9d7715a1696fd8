package sandboxtest

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

func carriesStream(t *testing.T, s suite) {
	sent := make([]byte, 8<<20)
	_, _ = rand.Read(sent)
	// Docker's detach keys, which must pass like any other bytes.
	copy(sent, "\x10\x11")
	container := s.start(t, s.spec("exec cat"))
	go func() { _, _ = container.Write(sent) }()
	received := make([]byte, len(sent))
	_, err := io.ReadFull(container, received)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(sent, received), "the stream changed the data")
}

func reportsExit(t *testing.T, s suite) {
	container := s.start(t, s.spec("echo out; seq 100000 >&2; echo last >&2; exit 7"))
	exit, err := container.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 7, exit.Code)
	assert.False(t, exit.OutOfMemory)
	assert.True(t, strings.HasSuffix(exit.Stderr, "100000\nlast\n"), "stderr does not end as it was written")
	assert.LessOrEqual(t, len(exit.Stderr), 64<<10)

	output, err := io.ReadAll(container)
	require.NoError(t, err)
	assert.Equal(t, "out\n", string(output))
	again, err := container.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, exit, again)
}

func outlivesContext(t *testing.T, s suite) {
	ctx, cancel := context.WithCancel(t.Context())
	container, err := s.engine.Start(ctx, s.spec("exec cat"))
	cancel()
	require.NoError(t, err)
	defer container.Close()

	_, err = container.Wait(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, echo(container))
	_, err = s.engine.Start(ctx, s.spec("true"))
	assert.ErrorIs(t, err, context.Canceled)
}

func closes(t *testing.T, s suite) {
	marker := "marker-" + rand.Text()
	container := s.start(t, s.spec(`trap '' TERM; $BB setsid sh -c 'echo ready; sleep 600; :' `+marker+` & wait`))
	_, err := io.ReadFull(container, make([]byte, len("ready\n")))
	require.NoError(t, err)
	require.Equal(t, s.showsProcesses(), running(marker))

	var blocked sync.WaitGroup
	blocked.Go(func() {
		_, err := container.Read(make([]byte, 1))
		assert.Error(t, err)
	})
	blocked.Go(func() {
		_, err := io.Copy(container, rand.Reader)
		assert.Error(t, err)
	})
	require.NoError(t, container.Close())
	assert.False(t, running(marker), "a process outlived its container")
	blocked.Wait()
	assertVanished(t, container)
}

func sweeps(t *testing.T, s suite) {
	doomed, spared := s.spec("exec cat"), s.spec("exec cat")
	spared.Owner = doomed.Owner + "-2"
	first, second, third := s.start(t, doomed), s.start(t, doomed), s.start(t, spared)
	require.NoError(t, s.engine.Sweep(t.Context(), doomed.Owner))
	assertVanished(t, first)
	assertVanished(t, second)
	require.NoError(t, echo(third))

	require.NoError(t, s.engine.Sweep(t.Context(), doomed.Owner), "there was nothing to sweep")
	assert.Error(t, s.engine.Sweep(t.Context(), ""))
}

func startsConcurrently(t *testing.T, s suite) {
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if container, err := s.engine.Start(t.Context(), s.spec("exec cat")); assert.NoError(t, err) {
				assert.NoError(t, echo(container))
				assert.NoError(t, container.Close())
			}
		})
	}
	all.Wait()
}

func refusesBadSpec(t *testing.T, s suite) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, spoil := range map[string]func(*sandbox.Spec){
		"no-such-program": func(spec *sandbox.Spec) { spec.Command = []string{"no-such-program"} },
		"no command":      func(spec *sandbox.Spec) { spec.Command = nil },
		"no image":        func(spec *sandbox.Spec) { spec.Image = sandbox.Image{} },
		"owner":           func(spec *sandbox.Spec) { spec.Owner = "../up" },
		"negative":        func(spec *sandbox.Spec) { spec.Limits.Pids = -1 },
		"absolute":        func(spec *sandbox.Spec) { spec.Tmpfs[0].Target = "tmp" },
		missing:           func(spec *sandbox.Spec) { spec.Mounts = []sandbox.Mount{{Source: missing, Target: "/data"}} },
	} {
		spec := s.spec("true")
		spoil(&spec)
		_, err := s.engine.Start(t.Context(), spec)
		assert.ErrorContains(t, err, want)
	}
	assert.NoFileExists(t, missing)
}

func assertVanished(t *testing.T, container sandbox.Container) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	exit, err := container.Wait(ctx)
	require.NoError(t, ctx.Err(), "the container is still running")
	assert.True(t, err != nil || exit.Code != 0, "a container that was removed reported success")
}

// running reports whether a process on this machine has marker in its command line.
func running(marker string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(marker)) {
			return true
		}
	}
	return false
}

func eventually(t *testing.T, condition func() bool, message string) {
	t.Helper()
	require.Eventually(t, condition, waitTimeout, 5*time.Millisecond, message)
}
