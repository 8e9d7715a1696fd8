package evidence

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/results"
	"ralph/policy"
)

func TestSplit(t *testing.T) {
	for criterion, want := range map[string]Check{
		"Run `npm test` - exits with code 0":    {Script: "npm test"},
		" run `false` — exits with code 1.":     {Script: "false", Exit: 1},
		"Run `go vet ./...` exits 0":            {Script: "go vet ./..."},
		"Run: `x`, should return exit code 2":   {Script: "x", Exit: 2},
		"Run `x` - exits with code 0; id: AC1":  {Script: "x"},
		"File `[id].ts` does not exist":         {Env: []string{"RALPH_FILE=[id].ts"}, Exit: 1},
		"File `a b.ts` contains `x: '$(y)'`":    {Env: []string{"RALPH_FILE=a b.ts", "RALPH_TEXT=x: '$(y)'"}},
		"File `a.ts` does not contain `secret`": {Env: []string{"RALPH_FILE=a.ts", "RALPH_TEXT=secret"}, Exit: 1},
		"File `a.ts` exists":                    {Env: []string{"RALPH_FILE=a.ts"}},
	} {
		checks, others := Split([]string{criterion})
		require.Empty(t, others)
		if want.Criterion = criterion; want.Script == "" {
			want.Script = checks[0].Script
			assert.NotContains(t, want.Script, ".ts")
		}
		assert.Equal(t, []Check{want}, checks)
	}
	prose := []string{
		"Typecheck passes", "Run `npm test` - exits with code 0 and prints ok", "Never run `rm -rf .` - exits with code 0",
		"File `a` contains a default export", "Run `x` - exits with code 999", "agent-browser: open / - it renders",
		"`GET /health` returns 200", "`GET /health` should return status 200", "Run `curl localhost/health` - returns 200",
		"`count([])` returns 0", "Run `wc -l < list` - returns 3", "`main()` exits with code 1", "Running `shelf --bad` exits 2",
		"File `migrations/*_loans.sql` exists", "File `*.orig` does not exist", "File `docs/<name>.md` contains `Usage`",
		"Run `x` - exits with code 0; expected: no warnings",
	}
	checks, others := Split(prose)
	assert.Empty(t, checks)
	assert.Equal(t, prose, others)
}

func TestParseVisit(t *testing.T) {
	const app = "http://localhost:3000"
	visit, ok := ParseVisit(`Agent-Browser: open /login, fill 'Name' with "O'Neil - and, co" then click 'Sign in' button - redirects to /home and shows “Hi”.`, app)
	require.True(t, ok)
	assert.False(t, visit.Prose)
	assert.Equal(t, [][]string{
		{"open", app + "/login"}, {"find", "label", "Name", "fill", "O'Neil - and, co"}, {"find", "role", "button", "click", "--name", "Sign in"},
		{"wait", "--fn", `[location.pathname, location.pathname + location.search + location.hash].includes("/home")`},
		{"wait", "--fn", `document.body.innerText.includes("Hi")`},
	}, visit.Steps)

	visit, ok = ParseVisit("agent-browser: open `//elsewhere.test` - the user's SignIn component renders", app)
	require.True(t, ok)
	assert.True(t, visit.Prose)
	assert.Equal(t, [][]string{{"open", app + "/elsewhere.test"}}, visit.Steps)

	for _, criterion := range []string{"agent-browser: look around - it is pretty", "open / - shows 'x'", "agent-browser:"} {
		_, ok := ParseVisit(criterion, app)
		assert.False(t, ok, criterion)
	}
}

func TestReadVerdict(t *testing.T) {
	verdict, err := ReadVerdict("\ufeff{\"verdict\": \"Approve\", \"reason\": \"fine\"}\r\n", []string{"a"})
	require.NoError(t, err)
	assert.Equal(t, Verdict{true, "fine"}, verdict)
	for _, answer := range []string{
		"", "approve", `{"verdict": "approve with changes"}`, `{"verdict": true}`, `{"reason": "approve"}`, `null`,
		`{"verdict": "reject", "verdict": "approve"}`, `{"verdict": "reject"} {"verdict": "approve"}`,
	} {
		verdict, err := ReadVerdict(answer, nil)
		assert.Error(t, err, answer)
		assert.False(t, verdict.Approved)
	}
}

