package tasks_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
	"ralph/internal/textfile"
)

func FuzzJSON(f *testing.F) {
	for _, name := range []string{"prd.json", "stories.json", "statuses.json"} {
		f.Add(sample(f, name))
	}
	for _, shape := range jsonShapes {
		f.Add([]byte(shape.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if plan, err := tasks.CheckPlan("prd.json", data); err == nil {
			require.Empty(t, doneIDs(plan))
		}
		checkAnyInput(t, "prd.json", data)
	})
}

func FuzzMarkdown(f *testing.F) {
	f.Add(sample(f, "checklist.md"))
	f.Add(sample(f, "headed.md"))
	for _, shape := range markdownShapes {
		f.Add([]byte(shape.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkAnyInput(t, "plan.md", data) })
}

// checkAnyInput requires an error that names the file, or else a valid list whose tasks can be marked done.
func checkAnyInput(t *testing.T, name string, data []byte) {
	list, err := tasks.Parse(name, data)
	if err != nil {
		require.ErrorContains(t, err, name)
		return
	}
	ids := allIDs(list)
	require.NotEmpty(t, ids)
	for i, task := range list.Tasks {
		require.NotEmpty(t, task.Title)
		require.NotContains(t, ids[:i], task.ID)
		require.Subset(t, ids, task.DependsOn)
	}
	if _, err := textfile.Apply(data, nil); err != nil {
		return
	}
	checkMarking(t, name, list, ids[:1])
	checkMarking(t, name, list, ids[len(ids)-1:])
	checkMarking(t, name, list, ids)
}
