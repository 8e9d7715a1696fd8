package e2e

import (
	"bytes"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

func TestLocalDockerImageWithOnlyGitAndAShell(t *testing.T) {
	t.Parallel()
	sandboxtest.Require(t, "docker")
	testutil.Need(t, "docker")
	const image = "ralph-test-git:local"
	load := exec.Command("docker", "import", "-", image)
	load.Stdin = bytes.NewReader(sandboxtest.RootFS(t, "git"))
	output, err := load.CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Cleanup(func() { assert.NoError(t, exec.Command("docker", "rmi", image).Run()) })

	// Where there is a C compiler, the binary under test is linked dynamically.
	p := newProject(t, `readlink /bin/sh > "$RALPH_TASK_ID.txt" && git log -1`, "a", "b")
	p.Run(0, "run", "--engine", "docker", "--image", image)
	assert.Equal(t, "busybox", p.Show("b.txt"))
}

func TestImageWithoutGitIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	result := p.Run(1, "run", "--image", sandboxtest.TinyImage(t))
	assert.Contains(t, result.Stderr, "the image has no git")
	assert.NotContains(t, result.Stdout, "Retry")
}
