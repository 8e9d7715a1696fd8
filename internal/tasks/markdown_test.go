package tasks_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
)

var markdownShapes = []struct{ name, text, want string }{
	{"every bullet", "Plan\n- [ ] A\n* [X] B\n+ [] C\n\n1. [ x] D\n2. [~] E", "[ ] * A; [x] * B; [ ] * C; [x] * D; [ ] * E"},
	{"not boxes", "- [ ] A\n- [x](http://a.test) link\n- [P] tag\n- plain", "[ ] * A"},
	{"code and comments", "- [ ] A\n  ```\n  - [ ] in\n  ```\n\n~~~\n- [ ] fence\n~~~\n<!--\n- [ ] comment\n-->\n`- [ ] span`", "[ ] * A"},
	{"wrapped title", "- [ ] **Add** the\n  glob src/**/*.go\n  Note: later", "[ ] * Add the glob src/**/*.go"},
	{"nested boxes", "- [ ] A\n  - [x] one\n  - note\n    - [ ] two\n- Group\n  - [ ] B", "[ ] * A {one|two}; [ ] * B"},
	{"optional part", "- [x] 1. A\n  - [ ]* 1.1 extra\n- [ ]* 2. B", "[x] 1 A; [-] 2 B"},
	{"ids", "- [ ] T001 [P] A\n- [ ] **US-2**: B\n- [ ] **Task 3:** C\n- [ ] 1.2 D\n- [ ] [T5] E\n- [ ] S3 uploads\n- [ ] P1: F\n- [ ] 2 tabs",
		"[ ] T001 [P] A; [ ] US-2 B; [ ] 3 C; [ ] 1.2 D; [ ] T5 E; [ ] * S3 uploads; [ ] * P1: F; [ ] * 2 tabs"},
	{"dependencies", "- [ ] T001 A\n- [ ] T002 B\n  - Depends on: none (unlike T003)\n- [ ] T003 C (depends on T001, T002)\n" +
		"- [ ] T004 D\n  - **Blocked by:**\n    - T003 being merged\n    - UTF-8 support",
		"[ ] T001 A; [ ] T002 B; [ ] T003 C (depends on T001, T002) <T001,T002; [ ] T004 D <T003"},
	{"criteria without boxes", "- [ ] A\n  - Acceptance: quick", "[ ] * A {quick}"},
	{"held", "- [-] A\n- [!] B\n- [ ] ~~C~~\n## Out of scope\n- [ ] D\n## Review\n- [ ] E",
		"[-] * A; [!] * B; [-] * ~~C~~; [-] * D; [ ] * E"},
	{"struck out", "- [ ] T1 ~~A~~ (too slow)\n- [ ] ~~Redis~~ Postgres\n- [ ] Use ~~a~~ b\n## ~~Phase 2~~\n- [ ] C",
		"[-] T1 ~~A~~ (too slow); [!] * ~~Redis~~ Postgres; [ ] * Use ~~a~~ b; [-] * C"},
	{"cancelled parts", "## Task 1: A\n- [-] a\n- [ ] b\n## Task 2: B\n- [-] c\n## Task 3: C\nStatus: won't fix\n- [ ] d",
		"[!] 1 A {a|b}; [-] 2 B {c}; [-] 3 C {d}"},
	{"cancelled sections", "## Deferred (v2)\n- [ ] A\n## Phase 2\nStatus: dropped\n- [ ] B\n" +
		"## Duplicate\n- [ ] C\n## Skip, pause\n- [ ] D",
		"[!] * A; [-] * B; [ ] * C; [ ] * D"},
	{"Russian", "# План\n## Этап 1\n### Задача 1: Вход\n**Статус:** готово\n" +
		"### ЗАДАЧА №2. Выход\nЗависит от: задачи 1\n#### Шаг 1\n- [х] а\n" +
		"### Задача 3: Три (готово)\n### Задача 4: Четыре\n## Поиск\nКритерии приемки:\n- [ ] б\n" +
		"## Отложено\n- [ ] ЗД-5: в (зависит от задач 3 и 4)",
		"[x] 1 Вход; [x] 2 Выход {а} <1; [x] 3 Три; [ ] 4 Четыре; [ ] * Поиск {б}; [!] ЗД-5 в (зависит от задач 3 и 4) <3,4"},
	{"Chinese", "## 第一阶段：准备\n### 任务1：登录\n状态：已完成\n### 任务二：退出\n**依赖：**任务1\n验收标准：\n- [ ] 甲\n#### 第1步：写\n- [√] 乙\n" +
		"### 任务 3: 搜索\n状态:进行中\n依赖：任务1、任务二", "[x] 1 登录; [ ] 二 退出 {甲|乙} <1; [ ] 3 搜索 <1,二"},
	{"Japanese and Korean", "## タスク１：ログイン（完了）\n## 검색\n### 인수 기준\n- [ ] 가\n## 작업 2: 나\n상태: 취소됨",
		"[x] １ ログイン; [ ] * 검색 {가}; [-] 2 나"},
	{"French and German", "## Tâche 1 : A\nStatut\u00a0: terminé\n## Tache 2 : B\n## C\nCritères d’acceptation :\n- [ ] c\n" +
		"## Aufgabe 4: D\nAbhängig von: Aufgabe 1", "[x] 1 A; [ ] 2 B; [ ] * C {c}; [ ] 4 D <1"},
	{"word as a code", "## TASK-1: A\n- [ ] a\n## TASK002: B\n- [ ] b", "[ ] TASK-1 A {a}; [ ] TASK002 B {b}"},
	{"details of listed tasks", "- [ ] Task 1: A\n## Details\n### Task 1: More\ntext\n### FR-001: Quick", "[ ] 1 A"},
	{"unclosed, with no task in it", "- [ ] A\n\n```sh\n# Step 1: build\nmake", "[ ] * A"},
	{"fences in an example", "- [ ] A\n\n````md\n## Task 2: B\n```sh\nx\n```\n````\n<!-- a -->\n<!--\n- [ ] b\n--> <!-- c -->", "[ ] * A"},
	{"phases are sections", "## Phase 1: Setup\n- [ ] A\n- [ ] B", "[ ] * A; [ ] * B"},
	{"headed", "## Steps\n### Task 1: A\n- [x] a\n### US-002 - B\n#### Step 1: x\n- [x] b\n#### Tests\n- [ ] c\n## Later\n- [ ] C",
		"[x] 1 A {a}; [ ] US-002 B {b|c}; [ ] * C"},
	{"innermost headings", "## Story 1: S\n### Task 1.1: A\n- [ ] a\n### Task 1.2: B\n- [ ] b", "[ ] 1.1 A {a}; [ ] 1.2 B {b}"},
	{"headed by its criteria", "# Plan\n## Login\n**Acceptance criteria:**\n- [ ] a\n## 2. Logout\n### Done when\n- [ ] b", "[ ] * Login {a}; [ ] 2 Logout {b}"},
	{"box in the heading", "### 1. [ ] A\ntext\n### [x] B", "[ ] 1 A; [x] * B"},
	{"underlined heading", "Plan\n====\n\nTask 1: A\n---\n- [ ] a\n\nTask 2: B\n---\n- [x] b", "[ ] 1 A {a}; [x] 2 B {b}"},
	{"status lines", "## Task 1: A\n**Status:** ✅ Done\n## Task 2: B\n- Status: `pending` (since May)\n## Task 3: C\nStatus: blocked",
		"[x] 1 A; [ ] 2 B; [!] 3 C"},
	{"status lags behind the boxes", "## Task 1: A\nStatus: todo\n- [x] a", "[x] 1 A {a}"},
	{"heading without a checklist", "## Task 1: A\n- [ ] a\n## Task 2: B\ntext\n## Task 3: C (done)", "[ ] 1 A {a}; [ ] 2 B; [x] 3 C"},
	{"long title", "- [ ] " + strings.Repeat("a", 200), "[ ] * " + strings.Repeat("a", 159) + "…"},
	{"signs around a title", "## ✅ Task 1: A\n## Task 2: B - Done\n## Task 3: C ✅ COMPLETE (May)\n## Task 4: ✔️ D [DONE]\n" +
		"## Task 5: E ✅\n- [x] e", "[x] 1 A; [x] 2 B; [x] 3 C; [x] 4 D; [x] 5 E {e}"},
	{"words in a title", "## Task 1: Show ✅ for paid orders\n## Task 2: Rename the tab to Done\n## Task 3: Rename the tab to DONE\n" +
		"## Task 4: Mark them with ✅\n- [ ] a\n## Task 5: Add the state COMPLETED\n- [ ] b\n## [ ] Task 6: Add a column (Done)",
		"[ ] 1 Show ✅ for paid orders; [ ] 2 Rename the tab to Done; [ ] 3 Rename the tab to DONE; [ ] 4 Mark them with ✅ {a}; " +
			"[ ] 5 Add the state COMPLETED {b}; [ ] 6 Add a column (Done)"},
	{"numbers start again", "## One\n### Task 1: A\n- [ ] a\n## Two\n### Task 1: B\n- [ ] b", "[ ] 1 A {a}; [ ] * B {b}"},
	{"only criteria", "# Plan\n## Success criteria\n- [ ] A", "[ ] * A"},
	{"rule under an item", "- [ ] A\n  ---\n- [ ] B\n---", "[ ] * A; [ ] * B"},
	{"tabs", "-\t[ ] A\n\t-\t[ ] a\n\t- [ ] b\n- [ ]\tB", "[ ] * A {a|b}; [ ] * B"},
}

