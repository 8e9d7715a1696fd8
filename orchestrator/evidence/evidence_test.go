package evidence

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	verdict, err := ReadVerdict("\ufeff{\"verdict\": \"Approve\", \"reason\": \"fine\"}\r\n")
	require.NoError(t, err)
	assert.Equal(t, Verdict{true, "fine"}, verdict)
	for _, answer := range []string{
		"", "approve", `{"verdict": "approve with changes"}`, `{"verdict": true}`, `{"reason": "approve"}`, `null`,
		`{"verdict": "reject", "verdict": "approve"}`, `{"verdict": "reject"} {"verdict": "approve"}`,
	} {
		verdict, err := ReadVerdict(answer)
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

func TestTestsWeakened(t *testing.T) {
	const (
		goTest = "func TestA(t *testing.T) {\n\tt.Fatal(1)\n}\n"
		jsTest = "it('adds', () => {\n  expect(add(1, 1)).toBe(2)\n})\n"
		pyTest = "def test_a():\n    assert a()\n"
		rsTest = "fn a() {}\n#[test]\nfn t() { assert!(a()) }\n"
	)
	swap := strings.ReplaceAll
	for name, changes := range map[string][]policy.Change{
		"deleted":        {edit("a_test.go", goTest, "")},
		"renamed away":   {edit("a_test.go", goTest, ""), edit("a.txt", "", goTest)},
		"moved to hide":  {edit("a_test.go", goTest, ""), edit("_old/a_test.go", "", goTest)},
		"skipped":        {edit("a_test.go", goTest, swap(goTest, "{\n", "{\n\tt.Skip()\n"))},
		"built out":      {edit("a_test.go", goTest, "//go:build never\n"+goTest)},
		"returned from":  {edit("a_test.go", goTest, swap(goTest, "{\n", "{\n\treturn\n"))},
		"taken over":     {edit("main_test.go", "", "func TestMain(m *testing.M) {}")},
		"commented out":  {edit("a.test.js", jsTest, "/*\n"+jsTest+"*/")},
		"emptied":        {edit("a.test.js", jsTest, "it('adds', () => {})")},
		"skipped in js":  {edit("a.spec.ts", jsTest, swap(jsTest, "it(", "it.skip("))},
		"marked to fail": {edit("tests/test_a.py", pyTest, "@pytest.mark.xfail\n"+pyTest)},
		"renamed in py":  {edit("test_a.py", pyTest, swap(pyTest, "test_a", "check_a"))},
		"removed in rs":  {edit("src/lib.rs", rsTest, "fn a() {}\n")},
	} {
		why, err := TestsWeakened(changes)
		require.NoError(t, err)
		assert.NotEmpty(t, why, name)
	}
	for name, changes := range map[string][]policy.Change{
		"added":             {edit("b_test.go", "", swap(goTest, "{\n", "{\n\tt.Skip()\n"))},
		"extended":          {edit("a.test.js", jsTest, jsTest+swap(jsTest, "adds", "adds more"))},
		"moved":             {edit("a_test.go", goTest, ""), edit("pkg/a_test.go", "", goTest)},
		"no test":           {edit("a.go", "panic(1)", "return")},
		"a spec, in prose":  {edit("specs/login.md", "# Login", "")},
		"rust source alone": {edit("src/lib.rs", rsTest, "fn b() {\nreturn;\n}\n"+rsTest)},
	} {
		why, err := TestsWeakened(changes)
		require.NoError(t, err)
		assert.Empty(t, why, name)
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
		{"make test", edit("ci/lint", "x", "y"), true},
		{"go test ./...", edit("Makefile", "x", "y"), false},
		{"go test ./...", edit("pkg/go.mod", "", "y"), true},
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
	if verdict, err := ReadVerdict(text); err != nil {
		require.False(t, verdict.Approved)
	}
	_, err := GatesEdited([]string{text}, fstest.MapFS{"package.json": {Data: []byte(text)}}, []policy.Change{edit("package.json", "x", text)})
	require.NoError(t, err)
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
