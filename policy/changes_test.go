package policy

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func content(text string) func() ([]byte, error) {
	return func() ([]byte, error) { return []byte(text), nil }
}

func added(path, text string) Change { return Change{Path: path, Kind: Added, New: content(text)} }

func modified(path, before, after string) Change {
	return Change{Path: path, Kind: Modified, Old: content(before), New: content(after)}
}

func deleted(path, text string) Change { return Change{Path: path, Kind: Deleted, Old: content(text)} }

func symlink(path, target string) Change {
	return Change{Path: path, Kind: Added, Mode: Symlink, New: content(target)}
}

func check(t *testing.T, settings Settings, changes ...Change) []Refusal {
	links := map[string]string{"old/root": "..", "old/outside": "/etc"}
	for _, change := range changes {
		if change.Mode == Symlink && change.Kind != Deleted {
			links[change.Path], _ = read(change.New)
		}
	}
	refusals, err := mustNew(t, settings).CheckChanges(changes, func(path string) (string, bool) {
		target, ok := links[path]
		return target, ok
	})
	require.NoError(t, err)
	return refusals
}

// never is a level above all, for changes that none refuses.
const never = Strict + 1

func assertRefusedFrom(t *testing.T, from Level, changes ...Change) {
	t.Helper()
	for level := Minimal; level <= Strict; level++ {
		refusals := check(t, Settings{Level: level, Copied: []string{".env.test", "local/data"}}, changes...)
		assert.Equal(t, level >= from, len(refusals) > 0, "%q at %s: %v", changes[0].Path, level, refusals)
	}
}

func TestPathRules(t *testing.T) {
	for from, paths := range map[Level]string{
		Minimal: `.env.test .ENV.test local/data/a.csv sub/.GIT/config`,
		Moderate: `.github/workflows/ci.yml .GitHub/Workflows/ci.yml app/.github/actions/x/run.js .github./workflows/a.yml
			.github\workflows\a.yml .gitlab-ci.yml ci/deploy.gitlab-ci.yaml .circleci/config.yml Jenkinsfile .gitea/workflows/a.yml
			.husky/pre-commit web/.husky/pre-push .githooks/post-merge .pre-commit-config.yaml lefthook.yml
			.claude/settings.json a/.Claude/commands/AGENTS.md .mcp.json .codex/config.toml .cursor/mcp.json opencode.json
			.gitmodules .gitmoduleſ .git` + "\u200c" + `modules`,
		Strict: `go.mod tools/go.sum package.json web/Package.JSON pnpm-lock.yaml .npmrc Cargo.toml .cargo/config.toml pyproject.toml
			requirements-dev.txt requirements/base.txt CLAUDE.md docs/agents.md .cursor/rules/a.mdc .github/copilot-instructions.md`,
		never: `main.go README.md .gitignore .gitattributes .env.example sub/.env.test local/database.go .github/ISSUE_TEMPLATE/bug.md
			src/hooks/useThing.ts src/workflows/run.ts internal/agent/claude.go src/agents/index.ts jenkinsfile_parser.go
			.vscode/extensions.json tsconfig.json docs/requirements.md package.json.md config/config.toml`,
	} {
		for path := range strings.FieldsSeq(paths) {
			assertRefusedFrom(t, from, added(path, "text"))
			assertRefusedFrom(t, from, modified(path, "a", "b"))
			if from != Minimal {
				assertRefusedFrom(t, from, deleted(path, "text"))
			}
		}
	}
}

func TestGitlinks(t *testing.T) {
	assertRefusedFrom(t, Minimal, Change{Path: "lib", Kind: Added, Mode: Gitlink})
	assertRefusedFrom(t, Minimal, Change{Path: "lib", Kind: Modified, Mode: Gitlink})
	assertRefusedFrom(t, never, Change{Path: "lib", Kind: Deleted, Mode: Gitlink})
}

