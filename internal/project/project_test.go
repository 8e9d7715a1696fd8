package project

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// treeOf takes paths and contents in turn.
func treeOf(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return files
}

const (
	withTest    = `{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}}`
	placeholder = `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`
	unittestPy  = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
	pytestPy    = "def test_a(): pass\n"
	goBuild     = "go build -o /dev/null ./..."
)

func TestDetect(t *testing.T) {
	for _, c := range []struct {
		name  string
		files fstest.MapFS
		// setup holds how each command ends.
		setup, gates []string
	}{
		{"nothing", treeOf("README.md", ""), nil, nil},
		{"Go", treeOf("go.mod", "", "cmd/a/main.go", ""), []string{"go mod download"}, []string{goBuild, "go test ./..."}},
		{"Go with no package", treeOf("go.mod", "", "testdata/a.go", ""), []string{"go mod download"}, []string{goBuild}},
		{"vendored Go beside Make", treeOf("go.mod", "", "a.go", "", "vendor/modules.txt", "", "Makefile", "test:"), nil, []string{goBuild, "go test ./..."}},
		{"npm", treeOf("package.json", "\ufeff"+withTest, "package-lock.json", ""), []string{"npm ci"}, []string{"npm run test"}},
		{"npm with no lock", treeOf("package.json", withTest), []string{"npm install --no-package-lock"}, []string{"npm run test"}},
		{"npm's placeholder", treeOf("package.json", placeholder), nil, nil},
		{"broken package.json", treeOf("package.json", "{"), []string{"npm install --no-package-lock"}, nil},
		{"unfit scripts", treeOf("package.json", `{"scripts": {"lint": "eslint --fix", "test": "jest --watch", "build": "tsc"}}`), nil, []string{"npm run build"}},
		{
			"pnpm workspace",
			treeOf("package.json", "{}", "pnpm-lock.yaml", "lockfileVersion: '6.0'", "pnpm-workspace.yaml", "packages: ['p/**', '!p/old']",
				"p/a b/package.json", withTest, "p/new/package.json", placeholder, "p/old/package.json", withTest,
				"p/deep/lib/package.json", `{"scripts": {"build": "tsc"}}`, "other/package.json", withTest),
			[]string{"pnpm@8", ".pnpm-store; }", "pnpm install --frozen-lockfile"}, []string{"pnpm --recursive run build", "cd './p/a b' && pnpm run test"},
		},
		{"npm workspace", treeOf("package.json", `{"workspaces": ["./p/*"]}`, "p/a/package.json", withTest), []string{"--no-package-lock"}, []string{"cd ./p/a && npm run test"}},
		{"pinned pnpm", treeOf("package.json", `{"packageManager": "pnpm@9.1.0+sha512.ab"}`), []string{"pnpm@9.1.0", ".pnpm-store; }", "--no-lockfile"}, nil},
		{"shell in the pin", treeOf("package.json", `{"packageManager": "pnpm@9; reboot"}`), []string{"pnpm@10", ".pnpm-store; }", "--no-lockfile"}, nil},
		{"classic yarn", treeOf("package.json", withTest, "yarn.lock", ""), []string{"yarn@1", "--frozen-lockfile --non-interactive"}, []string{"yarn run test"}},
		{"older berry", treeOf("package.json", "{}", "yarn.lock", "#\n__metadata:\n  version: 8\n"), []string{"@yarnpkg/cli-dist@4.13", "--immutable"}, nil},
		{"berry", treeOf("package.json", "{}", "yarn.lock", "#\n__metadata:"), []string{"@yarnpkg/cli-dist@4", "yarn install --immutable"}, nil},
		{
			"uv", treeOf("pyproject.toml", "[dependency-groups]\ntest = ['pytest']", "uv.lock", "", "tests/test_a.py", pytestPy),
			[]string{"uv sync --all-packages --group test --locked", "uv pip install pytest"}, []string{".venv/bin/python -m pytest"},
		},
		{"uv with no lock", treeOf("pyproject.toml", "[tool.uv]"), []string{"rm -f uv.lock; fi"}, nil},
		{"pytest with no test", treeOf("requirements.txt", "pytest"), []string{".venv", "-r requirements.txt pytest"}, []string{".venv/bin/python -m pytest || [ $? -eq 5 ]"}},
		{
			"Python package", treeOf("pyproject.toml", "[build-system]\n[project.optional-dependencies]\ndev = ['a']", "tests/test_a.py", unittestPy, "tests/__init__.py", ""),
			[]string{".venv", "install -e '.[dev]'"}, []string{".venv/bin/python -m unittest discover"},
		},
		{"Python application", treeOf("pyproject.toml", "[project]\ndependencies = ['a>=1']"), []string{".venv", "install 'a>=1'"}, nil},
		{"Django", treeOf("requirements.txt", "django", "manage.py", ""), []string{".venv", "-r requirements.txt"}, []string{".venv/bin/python manage.py test --noinput"}},
		{"Python scripts", treeOf("tests/test_a.py", unittestPy), nil, []string{"python3 -m unittest discover -s tests"}},
		{"tests that unittest would miss", treeOf("tests/test_a.py", unittestPy, "tests/deep/test_b.py", unittestPy), []string{".venv", "install pytest"}, []string{".venv/bin/python -m pytest"}},
		{"cargo", treeOf("Cargo.toml", "", "Cargo.lock", ""), []string{"cargo fetch --locked"}, []string{"cargo test --workspace --offline"}},
		{"Make", treeOf("Makefile", "test := a\n# test: b\nall check: c\n\techo test: d"), nil, []string{"make check"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			found := Detect(c.files)
			require.Len(t, found.Setup, len(c.setup))
			for i, end := range c.setup {
				assert.True(t, strings.HasSuffix(found.Setup[i], end), "%q ends in %q", found.Setup[i], end)
			}
			var gates []string
			for _, gate := range found.Gates {
				gates = append(gates, gate.Cmd)
				assert.True(t, gate.Fatal && gate.Applies(c.files), gate.Name)
			}
			assert.Equal(t, c.gates, gates)
			assert.Contains(t, found.Ignore, "node_modules/")
		})
	}
}

