package tasks_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/tasks"
)

func TestCanonicalJSON(t *testing.T) {
	list, err := tasks.ParseJSON("prd.json", sample(t, "prd.json"))
	require.NoError(t, err)
	assert.Equal(t, []string{"Shelf", "ralph/lending", "Lend books to members"}, []string{list.Name, list.Branch, list.Description})
	assert.Empty(t, list.Extra)
	assert.Equal(t, tasks.Task{
		ID: "T-002", Title: "Lend a book", Criteria: []string{"POST /loans answers 201"}, DependsOn: []string{"T-001"},
		Rank: 1, Priority: "2", Spec: "specs/lending.md",
		Extra: []tasks.Field{{Name: "notes", Value: "Members can hold three books."}},
	}, list.Tasks[1])
}

var jsonShapes = []struct{ name, text, want string }{
	{"bare list without ids", `[{"description":"A","steps":["s"],"passes":true},{"description":"B"}]`, "[x] * A {s}; [ ] * B"},
	{"any letter case", `{"User_Stories":[{"ID":7,"TITLE":"A","Acceptance-Criteria":["c"],"Passes":"TRUE"}]}`, "[x] 7 A {c}"},
	{"unknown list name", `{"tags":[{"a":1}],"chores":[{"title":"A","done":0}]}`, "[ ] * A"},
	{"several unknown lists", `{"ui":[{"id":"a","passes":false}],"api":[{"id":"b","passes":true}]}`, "[ ] a a; [x] b b"},
	{"keyed by id", `{"tasks":{"a":{"title":"A","status":"done"},"b":{"title":"B","deps":"a"}}}`, "[x] a A; [ ] b B <a"},
	{"keyed by category", `{"features":{"ui":[{"name":"A"}],"none":[],"api":[{"name":"B"}]}}`, "[ ] * A; [ ] * B"},
	{"wrapped, with subtasks", `{"master":{"tasks":[{"id":1,"title":"A","status":"pending","testStrategy":"t",
			"subtasks":[{"id":1,"status":"done"}]},{"id":2,"title":"B","status":"review","dependencies":["1"]}]}}`,
		"[ ] 1 A {t}; [!] 2 B <1"},
	{"phases", `{"phases":[{"id":"p1","status":"done","tasks":[{"id":"a"},{"id":"b"}]},{"id":"p0","tasks":[]},
			{"id":"p2","dependsOn":["p1"],"subtasks":[{"id":"c","status":"todo"}]}]}`, "[ ] a a; [ ] b b; [ ] c c <a,b"},
	{"phases as tasks", `{"phases":[{"id":1,"name":"A","tasks":["x"],"done":false}]}`, "[ ] 1 A"},
	{"phases beside stories", `{"phases":[{"id":1,"done":false}],"stories":[{"id":"a"}]}`, "[ ] a a"},
	{"story with its own state and tasks", `{"stories":[{"id":"a","passes":false,"tasks":[{"id":"x","done":true}]}]}`, "[ ] a a"},
	{"risks are no tasks", `{"risks":[{"name":"R","status":"open"}],"tasks":[{"id":"a"}]}`, "[ ] a a"},
	{"criteria as objects", `[{"id":"a","passes":false,"criteria":[{"text":"c","passes":true,"run":"make"}]}]`, "[ ] a a {c; run: make}"},
	{"criteria as text", `[{"id":"a","acceptance":"- one\n\n- [ ] two"}]`, "[ ] a a {one|two}"},
	{"dependencies of every kind", `[{"id":"a","title":"First","blocks":["d"]},{"id":"b","depends_on":"none"},
			{"id":"c","blockedBy":[{"id":"b"},"first","B"],"requires":["Node 20"]},{"id":"d","dependsOn":null}]`,
		"[ ] a First; [ ] b b; [ ] c c <b,a; [ ] d d <a"},
	{"status lags behind the flag", `[{"id":"a","status":"not-started","passes":true}]`, "[x] a a"},
	{"unknown status beside a flag", `[{"id":"a","status":"amber","passes":false}]`, "[ ] a a"},
	{"last stage decides", `[{"id":"a","implemented":true,"tested":false}]`, "[ ] a a"},
	{"held", `[{"id":"a","status":"deferred"},{"id":"b","blocked":true},{"id":"c","status":"rejected"}]`, "[!] a a; [!] b b; [!] c c"},
	{"cancelled", `[{"id":"a","passes":false,"status":"Won't fix"},{"id":"b","status":"blocked","skip":true},
			{"id":"c","status":"Superseded by d"},{"id":"d","obsolete":false,"deps":"a"},{"id":"e","passes":true,"status":"skipped"}]`,
		"[-] a a; [-] b b; [-] c c; [ ] d d <a; [x] e e"},
	{"cancelled phase", `{"phases":[{"status":"cancelled","tasks":[{"id":"a"},{"id":"b","done":true}]},{"tasks":[{"id":"c"}]}]}`,
		"[-] a a; [x] b b; [ ] c c"},
	{"statuses in Russian", `[{"id":"a","status":"Готово"},{"id":"b","status":"в работе"},{"id":"c","status":"отменено"}]`,
		"[x] a a; [ ] b b; [-] c c"},
	{"both directions in one field", `[{"id":"a","dependencies":{"depends_on":[],"blocks":["b","c"]}},
			{"id":"b","dependencies":{"depends_on":["a"],"blocks":[]}},{"id":"c","dependencies":{"blockedBy":"b","related":["x"]}},
			{"id":"d","dependencies":{"id":"c"}}]`, "[ ] a a; [ ] b b <a; [ ] c c <a,b; [ ] d d <c"},
	{"comments and trailing commas", "// plan\n[{\"id\":\"a\", /* soon */},]", "[ ] a a"},
	{"identical tasks", `[{"title":"Test"},{"title":"Test"}]`, "[ ] * Test; [ ] * Test"},
}

