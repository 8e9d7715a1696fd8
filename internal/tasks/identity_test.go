package tasks_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
)

// A task is known by its text, so a mark that changed the text would have it done again. These tests put files together
// from parts that carry a state or look as if they did, and checkMarking compares what is read before and after.

func oneOf(random *rand.Rand, parts ...string) string { return parts[random.IntN(len(parts))] }

var stateLikeTitles = []string{
	"Store loans", "Show ✅ for paid orders", "Rename the tab to Done", "Done", "✅", "Status: done", "Add [x] to the list", "Готово",
	"Fix it (done)", "Ship ✅", "~~Old~~", "**Bold**", "Mark as DONE", strings.Repeat("long ", 40) + "- done",
}

func randomPlan(random *rand.Rand) string {
	var plan strings.Builder
	for i := range 1 + random.IntN(3) {
		start := oneOf(random, "- [ ] @", "- [x] T#: @", "1. [~] @", "## Task #: @", "## Task #: @", "## [ ] @", "## [x] Task #: @",
			"## ✅ Task #: @", "## Task #: ✅ @", "## **Task #: @** - Done", "## Задача #. @", "## Task #",
			"Task #: @\n---", "## #. [ ] @ ##")
		title := oneOf(random, stateLikeTitles...)
		start = strings.NewReplacer(" #", fmt.Sprint(" ", i+1), "T#", fmt.Sprint("T", i+1), "@", title).Replace(start)
		indent := pick(start[0] == '-' || start[0] == '1', "   ", "")
		plan.WriteString(start + "\n")
		for range random.IntN(4) {
			line := oneOf(random, "", "Why it is done ✅", "Status: todo", "**Status:** Done (May)", "- Status: `in progress`",
				"Status:", "Status: amber", "Status: ✅", "Status: cancelled", "- [ ] a", "- [x] b\n"+indent+"  more", "- [ ]* c", "- [-] d",
				"- note", "> [x] quoted", "#### [ ] Part", "#### Step 1: e ✅", "Acceptance: f", "Статус: готово",
				"| Status | done |")
			plan.WriteString(indent + line + "\n")
		}
		plan.WriteString("\n")
	}
	return plan.String()
}

func randomJSONList(random *rand.Rand) string {
	var objects []string
	for i := range 1 + random.IntN(3) {
		fields := []string{fmt.Sprintf("%q: %q", oneOf(random, "title", "description", "task"), oneOf(random, stateLikeTitles...))}
		for range random.IntN(4) {
			fields = append(fields, oneOf(random, fmt.Sprintf(`"id": %d`, i), `"passes": false`, `"passes": true`, `"done": 1`,
				`"status": "todo"`, `"status": "Готово"`, `"state": null`, `"status": ""`, `"status": "cancelled"`, `"verified": false`,
				`"tested": true`, `"details": "passes: false\nDone"`, `"criteria": [{"text": "a", "done": false}]`,
				`"completed": "no"`, `"notes": {"status": "done"}`))
		}
		random.Shuffle(len(fields), func(a, b int) { fields[a], fields[b] = fields[b], fields[a] })
		objects = append(objects, "{"+strings.Join(fields, ", ")+"}")
	}
	return `{"tasks": [` + strings.Join(objects, ",\n") + "]}"
}

func TestMarkingNeverChangesATasksText(t *testing.T) {
	const files = 400
	for name, write := range map[string]func(*rand.Rand) string{"plan.md": randomPlan, "prd.json": randomJSONList} {
		read := 0
		for seed := range uint64(files) {
			text := write(rand.New(rand.NewPCG(seed, 0)))
			if _, err := tasks.Parse(name, []byte(text)); err == nil {
				read++
			}
			checkAnyInput(t, name, []byte(text))
		}
		require.Greater(t, read, files/3, "most of what was tried in %s was refused", name)
	}
}
