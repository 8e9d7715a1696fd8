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
	{"optional part", "- [x] 1. A\n  - [ ]* 1.1 extra\n- [ ]* 2. B", "[x] 1 A; [!] 2 B"},
	{"ids", "- [ ] T001 [P] A\n- [ ] **US-2**: B\n- [ ] **Task 3:** C\n- [ ] 1.2 D\n- [ ] [T5] E\n- [ ] S3 uploads\n- [ ] P1: F\n- [ ] 2 tabs",
		"[ ] T001 [P] A; [ ] US-2 B; [ ] 3 C; [ ] 1.2 D; [ ] T5 E; [ ] * S3 uploads; [ ] * P1: F; [ ] * 2 tabs"},
	{"dependencies", "- [ ] T001 A\n- [ ] T002 B\n  - Depends on: none (unlike T003)\n- [ ] T003 C (depends on T001, T002)\n" +
		"- [ ] T004 D\n  - **Blocked by:**\n    - T003 being merged\n    - UTF-8 support",
		"[ ] T001 A; [ ] T002 B; [ ] T003 C (depends on T001, T002) <T001,T002; [ ] T004 D <T003"},
	{"criteria without boxes", "- [ ] A\n  - Acceptance: quick", "[ ] * A {quick}"},
	{"held", "- [-] A\n- [!] B\n- [ ] ~~C~~\n## Out of scope\n- [ ] D\n## Review\n- [ ] E", "[!] * A; [!] * B; [!] * ~~C~~; [!] * D; [ ] * E"},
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

func TestCheckboxesThatArePassedOverAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"```\n- [ ] B":                   "plan.md:5: this checkbox is no task, because it is in a code fence that is never closed",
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
	marked, err := parse(t, "plan.md", plan).WithDone([]string{"1", "3", "4"})
	require.NoError(t, err)
	assert.Equal(t, strings.NewReplacer("[ ] a", "[x] a", "[ ] d", "[x] d", "TODO", "DONE", "Task 4", "[x] Task 4").Replace(plan), string(marked))
}
