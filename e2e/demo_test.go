package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

func TestDemoShowsAGateRefusingAFirstAttempt(t *testing.T) {
	t.Parallel()
	// Without an engine the demo would install one.
	sandboxtest.Require(t, "auto")
	testutil.Need(t, "make")
	scratch := t.TempDir()
	demo := exec.Command(filepath.Join(testutil.Source(), "examples", "demo", "run"), testutil.Binary(t))
	// ralph asks npm for its registry, and npm keeps a cache of its own among the temporary files.
	demo.Env = append(demo.Environ(), "TMPDIR="+scratch, "NODE_DISABLE_COMPILE_CACHE=1")
	output, err := demo.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Regexp(t, `(?s)model is scripted.*Gate make test failed.*Complete! 4 iterations, 3 tasks completed`, string(output))
	assert.Empty(t, filesBelow(t, scratch))
}
