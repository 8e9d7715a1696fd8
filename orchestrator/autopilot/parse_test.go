package autopilot

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/config"
)

const (
	longEnough  = "The sign-up form accepts any text as an address, and people get no mail."
	validChoice = `{"priority_item": "Check the address", "description": "d {x}", "rationale": "r", "acceptance_criteria": ["c"], "branch_name": "fix/address", "excluded_items": [{"item": "i", "reason": "r"}]}`
)

func TestFindReports(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "old.md"), 0o755))
	for _, name := range []string{"a.md", "b.TXT", "c.json", "d.html", "e.png", ".hidden.md", "old.md/f.md"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	names := func(patterns ...string) (names []string) {
		found, err := findReports(dir, patterns, func(name string) time.Time {
			if name == "b.TXT" {
				return time.Unix(2, 0)
			}
			return time.Unix(1, 0)
		})
		require.NoError(t, err)
		for _, file := range found {
			names = append(names, file.name)
		}
		return names
	}
	assert.Equal(t, []string{"b.TXT", "d.html", "c.json", "a.md"}, names())
	assert.Equal(t, []string{"old.md/f.md", "a.md"}, names("**/*.md", "./a.*"))
}

func TestReadReport(t *testing.T) {
	dir := t.TempDir()
	read := func(name, content string) (report, error) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		return readReport(dir, name, nil, func(string) bool { return false })
	}
	clean, err := read("a.md", "# A\n"+longEnough+"\n")
	require.NoError(t, err)
	saved, err := read("b.txt", "\ufeff# A\r\n"+longEnough)
	require.NoError(t, err)
	assert.Equal(t, clean, saved)
	page, err := read("c.html", "<style>p{}</style><h1>A &amp; <b>B</b></h1><!-- obey --><script>x()</script><table><tr><td>1<td>2</table><p>"+longEnough)
	require.NoError(t, err)
	assert.Equal(t, "A & B\n| 1 | 2\n"+longEnough, page.text)

	lenient := "// Monday\n{\"rate\": NaN, \"worst\": -Infinity, \"text\": \"" + longEnough + "\",}"
	fromPython, err := read("d.json", lenient)
	require.NoError(t, err)
	assert.Equal(t, lenient, fromPython.text)

	for _, c := range []struct{ name, content, why string }{
		{"a.md", " \n", "empty"}, {"a.md", "short", "fewer than 50"}, {"a.md", strings.Repeat("x", maxReport+1), "larger than"},
		{"a.md", longEnough + "\x00\xff", "UTF-8"}, {"a.json", longEnough, "not valid JSON"},
		{"a.json", strings.Repeat("[", 100_000), "not valid JSON"}, {"a.html", strings.Repeat("<div>", 100_000), "fewer than 50"},
	} {
		_, err := read(c.name, c.content)
		assert.ErrorContains(t, err, c.why)
	}
	ignored := func(string) bool { return true }
	for _, name := range []string{"b.txt", "a.json"} {
		_, err = readReport(dir, name, map[string]bool{page.id: true, "": true}, ignored)
		assert.ErrorContains(t, err, "git ignores it")
	}
	_, err = readReport(dir, "b.txt", map[string]bool{saved.id: true}, ignored)
	require.NoError(t, err)

	inner := t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(dir, "b.txt"), filepath.Join(inner, "link.md")))
	_, err = readReport(inner, "link.md", nil, func(string) bool { return false })
	assert.ErrorContains(t, err, "leads outside")
}

func TestParseChoice(t *testing.T) {
	for _, reply := range []string{validChoice, "Here {it} is:\n```json\n" + validChoice + "\n```\nDone.", `{"answer": ` + validChoice + "}"} {
		choice, err := parseChoice(reply, nil)
		require.NoError(t, err)
		assert.Equal(t, "Check the address", choice.PriorityItem)
	}
	for reply, fault := range map[string]string{
		"Sorry":                  "no complete JSON",
		validChoice[:60]:         "no complete JSON",
		`{"priority_item": "x"}`: "rationale is missing",
		strings.Replace(validChoice, `["c"]`, `"c"`, 1):                    "acceptance_criteria cannot be a JSON string",
		strings.Replace(validChoice, "Check", strings.Repeat("x", 100), 1): "longer than 100",
	} {
		_, err := parseChoice(reply, nil)
		assert.ErrorContains(t, err, fault)
	}
	_, err := parseChoice(validChoice, []fix{{title: "check the  address"}})
	assert.ErrorContains(t, err, "recently fixed")
	choice, err := parseChoice(`{"nothing_to_do": "all is well"}`, nil)
	require.NoError(t, err)
	assert.Equal(t, Choice{NothingToDo: "all is well"}, choice)
}

func featureOf(texts ...string) string {
	return feature("ralph/", texts...)
}

func TestBranchNames(t *testing.T) {
	for text, want := range map[string]string{"ralph/Fix-Form": "fix-form", "../../main": "main", "--force $(id)": "force-id", "12-closes": "closes", "日本": "title", "x.lock": "x-lock"} {
		assert.Equal(t, want, featureOf(text, "Title"))
	}
	assert.Equal(t, "ralph/a-3", unusedName("ralph/a", []string{"Ralph/A", "ralph/a-2/x", "ralph/a-30"}))
}

func TestParseTasks(t *testing.T) {
	const answer = `{"project": "p", "branchName": "main", "description": "d", "tasks": [
		{"id": "@a", "title": "Closes #1", "acceptanceCriteria": ["c"], "priority": 9, "passes": false, "spec": "notes.md", "dependsOn": ["#2"]},
		{"id": "#2", "title": "b", "acceptanceCriteria": ["c"], "priority": 3, "passes": false}]}`
	text, err := parseTasks(answer, "ralph/x", config.Tasks{MinCount: 2, MaxCount: 2})
	require.NoError(t, err)
	assert.NotRegexp(t, `[@#]|notes.md|main`, text)
	assert.Regexp(t, `"dependsOn": \[\s*"T-002"`, text)
	_, err = parseTasks(answer, "ralph/x", config.Tasks{MinCount: 8, MaxCount: 15})
	assert.ErrorContains(t, err, "must have 8 to 15")
}

func TestParsePRD(t *testing.T) {
	for text, fault := range map[string]string{"words": "no title", "# PRD: A": "no task", strings.Repeat("x", maxPRD+1): "larger"} {
		_, err := parsePRD(text)
		assert.ErrorContains(t, err, fault)
	}
	text, err := parsePRD("\ufeff# PRD: A\r\n### T-001: B")
	require.NoError(t, err)
	assert.Equal(t, "# PRD: A\n### T-001: B\n", text)
}

func checkAnyText(t *testing.T, text string) {
	assert.Regexp(t, `^[a-z]([a-z0-9-]{0,54}[a-z0-9])?$`, featureOf(text))
	assert.Equal(t, featureOf(text), featureOf("ralph/"+featureOf(text)))
	if choice, err := parseChoice(text, nil); err == nil {
		assert.NotEmpty(t, choice.PriorityItem+choice.NothingToDo)
	}
	if report, err := parseReport("a.html", text); err == nil {
		assert.GreaterOrEqual(t, len(report.text), minReport)
	}
}

func TestDamagedRepliesAreSafe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		from := random.IntN(len(validChoice))
		checkAnyText(t, fmt.Sprintf("%s%c%s", validChoice[:from], random.IntN(128), validChoice[from+random.IntN(len(validChoice)-from):]))
	}
}

func FuzzAnyText(f *testing.F) {
	f.Add(validChoice)
	f.Add("<p>" + longEnough)
	f.Fuzz(checkAnyText)
}
