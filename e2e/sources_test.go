package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
)

func asUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func TestListOfAnyShapeLandsWithOneValueChanged(t *testing.T) {
	t.Parallel()
	// Each list has one open task, whose flag stands at the @.
	for name, c := range map[string]struct{ file, list, open, done string }{
		"list at the top, no ids": {"prd.json", `[ {"description":"Old","passes":true},{"description":"Wanted", "x": 1.50, "passes":@} ]`, "false", "true"},
		"other names": {"todo.json", `{"features": [{"id": 1, "name": "Old", "status": "done"},
			{"id": 2, "name": "Wanted", "priority": "high", "depends_on": [1], "status": "@"}]}`, "todo", "done"},
		"saved on Windows": {"prd.json", "\ufeff{\r\n\t\"tasks\": [{\"title\": \"Wanted\", \"completed\": @}]\r\n}\r\n", "false", "true"},
		"UTF-16":           {"prd.json", asUTF16(`{"tasks": [{"title": "Wanted", "passes": @}]}`), "f\x00a\x00l\x00s\x00e", "t\x00r\x00u\x00e"},
		"checklist":        {"PLAN.md", "# Plan\r\n\r\n- [x] Old\r\n- [@] Wanted\r\n\r\n```\r\n- [ ] An example\r\n```\r\n", " ", "x"},
		"headed tasks":     {"PLAN.md", "# Plan\n\n## Task 1: Old\n\n- [x] Step\n\n## Task 2: Wanted\n\n- [x] First step\n- [@] Second step\n", " ", "x"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "grep '^#.*task: ' > work")
			p.Write(c.file, strings.Replace(c.list, "@", c.open, 1))
			p.Commit()
			assert.Contains(t, p.Run(0, "run", c.file, "--branch", testutil.Branch).Stdout, "Complete! 1 iterations")
			assert.Contains(t, p.Show("work"), "Wanted")
			p.Git("merge", "-q", testutil.Branch)
			assert.Equal(t, strings.Replace(c.list, "@", c.done, 1), p.Read(c.file))
		})
	}
}

func TestPromptLoopEndsWhenSignalAndGatesAgree(t *testing.T) {
	t.Parallel()
	// Step 1 gives no signal, step 2 signals with a failing gate, and step 3 mends that.
	p := newProject(t, `grep 'Count to three' >> steps; rm -f bad
[ $RALPH_ATTEMPT = 2 ] && touch bad
[ $RALPH_ATTEMPT = 1 ] || printf '%s\n' ---RALPH_STATUS--- 'STATUS: COMPLETE' 'EXIT_SIGNAL: true' ---END_RALPH_STATUS---`)
	p.Write("test.md", "Count to three\n")
	assert.Contains(t, p.Run(0, "run", "--prompt", "test.md").Stdout, "Complete! 3 iterations")
	assert.Len(t, p.Landed(), 2)
	assert.Equal(t, 3, strings.Count(p.Show("steps"), "Count to three"))
	assert.NotContains(t, p.Files(), "bad")
	assert.Contains(t, p.Run(0, "run", "--prompt", "test.md").Stdout, "Complete! 0 iterations")

	p.Write("test.md", "Count to three, once more\n")
	p.Run(2, "run", "--prompt", "test.md", "--max-iterations=1")
	assert.Len(t, p.Landed(), 3, "a new prompt is a new goal")
}

// callsTheTest is shell code that returns once the function given to whenAgentCalls has.
const callsTheTest = `curl -s -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"model": "m", "messages": []}' "$ANTHROPIC_BASE_URL/v1/messages"` + "\n"

// whenAgentCalls stands in for the provider, so that a test can act while an agent is at work.
func whenAgentCalls(p *testutil.Project, act func()) {
	testutil.Need(p.T, "curl")
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { act() }))
	p.T.Cleanup(server.Close)
	p.Setenv("ANTHROPIC_BASE_URL", server.URL)
	p.Setenv("ANTHROPIC_API_KEY", "dummy-key-for-a-test")
}

func TestEditsToTheListTakeEffectBetweenIterations(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+"[ $RALPH_TASK_ID != a ] || "+callsTheTest, "a", "removed", "ticked", "b")
	whenAgentCalls(p, func() {
		p.Tasks("a", "ticked", "b:added", "added")
		rewordList(p, `ticked", "dependsOn": [], "passes": false`, `ticked", "passes": true`)
	})
	p.Run(0, "run")
	assert.Equal(t, []string{"a", "added", "b"}, p.Landed())
	assert.Equal(t, strings.ReplaceAll(p.Read("prd.json"), "false", "true"), p.Show("prd.json")+"\n")
}

func TestHalfSavedListDoesNotEndTheRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile+callsTheTest, "a", "b")
	whenAgentCalls(p, func() { p.Write("prd.json", `{"tasks": [`) })
	assert.Contains(t, p.Run(0, "run").Stdout, "Going on with the task list as it was")
	assert.Equal(t, []string{"a", "b"}, p.Landed())
	assert.Equal(t, `{"tasks": [`, p.Read("prd.json"))
}
