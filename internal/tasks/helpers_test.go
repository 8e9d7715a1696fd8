package tasks_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
)

func doneIDs(list *tasks.List) []string {
	var ids []string
	for _, task := range list.Tasks {
		if task.Done {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

// checkMarking marks the ids done, and checks that the result reads as the same tasks with only those newly done.
func checkMarking(t *testing.T, name string, list *tasks.List, ids []string) []byte {
	t.Helper()
	marked, err := list.WithDone(ids)
	require.NoError(t, err)
	after, err := tasks.Parse(name, marked)
	require.NoError(t, err, "%s", marked)
	require.Len(t, after.Tasks, len(list.Tasks), "%s", marked)
	for i, before := range list.Tasks {
		require.Equal(t, before.Key(), after.Tasks[i].Key(), "%s", marked)
		require.Equal(t, before.DependsOn, after.Tasks[i].DependsOn, "%s", marked)
		require.Equal(t, before.Done || slices.Contains(ids, before.ID), after.Tasks[i].Done, "%s", marked)
	}
	again, err := after.WithDone(ids)
	require.NoError(t, err)
	require.Equal(t, marked, again)
	return marked
}

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

func parse(t testing.TB, name, text string) *tasks.List {
	t.Helper()
	list, err := tasks.Parse(name, []byte(text))
	require.NoError(t, err)
	return list
}

func allIDs(list *tasks.List) []string {
	var ids []string
	for _, task := range list.Tasks {
		ids = append(ids, task.ID)
	}
	return ids
}

var madeUpID = regexp.MustCompile(`[a-z0-9-]+-[0-9a-f]{6}(-\d+)?\b`)

// outline shows a list as "[x] id title {criteria} <dependencies", with "!" for a blocked task and "*" for an id that
// ralph made up.
func outline(list *tasks.List) string {
	var lines []string
	for _, task := range list.Tasks {
		mark := " "
		if task.Done {
			mark = "x"
		} else if task.Blocked != "" {
			mark = "!"
		}
		line := fmt.Sprintf("[%s] %s %s", mark, task.ID, task.Title)
		if len(task.Criteria) > 0 {
			line += " {" + strings.Join(task.Criteria, "|") + "}"
		}
		if len(task.DependsOn) > 0 {
			line += " <" + strings.Join(task.DependsOn, ",")
		}
		lines = append(lines, madeUpID.ReplaceAllString(line, "*"))
	}
	return strings.Join(lines, "; ")
}

func ranks(list *tasks.List) []int {
	var ranks []int
	for _, task := range list.Tasks {
		ranks = append(ranks, task.Rank)
	}
	return ranks
}
