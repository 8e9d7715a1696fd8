package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/cli"
)

func TestReferenceHasTodaysCommandsAndFlags(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	require.NoError(t, err)
	assert.Equal(t, reference(cli.NewRoot(nil)), string(page), "run `make docs`")
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, writeFiles(cli.NewRoot(nil), dir))
	for name, want := range map[string]string{
		"man/man1/ralph-run.1": "--max-iterations", "bash-completion/completions/ralph": "__start_ralph",
		"zsh/site-functions/_ralph": "#compdef ralph", "fish/vendor_completions.d/ralph.fish": "complete -c ralph",
	} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Contains(t, string(content), want)
	}
}
