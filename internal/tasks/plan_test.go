package tasks_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/go-multierror"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
)

func TestCheckPlanAcceptsANewCanonicalPlan(t *testing.T) {
	fresh := strings.ReplaceAll(string(sample(t, "prd.json")), "true", "false")
	list, err := tasks.CheckPlan("prd.json", []byte(fresh))
	require.NoError(t, err)
	assert.Equal(t, []string{"T-001", "T-002"}, allIDs(list))
}

func TestCheckPlanNamesEveryFault(t *testing.T) {
	_, err := tasks.CheckPlan("prd.json", []byte(`{"project": "p", "branchName": "a..b", "tasks": [
		{"id": "A", "title": "a", "acceptanceCriteria": [], "priority": 1, "passes": true, "dependsOn": ["B", "Z"]},
		{"id": "B", "title": "b", "acceptanceCriteria": ["c"], "priority": "high", "passes": false, "dependsOn": ["A"]},
		{"id": 3, "title": "c", "acceptanceCriteria": ["c"], "priority": 1, "passes": false, "status": "blocked"},
		{"id": "3", "name": "d", "acceptanceCriteria": ["c"], "priority": 1, "passes": false}]}`))
	var faults *multierror.Error
	require.ErrorAs(t, err, &faults)
	wanted := []string{
		`prd.json:1: "branchName" of the plan must be a git branch name`,
		`prd.json:1: the plan needs "description"`,
		`prd.json:2: "acceptanceCriteria" of task A must be a list of one or more strings`,
		`prd.json:2: "passes" of task A must be false`,
		`prd.json:3: "priority" of task B must be a whole number`,
		`prd.json:4: "id" of task number 3 must be a string`,
		`prd.json:4: task number 3 has "status"`,
		`prd.json:5: task 3 needs "title"`,
		`prd.json:5: the id "3" is also used on line 4`,
		`prd.json:2: task A depends on "Z"`,
		`prd.json:3: dependency cycle: A -> B -> A`,
	}
	assert.Len(t, faults.Errors, len(wanted))
	for _, want := range wanted {
		assert.ErrorContains(t, err, "\n- "+want)
	}
}

func TestCheckPlanRefusesOtherShapes(t *testing.T) {
	for text, want := range map[string]string{
		"```json\n{}\n```":     "prd.json:1: not valid JSON: it is inside a Markdown code fence",
		`{"tasks":[],}`:        "comments or trailing commas",
		`[{"id":"a"}]`:         "must be one object",
		`{"items":[{"id":1}]}`: `needs "tasks"`,
		`{"tasks":[]}`:         "found no tasks",
	} {
		_, err := tasks.CheckPlan("prd.json", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join("..", "..", "schemas", "prd.schema.json"))
	require.NoError(t, err)
	validate := func(text string) error {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		require.NoError(t, err)
		return schema.Validate(document)
	}
	good := string(sample(t, "prd.json"))
	assert.NoError(t, validate(good))
	assert.NoError(t, validate(string(sample(t, "stories.json"))))

	for old, broken := range map[string]string{
		`"tasks"`:                     `"jobs"`,
		`"project"`:                   `"userStories"`,
		`"ralph/lending"`:             `"two words"`,
		`"id": "T-002",`:              ``,
		`"T-002"`:                     `"T\n2"`,
		`"Lend a book"`:               `" "`,
		`["POST /loans answers 201"]`: `"one"`,
		`"priority": 2`:               `"priority": []`,
		`["T-001"]`:                   `"T-001"`,
		`"passes": false`:             `"passes": "no"`,
	} {
		assert.Error(t, validate(strings.Replace(good, old, broken, 1)), "%s as %s", old, broken)
	}
}