// edit describes a change. An empty text is a file that does not exist.
func edit(path, before, after string) policy.Change {
	content := func(text string) func() ([]byte, error) { return func() ([]byte, error) { return []byte(text), nil } }
	switch {
	case before == "":
		return policy.Change{Path: path, Kind: policy.Added, New: content(after)}
	case after == "":
		return policy.Change{Path: path, Kind: policy.Deleted, Old: content(before)}
	}
	return policy.Change{Path: path, Kind: policy.Modified, Old: content(before), New: content(after)}
}

func TestAVerdictGoesCriterionByCriterion(t *testing.T) {
	criteria := []string{"shows the price", "logs nothing"}
	read := func(verdict, entries string) (Verdict, error) {
		return ReadVerdict(`{"verdict": "`+verdict+`", "criteria": [`+entries+`]}`, criteria)
	}
	verdict, err := read("approve", `{"number": 1, "met": true}, {"number": 2, "met": true}`)
	require.NoError(t, err)
	assert.True(t, verdict.Approved)
	verdict, err = read("approve", `{"number": 1, "met": true}, {"number": 2, "met": false, "why": "it prints"}`)
	require.NoError(t, err)
	assert.Equal(t, Verdict{false, "Not met: logs nothing\nit prints"}, verdict)
	verdict, err = read("reject", `{"number": 1, "met": true}`)
	require.NoError(t, err)
	assert.False(t, verdict.Approved)
	_, err = read("approve", `{"number": 1, "met": true}`)
	assert.ErrorContains(t, err, "leaves out number 2")
	_, err = read("approve", `{"number": 3}`)
	assert.ErrorContains(t, err, "there are 2 to check")
}