func TestSymlinks(t *testing.T) {
	for _, target := range []string{"/etc/passwd", "../..", "../a/../../b", "../.git/config", "../old/root/..", "../old/outside/x", "link", `C:\x`, `..\..\x`} {
		assertRefusedFrom(t, Moderate, symlink("dir/link", target))
	}
	for _, target := range []string{"file", "..", "../README.md", "./a/../b", "../old/root/dir/file"} {
		assertRefusedFrom(t, never, symlink("dir/link", target))
	}
	assertRefusedFrom(t, Moderate, symlink("a/out", "UP/.."), symlink("a/up", ".."))
	assertRefusedFrom(t, Moderate, symlink(".github", "docs"))
}

func TestAllowPaths(t *testing.T) {
	workflow := added(".github/workflows/ci.yml", "on: push")
	for pattern, allowed := range map[string]bool{
		".github/workflows/ci.yml": true, ".github": true, "./.github/": true, ".github/**": true, "**/*.yml": true,
		"ci.yml": false, ".git": false, ".github/workflows/other.yml": false,
	} {
		assert.Equal(t, allowed, len(check(t, Settings{Level: Strict, AllowPaths: []string{pattern}}, workflow)) == 0, pattern)
	}
	everything := Settings{Level: Strict, AllowPaths: []string{"**"}, Copied: []string{".env"}}
	assert.Empty(t, check(t, everything, added("go.mod", "module a"), added("CLAUDE.md", "")))
	assert.Len(t, check(t, everything, added(".env", ""), symlink("a", "/"), Change{Path: "b", Kind: Added, Mode: Gitlink}, added("c", fakeToken())), 4)
}

func fakeToken() string { return "ghp" + "_" + strings.Repeat("aB3dE5gH7jK9", 3) }

func TestSecrets(t *testing.T) {
	line := "const t = '" + fakeToken() + "'\n"
	assertRefusedFrom(t, Moderate, added("a.js", line))
	assertRefusedFrom(t, never, modified("a.js", line, "// more\nlet "+line))
	assertRefusedFrom(t, never, added("moved.js", line), deleted("a.js", line))

	refusals := check(t, Settings{Level: Moderate}, modified("a.js", "one\n", "one\ntwo\n"+line))
	require.Len(t, refusals, 1)
	assert.Equal(t, "line 3 looks like a secret (github-pat)", refusals[0].Reason)
	assert.NotContains(t, fmt.Sprint(refusals), fakeToken())

	named := Settings{Level: Moderate, AllowPaths: []string{"fixture.js", ".gitlab-ci.yml"}}
	assert.Empty(t, check(t, named, added("fixture.js", line)))
	assert.Len(t, check(t, named, added(".gitlab-ci.yml", line)), 1)
}

func TestApprovingAManifestLeavesItsSecretRefused(t *testing.T) {
	refusals := check(t, Settings{Level: Strict}, added("package.json", `{"dependencies": {"a": "`+fakeToken()+`", "b": "1"}}`))
	require.Len(t, refusals, 2)
	assert.True(t, refusals[0].Manifest)
	assert.False(t, refusals[1].Manifest)
	assert.NotContains(t, fmt.Sprint(refusals), fakeToken())
}