func TestJSONShapes(t *testing.T) {
	for _, c := range jsonShapes {
		t.Run(c.name, func(t *testing.T) {
			list := parse(t, "prd.json", c.text)
			assert.Equal(t, c.want, outline(list))
			for _, task := range list.Tasks {
				checkMarking(t, "prd.json", list, []string{task.ID})
			}
		})
	}
}

func TestJSONFaults(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                      "prd.json is empty",
		"{\n\"tasks\": [\n{\"id\" 1}]}":            "prd.json:3: not valid JSON",
		"[\n\"caf\xe9\"]":                          "prd.json: line 2 is not UTF-8",
		strings.Repeat("[", 20_000):                "exceeded max depth",
		`{"tasks":[]}`:                             "found no tasks",
		`42`:                                       "`ralph plan",
		"[{\"id\":1},\n\"two\"]":                   "prd.json:2: a task must be an object",
		`[{"passes":false}]`:                       "no title or description",
		"[{\"id\":1},\n{\"id\":\"1\"}]":            `prd.json:2: the id "1" is also used on line 1`,
		`[{"id":"a\u001b[2J"}]`:                    "control characters",
		`[{"id":"a","deps":["z"]}]`:                `task a depends on "z", which is no task`,
		`[{"id":"a","deps":{"blocks":["z"]}}]`:     `task a blocks "z", which is no task`,
		`{"testCommand":["a"],"tasks":[{"id":1}]}`: "write the command as one string",
		`{"testCommand":"a","config":{"test_command":"b"},"tasks":[{"id":1}]}`: "two test commands",
		`[{"id":"a","deps":["a"]}]`: "dependency cycle: a -> a",
		`[{"id":"s","deps":"a"},{"id":"a","deps":"b"},{"id":"b","deps":"a"}]`:  "dependency cycle: a -> b -> a",
		`[{"title":"T"},{"title":"T"},{"id":"a","deps":"T"}]`:                  "fits 2 tasks",
		"[{\"id\":1,\"passes\":false,\n\"status\":\"done\"}]":                  `prd.json:2: task "1" has "passes": false but "status": "done"`,
		`[{"id":1,"passes":true,"passes":false}]`:                              `"passes" twice`,
		`[{"id":1,"status":"amber"}]`:                                          `cannot tell from "status": "amber"`,
		`[{"id":1,"passes":[true]}]`:                                           `cannot tell from "passes"`,
		`[{"id":1,"erledigt":true}]`:                                           `cannot tell whether "erledigt": true means`,
		`[{"id":1,"passes":true},{"id":2,"completedAt":"2026-01-02"}]`:         `cannot tell whether "completedAt"`,
		`{"tasks":[{"id":1}],"userStories":[{"id":2}]}`:                        `both "tasks" and "userStories"`,
		`{"tasks":[{"id":1}],"epics":[{"stories":[{"id":2,"passes":false}]}]}`: `both "tasks" and "epics"`,
		`{"tasks":[{"id":1}],"bugs":[{"id":2,"passes":false}]}`:                `both "tasks" and "bugs"`,
		"[" + strings.Repeat(`{"title":"a"},`, tasks.MaxTasks+1) + "]":         "more than 50000 tasks",
	} {
		_, err := tasks.ParseJSON("prd.json", []byte(text))
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
	_, err := tasks.ParseJSON("prd.json", make([]byte, tasks.MaxFileSize+1))
	assert.ErrorContains(t, err, "larger than the limit")
}