type countingFS struct {
	files  fs.FS
	opened int
}

func (c *countingFS) Open(name string) (fs.File, error) {
	c.opened++
	return c.files.Open(name)
}

func TestDetectReadsLittleOfALargeTree(t *testing.T) {
	files := treeOf("package.json", `{"workspaces": ["**"]}`)
	for i := range 10 * maxFolders {
		files[fmt.Sprintf("d%d/e%d/file", i%50, i)] = &fstest.MapFile{}
	}
	counted := &countingFS{files: files}
	Detect(counted)
	assert.Less(t, counted.opened, 2*maxFolders)
}

func TestGateApplies(t *testing.T) {
	files := treeOf("go.mod", "", "app/[id]/page.tsx", "")
	for when, want := range map[string]bool{
		"": true, "go.mod": true, "./app/": true, "**/*.tsx": true, "app/[id]/page.tsx": true,
		"package.json": false, "*.tsx": false, "lib/**": false,
	} {
		assert.Equal(t, want, Gate{When: when}.Applies(files), when)
	}
}

func TestPrograms(t *testing.T) {
	for script, want := range map[string][]string{
		`CI=1 npm test | tee "$(mktemp)" && npm run e2e`: {"npm", "tee", "mktemp"},
		`env A="$B" timeout -k 5 10s 'pytest' -x`:        {"env", "timeout", "pytest"},
		`bash -ec "make; /opt/bin/tool"`:                 {"bash", "make", "/opt/bin/tool"},
		`./script.sh; $TOOL x; echo curl # wget`:         {"echo"},
		`if then`:                                        nil,
	} {
		assert.Equal(t, want, Programs(script), script)
	}
}

func TestLeavingNoLock(t *testing.T) {
	dir := t.TempDir()
	run := func(script string) {
		cmd := exec.Command("sh", "-ec", "tool() { : >lock; }; "+script)
		cmd.Dir = dir
		require.NoError(t, cmd.Run())
	}
	run(leavingNoLock("tool", "lock"))
	assert.NoFileExists(t, filepath.Join(dir, "lock"))
	run("tool; " + leavingNoLock("tool", "lock"))
	assert.FileExists(t, filepath.Join(dir, "lock"))
}

func TestInstalledManagerIsOnTheSearchPath(t *testing.T) {
	assert.Contains(t, CacheEnv("/cache"), toolsVariable+"=/cache/tools")
	assert.Equal(t, "/workspace/.venv/bin:/cache/tools/bin:/bin", SearchPath("/workspace", "/cache", "/bin"))
}
