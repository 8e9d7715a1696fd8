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

// checkMarking marks the ids done, reopens them and marks them again. It returns the file after the first step.
func checkMarking(t *testing.T, name string, list *tasks.List, ids []string) []byte {
	t.Helper()
	marked, done := checkStates(t, name, list, ids, nil)
	_, reopened := checkStates(t, name, done, nil, ids)
	checkStates(t, name, reopened, ids, nil)
	return marked
}

// checkStates changes the states of some tasks, and checks that the result reads as the same tasks in every other way.
func checkStates(t *testing.T, name string, list *tasks.List, done, open []string) ([]byte, *tasks.List) {
	t.Helper()
	marked, err := list.WithStates(done, open)
	require.NoError(t, err)
	after, err := tasks.Parse(name, marked)
	require.NoError(t, err, "%s", marked)
	require.Len(t, after.Tasks, len(list.Tasks), "%s", marked)
	for i, before := range list.Tasks {
		require.Equal(t, before.Key(), after.Tasks[i].Key(), "%s", marked)
		require.Equal(t, before.Title, after.Tasks[i].Title, "%s", marked)
		require.Equal(t, before.Description, after.Tasks[i].Description, "%s", marked)
		require.Equal(t, before.DependsOn, after.Tasks[i].DependsOn, "%s", marked)
		wantDone := slices.Contains(done, before.ID) || (before.Done && !slices.Contains(open, before.ID))
		require.Equal(t, wantDone, after.Tasks[i].Done, "%s", marked)
	}
	again, err := after.WithStates(done, open)
	require.NoError(t, err)
	require.Equal(t, marked, again)
	return marked, after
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

// outline shows a list as "[x] id title {criteria} <dependencies", with "!" for a blocked task, "-" for a cancelled
// one and "*" for an id that ralph made up.
func outline(list *tasks.List) string {
	var lines []string
	for _, task := range list.Tasks {
		mark := " "
		switch {
		case task.Done:
			mark = "x"
		case task.Blocked != "" && task.Cancelled:
			mark = "-"
		case task.Blocked != "":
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
