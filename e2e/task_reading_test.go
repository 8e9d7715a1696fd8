package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
)

func runPlan(p *testutil.Project, code int, plan string) testutil.Result {
	p.Write("PLAN.md", plan)
	p.Commit()
	return p.Run(code, "run", "PLAN.md", "--branch", testutil.Branch)
}

func TestCriterionThatOnlyQuotesCodeIsProse(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile)
	oneTask(p, `"acceptanceCriteria": ["´GET /health´ returns 200", "Run ´test -e a.txt´ - exits with code 0"]`)
	p.Commit()
	p.Run(0, "run")
	assert.Equal(t, []string{"gates", "criteria"}, p.Task("a").Evidence)
	assert.Equal(t, []string{"`GET /health` returns 200"}, p.Task("a").Unchecked)
}

func TestWordsInATitleAreNotItsState(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile)
	runPlan(p, 0, "## Task 1: Show ✅ for paid orders\n\n## Task 2: Rename the tab to Done\n\n## ✅ Task 3: Store orders\n")
	assert.Equal(t, []string{"1", "2"}, p.Landed())
	assert.Equal(t, "## [x] Task 1: Show ✅ for paid orders\n\n## [x] Task 2: Rename the tab to Done\n\n## ✅ Task 3: Store orders",
		p.Show("PLAN.md"))
}

func TestUnclosedFenceThatHidesATaskIsRefused(t *testing.T) {
	t.Parallel()
	const plan = "- [ ] T1 Build\n\n```sh\nmake\n@\n- [ ] T2 Ship\n"
	p := newProject(t, writesOwnFile)
	assert.Contains(t, runPlan(p, 1, strings.Replace(plan, "@", "", 1)).Stderr, "PLAN.md:3: this code fence is not closed")
	assert.Empty(t, p.Landed())
	runPlan(p, 0, strings.Replace(plan, "@", "```", 1))
	assert.Equal(t, []string{"T1", "T2"}, p.Landed())
}

func TestPlanInRussianRunsByItsHeadings(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile)
	runPlan(p, 0, `# План
## Этап 1
### Задача 1: Выход
Зависит от: задачи 2
- [ ] Сессия закрыта
- [ ] Кука удалена
### Задача 2: Вход
Статус: в работе
### Задача 3: Схема
Статус: готово
`)
	assert.Equal(t, []string{"2", "1"}, p.Landed())
	assert.NotContains(t, p.Show("PLAN.md"), "в работе")
}

func TestDependenciesInBothDirectionsOrderTheRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile)
	p.Write("prd.json", strings.ReplaceAll(`{"version": "2.0", "branchName": "`+testutil.Branch+`", "config": {"test_command": "true"},
"userStories": [
	{"id": "c", "title": "Last", "status": "pending", "passes": false, "dependencies": {"depends_on": ["b"], "blocks": []}},
	{"id": "b", "title": "Second", "status": "pending", "passes": false, "dependencies": {"depends_on": [], "blocks": []}},
	{"id": "a", "title": "First", "status": "pending", "passes": false, "dependencies": {"depends_on": [], "blocks": ["b"]},
	 "acceptanceCriteria": [{"id": "AC1", "description": "File ´a.txt´ exists", "done": false}],
	 "tasks": [{"id": "T1", "description": "A step of the story", "done": false}]}]}`, "´", "`"))
	p.Commit()
	p.Run(0, "run")
	assert.Equal(t, []string{"a", "b", "c"}, p.Landed())
	assert.Contains(t, p.Task("a").Evidence, "criteria")
}