func TestMarkingKeepsTheStyleOfTheFile(t *testing.T) {
	for before, after := range map[string]string{
		`[{"id":1, "passes" : false ,"n":1.0}]`:                  `[{"id":1, "passes" : true ,"n":1.0}]`,
		`[{"id":1,"status":"todo","passes":false}]`:              `[{"id":1,"status":"todo","passes":true}]`,
		`[{"id":1,"status":"TODO"}]`:                             `[{"id":1,"status":"DONE"}]`,
		`[{"id":1,"status":null},{"id":2,"status":"Completed"}]`: `[{"id":1,"status":"Completed"},{"id":2,"status":"Completed"}]`,
		`[{"id":1,"done":0}]`:                                    `[{"id":1,"done":1}]`,
		`[{"id":1,"done":"No"}]`:                                 `[{"id":1,"done":"Yes"}]`,
		`[{"id":1},{"id":2,"isDone":false}]`:                     `[{"id":1,"isDone": true},{"id":2,"isDone":false}]`,
		"[{\r\n\t\"id\": 1\r\n}]":                                "[{\r\n\t\"id\": 1,\r\n\t\"passes\": true\r\n}]",
	} {
		marked, err := parse(t, "prd.json", before).WithStates([]string{"1", "1", "unknown"}, nil)
		require.NoError(t, err)
		assert.Equal(t, after, string(marked))
	}
}

func TestAListThatIsNotRunIsNamed(t *testing.T) {
	list := parse(t, "prd.json", `{"tasks":[{"title":"A"}],"bugs":[{"title":"B","status":"open"}]}`)
	assert.Equal(t, []string{`prd.json:1: "bugs" reaches the prompt, but only "tasks" is run; move any tasks there`}, list.Warnings)
}

func TestTestCommand(t *testing.T) {
	for header, want := range map[string]string{
		`"config":{"max_iterations":5,"test_command":" make check "}`: "make check",
		`"testCommand":"make"`:           "make",
		`"config":{"test_command":null}`: "",
		`"config":"test_command"`:        "",
	} {
		list := parse(t, "prd.json", `{`+header+`,"userStories":[{"title":"A","test_command":"its own"}]}`)
		assert.Equal(t, want, list.TestCommand, header)
		assert.Len(t, list.Extra, 1, header)
	}
	_, err := tasks.CheckPlan("prd.json", []byte(`{"config":{"test_command":"true"},"tasks":[{"title":"A"}]}`))
	assert.ErrorContains(t, err, "the plan names a test command")
}

func TestSpecInTheContext(t *testing.T) {
	assert.Equal(t, "a.md", parse(t, "prd.json", `[{"title":"A","context":{"parent_spec":"a.md"}}]`).Tasks[0].Spec)
}

func TestPriorities(t *testing.T) {
	list := parse(t, "prd.json", `[{"id":1,"priority":10},{"id":2,"priority":"2"},{"id":3,"priority":"P0-Critical"},
		{"id":4,"priority":"Must have"},{"id":5,"priority":"medium"},{"id":6},{"id":7,"priority":"soonish"},{"id":8,"priority":-1.5}]`)
	assert.Equal(t, []int{4, 3, 1, 2, 3, 5, 5, 0}, ranks(list))
	warnings := strings.Join(list.Warnings, "\n")
	assert.Contains(t, warnings, `prd.json:2: the priority "soonish" of task 7`)
	assert.Contains(t, warnings, `prd.json:1: task "1" has no title`)
}

func TestUnknownFieldsReachThePrompt(t *testing.T) {
	list := parse(t, "prd.json", `{"$schema":"s","stack":{"db": "pg"},"prd":{"branchName":"b","epics":[
		{"id":"E1","title":"Accounts","goal":"g","stories":[{"id":1,"description":"d","details":"more","spec":"Be quick. Very","files":["a.go"]}]}]}}`)
	assert.Equal(t, "b", list.Branch)
	assert.Equal(t, []tasks.Field{{Name: "stack", Value: `{"db":"pg"}`}}, list.Extra)
	assert.Equal(t, []tasks.Field{
		{Name: "details", Value: "more"}, {Name: "spec", Value: "Be quick. Very"}, {Name: "files", Value: `["a.go"]`},
		{Name: "part of", Value: "E1 Accounts; goal: g"},
	}, list.Tasks[0].Extra)
}

func TestKeyFollowsIDTitleAndCriteria(t *testing.T) {
	task := tasks.Task{ID: "1", Title: "a b", Criteria: []string{"c"}}
	assert.Equal(t, []string{"154e423fb1bf", "40433a971ead"}, []string{task.Key(), task.FormerKey()},
		"commits on users' branches name keys, so neither hash may ever change")
	assert.NotEqual(t, task.Key(), tasks.Task{ID: "1", Title: "a b", Criteria: []string{"c"}, Description: "d"}.Key())
	assert.Equal(t, task.Key(), tasks.Task{ID: "1", Title: "a\r\nb", Criteria: []string{"c"}, Done: true, Rank: 3}.Key())
	assert.NotEqual(t, task.Key(), tasks.Task{ID: "2", Title: "a b", Criteria: []string{"c"}}.Key())
	assert.NotEqual(t, task.Key(), tasks.Task{ID: "1", Title: "a", Criteria: []string{"b", "c"}}.Key())
}
