package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
)

func TestDoctorFindsEveryLimitInForce(t *testing.T) {
	t.Parallel()
	onEachLocalEngine(t, func(t *testing.T, engine string) {
		p := newProject(t, "true")
		report := p.Run(0, "doctor", "--engine", engine, "--safety-level", "strict").Stdout
		for subject := range strings.SplitSeq("Privileges,Host files,Network,Commands,Time,Disk,CPU,Processes,Memory", ",") {
			assert.Regexp(t, subject+" +in force", report)
		}
		assert.Contains(t, report, "3GiB")
		assert.Contains(t, report, "a bind mount, which has no quota")
		assert.Empty(t, p.Git("status", "--porcelain", "--ignored"))
	})
}

func TestDoctorOutsideARepositoryNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "claude")
	p := testutil.New(t)
	require.NoError(t, os.RemoveAll(filepath.Join(p.Dir, ".git")))
	result := p.Run(1, "doctor", "--backend", "claude", "--safety-level", "minimal")
	assert.Regexp(t, "Memory +off", result.Stdout)
	assert.Regexp(t, "Processes +in force", result.Stdout)
	assert.Contains(t, result.Stderr, "ANTHROPIC_API_KEY")

	p.Setenv("ANTHROPIC_API_KEY", "dummy-key")
	assert.Contains(t, p.Run(0, "doctor", "--backend", "claude", "--safety-level", "minimal").Stdout, "A run can start")
}
