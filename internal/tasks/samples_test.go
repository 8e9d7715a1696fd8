package tasks_test

import (
	"cmp"
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
	"ralph/internal/testutil/need"
)

// The task files of other projects are kept outside this repository, because they have licences of their own.
func TestTaskFilesOfOtherProjects(t *testing.T) {
	dir := cmp.Or(os.Getenv("RALPH_TASK_FILES"), filepath.Join("..", "..", "..", "shared", "task-files"))
	if _, err := os.Stat(dir); err != nil {
		need.Missing(t, dir+" is absent; set RALPH_TASK_FILES to a folder with SOURCES.tsv")
	}
	index, err := os.Open(filepath.Join(dir, "SOURCES.tsv"))
	require.NoError(t, err)
	defer index.Close()
	table := csv.NewReader(index)
	table.Comma = '\t'
	rows, err := table.ReadAll()
	require.NoError(t, err)
	require.Greater(t, len(rows), 1)

	for _, row := range rows[1:] {
		t.Run(row[0], func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(dir, row[0]))
			require.NoError(t, err)
			list, err := tasks.Parse(row[0], data)
			require.NoError(t, err)
			assert.Equal(t, row[1], strconv.Itoa(len(list.Tasks)))
			assert.Equal(t, row[2], strconv.Itoa(len(doneIDs(list))))
			assert.Empty(t, list.Warnings)

			for _, task := range list.Tasks {
				assert.Empty(t, task.Blocked)
				marked := checkMarking(t, row[0], list, []string{task.ID})
				removed, added := difference(string(data), string(marked))
				assert.Regexp(t, `^[a-z-]*$`, removed)
				assert.Regexp(t, `^([a-z]*|,\s*"passes": true)$`, added)
				assert.Equal(t, task.Done, removed+added == "")
			}
		})
	}
}

// difference returns what is left of two texts without their common start and end.
func difference(before, after string) (removed, added string) {
	for before != "" && after != "" && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for before != "" && strings.HasSuffix(after, before[len(before)-1:]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	return before, after
}
