package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBackendAndModelFlagsBeatTheFile(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ file, flag, model string }{
		{"agent: {model: filed}", "--backend=command", "filed"},
		{"agent: {backend: claude, model: sonnet}", "--backend=command", ""},
		{"roles: {implement: {backend: codex, model: filed}}", "--backend=command", ""},
		{"roles: {implement: {model: filed}}", "--model=typed", "typed"},
	} {
		p := newProject(t, `echo "$RALPH_MODEL" > model`, "a")
		p.Config("gates: []\n" + tc.file)
		p.Run(0, "run", tc.flag)
		assert.Equal(t, tc.model, p.Show("model"), tc.file)
	}
}