func TestManifestNamesItsPackages(t *testing.T) {
	for _, c := range []struct {
		path, before, after string
		want                []string
	}{
		{"go.mod", "module m\nrequire a.test/a v1.0.0", "module m\nrequire a.test/a v1.0.0\nrequire b.test/b v1.2.0\nreplace a.test/a => ../a",
			[]string{"a.test/a => ../a", "b.test/b@v1.2.0"}},
		{"web/package.json", `{"dependencies": {"a": "1", "b": "1"}}`, `{"dependencies": {"a": "1", "b": "2"}, "devDependencies": {"@s/c": "^3"}}`,
			[]string{"@s/c@^3", "b@2"}},
		{"package.json", `{}`, `{"scripts": {"test": "true"}}`, nil},
		{"package-lock.json", `{}`, `{"packages": {"": {}, "node_modules/a/node_modules/b": {"version": "1.0.0"}}}`, []string{"b@1.0.0"}},
		{"Cargo.toml", "[dependencies]\na = '1'", "[dependencies]\na = '1'\nb = {version = '2'}\n[target.'cfg(unix)'.dependencies]\nc = {path = 'c'}",
			[]string{"b@2", "c"}},
		{"pyproject.toml", "", "[project]\ndependencies = ['a>=1']\n[dependency-groups]\ndev = ['b', {include-group = 'x'}]", []string{"a>=1", "b"}},
		{"uv.lock", "", "[[package]]\nname = 'a'\nversion = '1'", []string{"a@1"}},
		{"requirements.txt", "a==1\n", "a==1\r\nb==2 # why\n-i https://u:p@index.test\nc @ https://c.test/c.zip", []string{"b==2", "c"}},
		{"Cargo.toml", "", "[broken", nil},
		{"pom.xml", "", "<project/>", nil},
	} {
		refusals := check(t, Settings{Level: Strict}, modified(c.path, c.before, c.after))
		require.Len(t, refusals, 1, c.path)
		assert.True(t, refusals[0].Manifest, c.path)
		assert.Equal(t, c.want, refusals[0].Packages, c.path)
	}
}

func TestUnreadableContentIsAnError(t *testing.T) {
	broken := errors.New("broken object")
	change := Change{Path: "a", Kind: Added, New: func() ([]byte, error) { return nil, broken }}
	_, err := mustNew(t, Settings{Level: Moderate}).CheckChanges([]Change{change}, nil)
	assert.ErrorIs(t, err, broken)
}

func BenchmarkCheckSmallDiff(b *testing.B) {
	var before, after strings.Builder
	for i := range 300 {
		fmt.Fprintf(&before, "\tif err := store.Put(ctx, items[%d]); err != nil { return err }\n", i)
	}
	after.WriteString(before.String())
	for i := range 10 {
		fmt.Fprintf(&after, "func handle%d(r *http.Request) error {\n\ttoken := r.Header.Get(\"Authorization\")\n\tuser, err := lookUp(token)\n\treturn greet(user, err)\n}\n", i)
	}
	changes := []Change{modified("internal/api/server.go", before.String(), after.String()), added("docs/api.md", "# The API\n")}
	p := mustNew(b, Settings{Level: Strict})
	for b.Loop() {
		refusals, err := p.CheckChanges(changes, nil)
		require.NoError(b, err)
		require.Empty(b, refusals)
	}
}

func TestOnlyNewConflictMarkersAreRefused(t *testing.T) {
	marker := "<<<<<<< " + strings.Repeat("a", 40) + "\n"
	stashed := "<<<<<<< Updated upstream\na\n=======\nb\n>>>>>>> Stashed changes\n"
	refusals := check(t, Settings{Level: Minimal, AllowPaths: []string{"fixtures"}},
		modified("gained", marker, marker+marker), modified("kept", marker, "more\n"+marker),
		added("stashed", stashed), added("half resolved", "b\r\n>>>>>>> topic\r\n"),
		added("heading.rst", "Title\n=======\n>>>>>>>>>>>> step one\n    <<<<<<< HEAD\n"),
		added("fixtures/merge.txt", stashed), added("fixtures/own.txt", marker))
	var refused []string
	for _, refusal := range refusals {
		assert.True(t, refusal.Conflict)
		refused = append(refused, refusal.Path)
	}
	assert.Equal(t, []string{"gained", "stashed", "half resolved", "fixtures/own.txt"}, refused)
}

func TestEachSideOfAChangeIsReadOnce(t *testing.T) {
	reads := 0
	counted := func() ([]byte, error) { reads++; return []byte("{}"), nil }
	check(t, Settings{Level: Strict}, Change{Path: "package.json", Kind: Modified, Old: counted, New: counted})
	assert.Equal(t, 2, reads)
}