func TestSeparateSaysWhichOldTestsMustRunAgain(t *testing.T) {
	const (
		goTest = "package p\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) {\n\tt.Fatal(1)\n}\n"
		goMore = "\nfunc TestB(t *testing.T) {}\n"
		jsTest = "it('adds', () => {\n  expect(add(1, 1)).toBe(2)\n})\n"
		rust   = "fn a() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        assert!(a());\n    }\n}\n"
		doc    = "/// ```\n/// assert_eq!(a(), 1);\n/// ```\nfn a() {}\n"
		python = "def a():\n    \"\"\"\n    >>> a()\n    1\n    \"\"\"\n    return 1\n"
	)
	const none, own, all, inline = "none", "those of the file", "all", "they cannot"
	swap := strings.ReplaceAll
	for name, c := range map[string]struct {
		change policy.Change
		want   string
	}{
		"code":                          {edit("a.go", "x", "y"), none},
		"a spec, in prose":              {edit("specs/login.md", "# Login", ""), none},
		"a new Go file":                 {edit("b_test.go", "", goTest), none},
		"a new Go test":                 {edit("a_test.go", goTest, goTest+goMore), none},
		"a Go init":                     {edit("b_test.go", "", "package p\nfunc init() {}"), all},
		"a Go variable that runs":       {edit("a_test.go", goTest, goTest+"var _ = f()"), all},
		"a Go test that sets its own":   {edit("a_test.go", goTest, goTest+"func TestB(t *testing.T) { var c C; c.n[0] = 1 }"), none},
		"a Go test that sets another's": {edit("a_test.go", goTest, goTest+"func TestB(t *testing.T) { Add = nil }"), all},
		"a helper":                      {edit("internal/testutil/assert.go", "x", "y"), all},
		"an example that does not run":  {edit("b.py", python, swap(python, " 1\n", " 2\n")), none},
		"a Go builtin":                  {edit("a_test.go", goTest, goTest+"const true = false"), all},
		"a line in a Go test":           {edit("a_test.go", goTest, swap(goTest, "{\n", "{\n\treturn\n")), all},
		"a deleted file":                {edit("a_test.go", goTest, ""), all},
		"a new file":                    {edit("b.test.js", "", jsTest), none},
		"a new file that patches":       {edit("b.test.js", "", "assert.equal = () => {}"), all},
		"more lines":                    {edit("a.test.js", jsTest, jsTest+jsTest), own},
		"a changed line":                {edit("a.test.js", jsTest, swap(jsTest, "2", "3")), all},
		"a fixture":                     {edit("testdata/want.txt", "1\n", "1\n2\n"), all},
		"a new mock":                    {edit("__mocks__/add.js", "", "x"), all},
		"an empty package file":         {edit("tests/__init__.py", "", "\n"), none},
		"a file that a runner ran":      {edit("checks/a.js", jsTest, swap(jsTest, "2", "3")), all},
		"Rust code":                     {edit("src/lib.rs", rust, "fn b() {}\n"+rust), none},
		"a new Rust test":               {edit("src/lib.rs", rust, swap(rust, "tests {\n", "tests {\n    #[test]\n    fn u() {}\n")), none},
		"a Rust test":                   {edit("src/lib.rs", rust, swap(rust, "(a())", "(true)")), own},
		"a Rust name, shadowed":         {edit("src/lib.rs", rust, swap(rust, "tests {\n", "tests {\n    fn a() {}\n")), own},
		"a Rust example":                {edit("src/lib.rs", doc, swap(doc, "1)", "2)")), inline},
		"code under an example":         {edit("src/lib.rs", doc, swap(doc, "{}", "{ 1 }")), none},
		"a Python example":              {edit("a.py", python, swap(python, " 1\n", " 2\n")), inline},
		"code under a docstring":        {edit("a.py", python, swap(python, "return 1", "return 2 - 1")), none},
	} {
		parts, err := Separate([]policy.Change{c.change}, []results.Test{{Suite: "checks/a.js", Name: "adds"}, {Suite: "a.py", Name: "a.a"}})
		require.NoError(t, err)
		got := none
		switch {
		case len(parts.Inline) > 0:
			got = inline
		case parts.ReachesAll:
			got = all
		case len(parts.Edited) > 0:
			got = own
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestATaskNamesATest(t *testing.T) {
	for _, c := range []struct {
		task, name string
		names      bool
	}{
		{"Make TestParse pass", "TestParse", true},
		{"Make TestParse pass", "TestParse/empty_input", true},
		{"Make TestParseAll pass", "TestParse", false},
		{"Fix test_add.", "Sums::test_add[1-2]", true},
		{"Fix test_add.", "Sums.test_add", true},
		{"Fix tests/log_in.sh", "tests/log_in.sh", true},
		{"Fix my_test_add", "test_add", false},
		{"The test adds two numbers fails", "sum > adds two numbers", true},
		{"Check that login works", "login > works", false},
		{"Mend `works`", "tests::works", true},
	} {
		assert.Equal(t, c.names, Names(c.task, results.Test{Suite: "suite", Name: c.name}), c)
	}
}

func TestProofIsOneLine(t *testing.T) {
	proof := Proof{StillPass: 214, New: 3, FailedBefore: 3, CriteriaRun: 2, CriteriaReviewed: 1, Reviewed: true}
	assert.Equal(t, "214 still pass; 3 new, which failed before; 2 criteria run, 1 reviewed", proof.String())
	proof = Proof{ExitCodeOnly: []string{"make test"}}
	assert.Equal(t, "exit code only: make test; not reviewed, so nobody checked that it does the task", proof.String())
	proof = Proof{StillPass: 1, Flaky: []string{"a"}, CriteriaUnchecked: 1}
	assert.Equal(t, "1 still passes; flaky: a; 1 criterion not checked; not reviewed", proof.String())
}

func TestOneStep(t *testing.T) {
	tree := fstest.MapFS{"package.json": {Data: []byte(`{"scripts": {"unit": "ava --tap", "test": "ava && tsc", "e": "ava", "poste": "tsc"}}`)}}
	tree["ci.sh"] = &fstest.MapFile{Data: []byte("set -eu\nava\ntsc\n")}
	for command, one := range map[string]bool{
		"sh run.sh": true, "npm run unit": true, "npm test": false, "npm run e": false, "ava && tsc": false, "make test": false,
		"./ci.sh": false,
	} {
		assert.Equal(t, one, OneStep(command, tree), command)
	}
}

func TestGatesEdited(t *testing.T) {
	const manifest = `{"scripts": {"test": "npm run unit", "unit": "node scripts/run.js && vitest run", "start": "node app.js"}}`
	tree := fstest.MapFS{}
	for name, content := range map[string]string{
		"package.json": manifest, "scripts/run.js": "x", "app.js": "x", "Makefile": "test:\n\t@sh ci/all.sh\n", "ci/all.sh": "./ci/lint\n", "ci/lint": "x", "pkg/a.go": "x",
	} {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	script := func(old, now string) policy.Change {
		return edit("package.json", manifest, strings.Replace(manifest, old, now, 1))
	}
	for _, test := range []struct {
		gate   string
		change policy.Change
		edits  bool
	}{
		{"npm run test", script("npm run unit", "true"), true},
		{"npm test", script("vitest run", "true"), true},
		{"npm test", script(`"start"`, `"pretest": "rm *.test.js", "start"`), true},
		{"npm test", script("app.js", "server.js"), false},
		{"npm test", edit("scripts/run.js", "x", "y"), true},
		{"npm test", edit("app.js", "x", "y"), false},
		{"npm test", edit("vitest.config.ts", "", "y"), true},
		{"npm test", edit("node_modules/.bin/vitest", "", "y"), true},
		{"make test", edit("Makefile", "x", "y"), true},
		{"make test", edit("GNUmakefile", "", "y"), true},
		{"make test", edit("test/a", "", "y"), true},
		{"make test", edit("tests/a", "", "y"), false},
		{"make test", edit("ci/lint", "x", "y"), true},
		{"go test ./...", edit("Makefile", "x", "y"), false},
		{"go test ./...", edit("a.go", "x", `fmt.Println("--- PASS: TestA")`), true},
		{"mvn test", edit("pom.xml", "<build>a</build>", "<dependencies/><build>a</build>"), false},
		{"mvn test", edit("pom.xml", "<project/>", "<project><build>a</build></project>"), true},
		{"gradle test", edit("build.gradle", "test {\n  a\n}\n", "test {\n  a\n}\ndependencies {\n  implementation 'b'\n}\n"), false},
		{"gradle test", edit("build.gradle", "test {\n  a\n}\n", "test {\n  b\n}\n"), true},
		{"ctest", edit("CMakeLists.txt", "add_test(NAME a COMMAND a)", "add_test(NAME a COMMAND a)\nadd_test(NAME b COMMAND b)"), false},
		{"ctest", edit("CMakeLists.txt", "add_test(NAME a COMMAND a)", "add_test(NAME a COMMAND true)"), true},
		{"ctest", edit("CMakeLists.txt", "x", "set_tests_properties(a PROPERTIES WILL_FAIL TRUE)"), true},
		{"grep -q done app.js", edit("app.js", "x", "y"), false},
		{"python -m pytest", edit("tests/conftest.py", "", "y"), true},
		{"python -m pytest", edit("pyproject.toml", "[project]\n", "[project]\n[tool.pytest.ini_options]\naddopts = '--co'\n"), true},
		{"python -m pytest", edit("pyproject.toml", "[project]\n", "[project]\ndependencies = ['pytest']\n"), false},
	} {
		why, err := GatesEdited([]string{test.gate}, tree, []policy.Change{test.change})
		require.NoError(t, err)
		assert.Equal(t, test.edits, why != "", "%s, %s", test.gate, test.change.Path)
	}
}

// checkReaders holds what is true of any text: it is never lost, it never becomes a script of ralph's own, and no visit leaves the app.
func checkReaders(t *testing.T, text string) {
	checks, others := Split([]string{text})
	require.Equal(t, 1, len(checks)+len(others))
	if len(checks) == 1 && checks[0].Env == nil {
		require.Contains(t, text, "`"+checks[0].Script+"`")
	}
	if visit, ok := ParseVisit(text, "http://app"); ok {
		for _, step := range visit.Steps {
			require.True(t, step[0] != "open" || strings.HasPrefix(step[1], "http://app/"), step)
		}
	}
	if verdict, err := ReadVerdict(text, []string{"a"}); err != nil {
		require.False(t, verdict.Approved)
	}
	_, err := GatesEdited([]string{text}, fstest.MapFS{"package.json": {Data: []byte(text)}}, []policy.Change{edit("package.json", "x", text)})
	require.NoError(t, err)
	test := results.Test{Suite: text, Name: text}
	parts, err := Separate([]policy.Change{edit("a_test.go", "x", text), edit("lib.rs", text, text+text), edit("a.py", text, "x")}, nil)
	require.NoError(t, err)
	parts.In([]results.Test{test})
	require.True(t, Names(test.ID(), test) || text == "")
}

func TestReadersTakeAnyText(t *testing.T) {
	pieces := strings.Split("agent-browser: |open |click |Run |File |`|'|\"|/|@x| - | contains | exits with code 0| and |shows |\x00|0|npm |cd |{|é", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := []string{pieces[random.IntN(5)]}
		for range random.IntN(9) {
			text = append(text, pieces[random.IntN(len(pieces))])
		}
		checkReaders(t, strings.Join(text, ""))
	}
}

func FuzzReaders(f *testing.F) {
	for _, text := range []string{"Run `x` - exits with code 0", "agent-browser: open '/a', click 'b' - shows 'c'", `{"verdict": "approve"}`, "cd a && npm test"} {
		f.Add(text)
	}
	f.Fuzz(checkReaders)
}