func TestMarkdownShapes(t *testing.T) {
	for _, c := range markdownShapes {
		t.Run(c.name, func(t *testing.T) {
			list := parse(t, "plan.md", c.text)
			assert.Equal(t, c.want, outline(list))
			assert.Empty(t, list.Warnings)
			for _, task := range list.Tasks {
				checkMarking(t, "plan.md", list, []string{task.ID})
			}
		})
	}
}

func TestMarkdownFaults(t *testing.T) {
	for text, want := range map[string]string{
		"# A PRD\n\nProse only.":                      "`ralph plan plan.md`",
		"```\n- [ ] A\n```":                           "found no tasks",
		"- [ ] A\n-[ ] B":                             "plan.md:2: this line looks like a task",
		"- [ ] A\n\n•\u00a0[ ] B":                     "plan.md:3: this line looks like a task",
		"##\u00a0Task 1: A\n- [ ] a":                  `plan.md:1: Markdown reads this line as plain text, because it starts with "##\u00a0"`,
		"- [ ] A\n\n\x1b[32m- [ ] B":                  "plan.md:3: Markdown reads this line as plain text",
		"- [ ] A\n- [ ]":                              "plan.md:2: this checkbox has no text",
		"- [x] A\n  - [ ] a":                          "plan.md:2: this checkbox is open, but its task \"A\" is marked as done",
		"## Task 1: A ✅\n- [ ] a":                     "plan.md:2: this checkbox is open",
		"## Task 1: A\nStatus: complete\n- [ ] a":     "plan.md:3: this checkbox is open",
		"## Task 1: Set up DONE":                      "plan.md:1: cannot tell whether the last word",
		"## Task 1: A (done)\nStatus: todo":           "plan.md:1: this heading says that its task is done",
		"## Task 1: A\nStatus: amber":                 `plan.md:2: cannot tell from the status "amber"`,
		"- [ ] T001 A (depends on T009)":              `depends on "T009", which is no task`,
		"- [ ] 1. A\n- [ ] 1. B\n- [ ] C (deps: 1)":   "which 2 tasks are called",
		"- [ ] T1 A (deps T2)\n- [ ] T2 B (deps T1)":  "dependency cycle: T1 -> T2 -> T1",
		"- [ ] A\n- [ ] caf\xe9":                      "plan.md: line 2 is not UTF-8",
		strings.Repeat("- ", 100_000) + "[ ] A":       "nested more than 32 deep",
		strings.Repeat("- [ ] a\n", tasks.MaxTasks+1): "more than 50000 tasks",
	} {
		_, err := tasks.ParseMarkdown("plan.md", []byte(text))
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}

func TestTasksThatASlipWouldHideAreNamed(t *testing.T) {
	// Each plan is refused as it is, and has two tasks once the @ is replaced with its fix.
	for _, c := range []struct{ text, fix, want string }{
		{"- [ ] A\n```sh\nmake\n@- [ ] B", "```\n", "plan.md:2: this code fence is not closed, so it hides the task on line 4"},
		{"- [ ] A\n~~~\n@- [ ] B\n", "~~~\n", "plan.md:2: this code fence is not closed"},
		{"- [ ] A\n  ```\n@  - [ ] a\n- [ ] B", "  ```\n", "plan.md:2: this code fence is not closed"},
		{"- [ ] A\n```sh\n@- [ ] B\n```sh\nx\n```", "```\n", "plan.md:2: this code fence is not closed"},
		{"- [ ] A\n```\n@- [ ] B\n```\nx\n```", "```\n", "plan.md:6: this code fence is not closed, so the one on line 2"},
		{"## [ ] A\n````\n```@\n## Task 2: B\nStatus: todo", "`", "plan.md:2: this code fence is not closed"},
		{"- [ ] A\n\n<!-- note@\n\n- [ ] B", "-->", "plan.md:3: this comment is not closed, so it hides the task on line 5"},
		{"- [ ] A\n\n<!-- note@\n- [ ] B\n<!-- more -->", "-->", "plan.md:3: this comment is not closed"},
		{"- [ ] A\n\n<script>@\n\n- [ ] B", "</script>", "plan.md:3: this HTML is not closed"},
		{"- [ ] A\n\n<?php@\n\n- [ ] B", " ?>", "plan.md:3: this HTML is not closed"},
		{"## [ ] A\n</details>\n@## [ ] B", "\n", "plan.md:3: this heading is part of the HTML"},
		{"## Task 1: A\n- [ ] a\n##@Task 2: B\n- [ ] b", " ", "plan.md:3: this line looks like a task"},
		{"## Task 1: A\n- [ ] a\n@  ## Task 2: B\n- [ ] b", "\ntext\n\n", "plan.md:3: this heading is indented"},
		{"- [ ] A\n- @［ ］ B", "[ ] ", "plan.md:2: this checkbox has wide brackets"},
		{"## One\n### Task 1: A\n- [ ] a\n## Two\n### @Task 2: B", "[ ] ", `plan.md:5: cannot tell whether "Task 2: B" is a task`},
		{"## Εργασία 1: Α\n- [ ] α\n## @Εργασία 2: Β", "[ ] ", `plan.md:3: cannot tell whether "Εργασία 2: Β" is a task`},
	} {
		_, err := tasks.ParseMarkdown("plan.md", []byte(strings.Replace(c.text, "@", "", 1)))
		assert.ErrorContains(t, err, c.want, c.text)
		assert.Len(t, parse(t, "plan.md", strings.Replace(c.text, "@", c.fix, 1)).Tasks, 2, c.text)
	}
}

func TestUnclosedFrontMatterHidesNoTask(t *testing.T) {
	assert.Equal(t, "[ ] 1 A; [ ] 2 B", outline(parse(t, "plan.md", "---\ntitle: P\n## Task 1: A\n\n---\n## Task 2: B\nStatus: todo")))
}

func TestDoubtfulHeadingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"## משימה 1: א\n- [ ] ב\n## משימה 2: ג\n- [ ] ד": "plan.md:1: headings such as",
		"## Tugas 1: A\n- [ ] a\n## Tugas 2: B":          `plan.md:3: "Tugas 2: B" is no task`,
		"## Task 1: Set up ✅":                            `plan.md:1: "Task 1: Set up" counts as done, only because of the tick`,
	} {
		warnings := parse(t, "plan.md", text).Warnings
		require.Len(t, warnings, 1, text)
		assert.Contains(t, warnings[0], want)
	}
}

