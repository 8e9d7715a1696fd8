package tasks_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func open(t testing.TB, req tasks.Request) tasks.Source {
	t.Helper()
	source, err := tasks.Open(t.Context(), req)
	require.NoError(t, err)
	return source
}

func load(t testing.TB, source tasks.Source) *tasks.List {
	t.Helper()
	list, err := source.Load(t.Context())
	require.NoError(t, err)
	return list
}

func TestOpenPrefersTheNearestFile(t *testing.T) {
	root := t.TempDir()
	req := tasks.Request{Dir: filepath.Join(root, "sub"), Root: root}
	_, err := tasks.Open(t.Context(), req)
	require.ErrorContains(t, err, "`ralph plan")

	require.NoError(t, os.Mkdir(filepath.Join(root, ".beads"), 0o755))
	for _, name := range []string{"prd.json", ".ralph/prd.json", "sub/prd.json", "sub/.ralph/prd.json"} {
		write(t, filepath.Join(root, name), `[{"id":1}]`)
		source := open(t, req)
		assert.Equal(t, name, source.Name())
		assert.Equal(t, filepath.Join(root, name), source.Path())
	}
}

func TestOpenWhatTheUserNames(t *testing.T) {
	root := t.TempDir()
	write(t, filepath.Join(root, "specs", "prd.json"), `[{"id":1}]`)
	write(t, filepath.Join(root, "TODO"), "- [ ] T1 A")
	write(t, filepath.Join(root, "list"), ` {"tasks":[{"id":2}]}`)
	for path, want := range map[string]string{"specs": "[ ] 1 1", filepath.Join(root, "TODO"): "[ ] T1 A", "list": "[ ] 2 2"} {
		assert.Equal(t, want, outline(load(t, open(t, tasks.Request{Dir: root, Root: root, Path: path}))))
	}
	for want, req := range map[string]tasks.Request{
		"task file gone.json not found; check the path, or make one with `ralph plan": {Path: "gone.json"},
		"prd.json not found in .":           {Path: "."},
		"the prompt gone.md does not exist": {Prompt: "gone.md"},
		"not a regular file":                {Prompt: "specs"},
		"give only one of them":             {Path: "specs", Beads: true},
	} {
		req.Dir, req.Root = root, root
		_, err := tasks.Open(t.Context(), req)
		assert.ErrorContains(t, err, want)
	}
}

func TestLoadFollowsEdits(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "plan.md")
	write(t, path, "- [ ] A")
	source := open(t, tasks.Request{Dir: root, Root: root, Path: path})
	first := load(t, source)
	assert.Same(t, first, load(t, source))

	info, err := os.Stat(path)
	require.NoError(t, err)
	write(t, path, "- [x] A")
	require.NoError(t, os.Chtimes(path, time.Time{}, info.ModTime()))
	assert.Equal(t, "[x] * A", outline(load(t, source)), "an edit of the same size within one step of the clock")

	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	assert.Same(t, load(t, source), load(t, source))

	write(t, path, "- [")
	_, err = source.Load(t.Context())
	require.ErrorContains(t, err, "plan.md:1: found no tasks")
	write(t, path, "- [ ] B")
	assert.Equal(t, "[ ] * B", outline(load(t, source)))
}

func TestMarkDoneKeepsEditsModeAndLink(t *testing.T) {
	root := t.TempDir()
	link, target := filepath.Join(root, "prd.json"), filepath.Join(root, "real", "tasks.json")
	write(t, target, `[{"id":1,"title":"A","passes":false},{"id":2,"title":"B","passes":false},{"id":3,"passes":false}]`)
	require.NoError(t, os.Chmod(target, 0o660))
	require.NoError(t, os.Symlink(target, link))
	source := open(t, tasks.Request{Dir: root, Root: root})
	landed := load(t, source).Tasks

	write(t, target, `[{"id":0,"passes":false},{"id":2,"title":"Other","passes":false},{"id":1,"title":"A","passes":false,"n":1}]`)
	require.NoError(t, source.MarkDone(t.Context(), landed))
	data, err := os.ReadFile(target)
	require.NoError(t, err)
	assert.Equal(t, `[{"id":0,"passes":false},{"id":2,"title":"Other","passes":false},{"id":1,"title":"A","passes":true,"n":1}]`, string(data))
	assert.Equal(t, []string{"1"}, doneIDs(load(t, source)))

	marked, err := os.Stat(link)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o660), marked.Mode())
	left, err := os.ReadDir(filepath.Dir(target))
	require.NoError(t, err)
	assert.Len(t, left, 1)

	require.NoError(t, source.MarkDone(t.Context(), landed))
	again, err := os.Stat(target)
	require.NoError(t, err)
	assert.True(t, os.SameFile(marked, again), "the second call must write nothing")
}

func TestPromptIsOneTaskThatFollowsItsFile(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "PROMPT.md")
	write(t, path, "\ufeff# Port the parser\r\n\r\n- [ ] not a task\r\n")
	source := open(t, tasks.Request{Dir: root, Root: root, Prompt: "PROMPT.md"})
	assert.Empty(t, source.Path())
	list := load(t, source)
	require.Len(t, list.Tasks, 1)
	task := list.Tasks[0]
	assert.Equal(t, tasks.Task{ID: task.ID, Title: "Port the parser", Description: "# Port the parser\n\n- [ ] not a task", UntilSignal: true}, task)

	require.NoError(t, source.MarkDone(t.Context(), list.Tasks))
	assert.Same(t, list, load(t, source))
	_, err := list.WithStates([]string{task.ID}, nil)
	assert.ErrorContains(t, err, "no file")

	write(t, path, "# Port the parser\n\nAnd the lexer.")
	assert.NotEqual(t, task.Key(), load(t, source).Tasks[0].Key())
	write(t, path, "\n")
	_, err = source.Load(t.Context())
	assert.ErrorContains(t, err, "is empty")
}

func TestBeadsNeedsBd(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := tasks.Open(t.Context(), tasks.Request{Root: t.TempDir(), Beads: true})
	assert.ErrorContains(t, err, "bd is not on PATH")
}

func TestALinkOutOfTheCheckoutIsRefused(t *testing.T) {
	target := filepath.Join(t.TempDir(), "prd.json")
	write(t, target, `[{"id":1,"title":"A","passes":false}]`)
	for link, to := range map[string]string{"prd.json": target, ".ralph": filepath.Dir(target)} {
		root := t.TempDir()
		require.NoError(t, os.Symlink(to, filepath.Join(root, link)))
		for _, path := range []string{"", link} {
			_, err := tasks.Open(t.Context(), tasks.Request{Dir: root, Root: root, Path: path})
			assert.ErrorContains(t, err, "pass its real path")
		}
		open(t, tasks.Request{Dir: root, Root: root, Path: target})
	}
}
