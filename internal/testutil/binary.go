// Package testutil runs the real ralph binary on scratch repositories, with
// real git and real containers. Only the agent, or its model, is scripted.
package testutil

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/need"
	"ralph/internal/worktree"
)

// shared holds the binaries, and the home and cache folders that projects have in common.
var shared string

// Main runs a package's tests, and removes what they share. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "ralphtest"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	// Some tests run the binary as another user.
	_ = os.Chmod(shared, 0o755)
	code := m.Run()
	_ = worktree.Remove(shared)
	os.Exit(code)
}

// Source is the root of ralph's own source tree.
func Source() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

func builder(name string, flags ...string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		path := filepath.Join(shared, name, "ralph")
		cmd := exec.Command("go", append(append([]string{"build", "-o", path}, flags...), "./cmd/ralph")...)
		cmd.Dir = Source()
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, output)
		}
		return path, nil
	})
}

var plain, racing = builder("plain"), builder("race", "-race")

// Binary returns the path of ralph, built from this source tree.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := plain()
	require.NoError(t, err)
	return path
}

// RaceBinary is Binary with the race detector.
func RaceBinary(t testing.TB) string {
	t.Helper()
	path, err := racing()
	require.NoError(t, err)
	return path
}

// Need skips a test when a program is not on PATH. Where the variable CI is set it fails the test instead.
func Need(t testing.TB, program string) {
	t.Helper()
	need.Program(t, program)
}
