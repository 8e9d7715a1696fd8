package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
)

// filesBelow reads every regular file below dir, except in the folders of those names.
func filesBelow(t *testing.T, dir string, except ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		for _, name := range except {
			if entry.IsDir() && entry.Name() == name {
				return fs.SkipDir
			}
		}
		if entry.Type().IsRegular() {
			content, err := os.ReadFile(path)
			files[path] = string(content)
			return err
		}
		return nil
	}))
	return files
}

func checkoutFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	return filesBelow(t, dir, ".git")
}

func TestBadInputGetsOneErrorAndChangesNothing(t *testing.T) {
	t.Parallel()
	type project = *testutil.Project
	writes := func(name, content string) func(project) { return func(p project) { p.Write(name, content) } }
	removes := func(name string) func(project) {
		return func(p project) { require.NoError(p.T, os.RemoveAll(filepath.Join(p.Dir, name))) }
	}
	withClaude := func(p project) {
		p.Write("../bin/claude", "#!/bin/sh\n")
		p.Setenv("PATH", p.Base+"/bin:"+os.Getenv("PATH"))
	}
	for _, c := range []struct {
		name  string
		spoil func(project)
		args  string
		says  []string
	}{
		{"no repository", removes(".git"), "", []string{"not in a git repository", "git init"}},
		{"no task file", removes("prd.json"), "", []string{"prd.json", "ralph plan"}},
		{"no such path", nil, "other.json", []string{"other.json", "ralph plan"}},
		{"broken JSON", writes("prd.json", "{\"tasks\": [\n{\"id\": \"a\"\n\"title\": 1}]}"), "", []string{"prd.json:3"}},
		{"empty task file", writes("prd.json", ""), "", []string{"prd.json", "empty"}},
		{"broken YAML", writes(".ralph/ralph.yml", "gates: [\n  {name: x\n"), "", []string{"ralph.yml:3", "not valid YAML"}},
		{"unknown key", writes(".ralph/ralph.yml", "\ngtaes: []\n"), "", []string{"ralph.yml", "2", "gtaes", "gates"}},
		{"cycle", func(p project) { p.Tasks("a:b", "b:a") }, "", []string{"cycle", "a", "b"}},
		{"unknown dependency", func(p project) { p.Tasks("a:zz") }, "", []string{"zz"}},
		{"no engine", func(p project) { p.Setenv("DOCKER_HOST", "unix://"+p.Base+"/none.sock") }, "--engine docker", []string{"none.sock", "start Docker"}},
		{"unknown engine", nil, "--engine dokcer", []string{"dokcer", "docker"}},
		{"no agent", writes(".ralph/ralph.yml", "agent: {command: [no-such-agent]}"), "", []string{"no-such-agent", "install"}},
		{"no key", withClaude, "--backend claude", []string{"ANTHROPIC_API_KEY"}},
		{"another provider", func(p project) {
			withClaude(p)
			p.Setenv("ANTHROPIC_API_KEY", "dummy-key-for-a-test")
			p.Setenv("CLAUDE_CODE_USE_FOUNDRY", "1")
		}, "--backend claude", []string{"CLAUDE_CODE_USE_FOUNDRY"}},
		{"bad branch", nil, "--branch a..b", []string{"a..b", "--branch"}},
		{"bad level", nil, "--safety-level lax", []string{"lax", "moderate"}},
		{"bad limit", nil, "--max-iterations 0", []string{"--max-iterations", "1 or more"}},
		{"two lists", nil, "prd.json --prompt prd.json", []string{"--prompt"}},
		{"bad template", writes(".ralph/prompts/implement.md", "{{.Tsak}}"), "", []string{"implement.md", "Tsak"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, writesOwnFile, "a")
			if c.spoil != nil {
				c.spoil(p)
			}
			before := filesBelow(t, p.Base)
			result := p.Run(1, strings.Fields("run "+c.args)...)
			assert.Empty(t, result.Stdout)
			assert.True(t, strings.HasPrefix(result.Stderr, "[ralph] ERROR: "))
			assert.Equal(t, 1, strings.Count(result.Stderr, "ERROR"))
			for _, want := range c.says {
				assert.Contains(t, result.Stderr, want)
			}
			// A container would need the store, which is below Base too.
			assert.Equal(t, before, filesBelow(t, p.Base))
		})
	}
}