func TestStatusIsMarkedInItsLanguage(t *testing.T) {
	marked := checkMarking(t, "plan.md", parse(t, "plan.md", "## Задача 1\nСтатус: В работе\n## 任务2\n状态：待办"), []string{"1", "2"})
	assert.Equal(t, "## Задача 1\nСтатус: Готово\n## 任务2\n状态：已完成", string(marked))
}

func TestCheckboxesThatArePassedOverAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"```\n## Task 2: B\n```":         "plan.md:5: this heading is no task, because it is in the code fence that starts on line 4",
		"> ## Task 2: B":                 "plan.md:4: this heading is no task, because it is in a quotation",
		"- ☐ B":                          "☐ is no checkbox",
		"    - [ ] B":                    "indented code",
		"> - [ ] B":                      "a quotation",
		"<details>\n- [ ] B\n</details>": "HTML",
		"[ ] B":                          "not in a list",
		"## Success criteria\n- [ ] B":   `plan.md:4: the checkboxes under "Success criteria"`,
	} {
		list := parse(t, "plan.md", "- [ ] A\n## More\n\n"+text)
		assert.Equal(t, "[ ] * A", outline(list))
		require.Len(t, list.Warnings, 1, text)
		assert.Contains(t, list.Warnings[0], want)
	}
}

