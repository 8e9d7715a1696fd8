package tasks_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
)

func TestReopeningKeepsTheStyleOfTheFile(t *testing.T) {
	for before, after := range map[string]string{
		`[{"id":1, "passes" : true ,"n":1.0}]`:                  `[{"id":1, "passes" : false ,"n":1.0}]`,
		`[{"id":1,"status":"done","passes":true}]`:              `[{"id":1,"status":"pending","passes":false}]`,
		`[{"id":1,"status":"wip","passes":true}]`:               `[{"id":1,"status":"wip","passes":false}]`,
		`[{"id":1,"state":"CLOSED"}]`:                           `[{"id":1,"state":"OPEN"}]`,
		`[{"id":1,"status":"Done"},{"id":2,"status":"To Do"}]`:  `[{"id":1,"status":"To Do"},{"id":2,"status":"To Do"}]`,
		`[{"id":1,"status":"done"},{"id":2,"status":"failed"}]`: `[{"id":1,"status":"pending"},{"id":2,"status":"failed"}]`,
		`[{"id":1,"done":1}]`:                                   `[{"id":1,"done":0}]`,
		`[{"id":1,"done":"Yes"}]`:                               `[{"id":1,"done":"No"}]`,
		"- [X] 1. A\r\n  - [✓] a\r\n  - [x]* b\r\n- [x] B":      "- [ ] 1. A\r\n  - [ ] a\r\n  - [x]* b\r\n- [x] B",
		"## Task 1: A ✅\nStatus: DONE (May)\n- [x] a":           "## Task 1: A\nStatus: PENDING (May)\n- [ ] a",
		"## Task 1: A\nStatus: ✅ Done\n# Task 2\nStatus: todo":  "## Task 1: A\nStatus: todo\n# Task 2\nStatus: todo",
		"- [x] 1. A\n  - [x]] a":                                "- [ ] 1. A\n  - [ ]] a",
		"## ✅ Task 1: A (done)":                                 "## [ ] Task 1: A",
	} {
		list := parse(t, "list", before)
		marked, _ := checkStates(t, "list", list, nil, []string{"1", "1", "unknown"})
		assert.Equal(t, after, string(marked))
		checkMarking(t, "list", list, []string{"1"})
	}
}

func TestMarkOpenPassesOverRewrittenTasks(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "plan.md")
	require.NoError(t, os.WriteFile(path, []byte("- [x] T1 A\n- [x] T2 B\n"), 0o644))
	source := open(t, tasks.Request{Dir: dir, Root: dir, Path: path})
	landed := load(t, source).Tasks
	require.NoError(t, os.WriteFile(path, []byte("- [x] T1 A\n- [x] T2 Rewritten\n"), 0o644))
	for range 2 {
		require.NoError(t, source.MarkOpen(t.Context(), landed))
		assert.Equal(t, "[ ] T1 A; [x] T2 Rewritten", outline(load(t, source)))
	}
}
