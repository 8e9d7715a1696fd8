package tasks_test

import (
	"slices"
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