func TestTextAroundTasksReachesThePrompt(t *testing.T) {
	list := parse(t, "plan.md", "---\nbranch: \"feat/x\"\nowner: me\n---\n# Plan\n\nIntro\n\n## Core\n\n"+
		"- [ ] A\n  - Spec: `specs/a.md`\n  - [ ] one\n\n  ```sh\n  make\n  ```\n\nOutro\n")
	assert.Equal(t, []string{"Plan", "feat/x", "Intro\n\n## Core\n\nOutro"}, []string{list.Name, list.Branch, list.Description})
	assert.Equal(t, []tasks.Field{{Name: "owner", Value: "me"}}, list.Extra)
	task := list.Tasks[0]
	assert.Equal(t, "- Spec: `specs/a.md`\n\n```sh\nmake\n```", task.Description)
	assert.Equal(t, "specs/a.md", task.Spec)
	assert.Equal(t, []tasks.Field{{Name: "section", Value: "Core"}}, task.Extra)
}

func TestTasksWithoutPriorityKeepTheirPlace(t *testing.T) {
	list := parse(t, "plan.md", "- [ ] Set up\n## Low priority\n- [ ] A\n- [ ] B\n  Priority: P0\n## Story (Priority: P1)\n- [ ] C\n## Polish\n- [ ] D")
	assert.Equal(t, []int{0, 3, 1, 2, 2}, ranks(list))
}

func TestMarkingAHeadedTaskTicksOnlyItsBoxes(t *testing.T) {
	const plan = "## Task 1: A\n- [ ] a\n- [X] b\n```\n- [ ] c\n```\n- [ ] d\n## Task 2: B\n- [ ] e\n## Task 3: C\n**Status**: TODO\n## Task 4: D\n"
	marked, err := parse(t, "plan.md", plan).WithStates([]string{"1", "3", "4"}, nil)
	require.NoError(t, err)
	assert.Equal(t, strings.NewReplacer("[ ] a", "[x] a", "[ ] d", "[x] d", "TODO", "DONE", "Task 4", "[x] Task 4").Replace(plan), string(marked))
}
