package tasks_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
)

func TestATaskMayNameItsModel(t *testing.T) {
	for value, want := range map[string]string{
		"claude-opus-5-6": "claude-opus-5-6", "Opus": "opus", "`qwen3.5:9b`": "qwen3.5:9b", "vendor/large-latest": "vendor/large-latest",
		"User": "", "app/models/user.rb": "", "the v2 schema": "", "--help": "", strings.Repeat("a-", 200): "",
	} {
		for name, format := range map[string]string{
			"prd.json": `{"tasks": [{"id": "a", "title": "A", "model": %q, "passes": false}]}`,
			"plan.md":  "- [ ] A\n  - **Model:** %s\n",
		} {
			list, err := tasks.Parse(name, fmt.Appendf(nil, format, value))
			require.NoError(t, err)
			task := list.Tasks[0]
			assert.Equal(t, want, task.Model, "%s in %s", value, name)
			if want == "" {
				assert.Contains(t, fmt.Sprint(task.Description, task.Extra), value, "any other value reaches the prompt")
			}
		}
	}
}

func TestAModelsPlanMayNotChooseAModel(t *testing.T) {
	const plan = `{"project": "p", "branchName": "ralph/p", "description": "d", "tasks": [{"id": "T-1", "title": "A", "description": "d",
		"acceptanceCriteria": ["It works"], "priority": 1, "passes": false%s}]}`
	_, err := tasks.CheckPlan("prd.json", fmt.Appendf(nil, plan, ""))
	require.NoError(t, err)
	_, err = tasks.CheckPlan("prd.json", fmt.Appendf(nil, plan, `, "model": "opus"`))
	assert.ErrorContains(t, err, `task "T-1" names a model`)
}
