//go:build heavy

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
)

// runAsUser runs a package manager in the checkout, as its user would have before ralph came.
func runAsUser(t *testing.T, p *testutil.Project, program string, args ...string) {
	testutil.Need(t, program)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestHeavyPnpmWorkspaceNeedsNoConfiguration(t *testing.T) {
	t.Parallel()
	p := testutil.New(t)
	registry := useLocalNpm(t, p)
	p.Write(".gitignore", "node_modules\n")
	p.Write("package.json", `{"private": true}`)
	p.Write("pnpm-workspace.yaml", "packages: [lib, app]\n")
	p.Write("lib/package.json", `{"name": "lib", "version": "1.0.0", "dependencies": {"first": "1.0.0"}}`)
	p.Write("lib/index.js", `module.exports = require("first")`)
	p.Write("app/package.json", `{"name": "app", "scripts": {"test": "node load.js"}, "dependencies": {"lib": "workspace:*"}}`)
	p.Write("app/load.js", `require("assert").equal(require("lib"), 1)`)
	runAsUser(t, p, "pnpm", "install")
	registry.asked()
	requireWarmAfterSetup(t, p, registry)
}

func firstWheel(t *testing.T) []byte {
	return testutil.Zip(t, map[string]string{
		"first.py":                     "value = 1\n",
		"first-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: first\nVersion: 1.0\n",
		"first-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"first-1.0.dist-info/RECORD":   "",
	})
}

// findToolchains tells the version managers where their programs are, as they would look in the user's real home.
func findToolchains(p *testutil.Project) {
	if home, err := os.UserHomeDir(); err == nil {
		p.Setenv("PYENV_ROOT", cmp.Or(os.Getenv("PYENV_ROOT"), filepath.Join(home, ".pyenv")))
		p.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
	}
}

// newPythonProject has a test that needs the package "first", which its user's index has.
func newPythonProject(t *testing.T) (*testutil.Project, *localRegistry) {
	registry := newLocalRegistry(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".whl") {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprint(w, `<!DOCTYPE html><a href="/first-1.0-py3-none-any.whl">first-1.0-py3-none-any.whl</a>`)
			return
		}
		_, _ = w.Write(firstWheel(t))
	})
	p := testutil.New(t)
	p.Setenv("PIP_INDEX_URL", registry.URL+"/simple")
	p.Setenv("UV_DEFAULT_INDEX", registry.URL+"/simple")
	findToolchains(p)
	p.Write("test_first.py", "import first, unittest\nclass Test(unittest.TestCase):\n    def test(self): self.assertEqual(first.value, 1)\n")
	return p, registry
}

func TestHeavyPipProjectNeedsNoConfiguration(t *testing.T) {
	t.Parallel()
	p, registry := newPythonProject(t)
	p.Write("requirements.txt", "first==1.0\n")
	requireWarmAfterSetup(t, p, registry)
}

func TestHeavyUvProjectWithItsVenvActiveNeedsNoConfiguration(t *testing.T) {
	t.Parallel()
	p, registry := newPythonProject(t)
	p.Write("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.8'\ndependencies = ['first']\n")
	runAsUser(t, p, "uv", "sync", "--no-python-downloads")
	registry.asked()
	p.Setenv("VIRTUAL_ENV", filepath.Join(p.Dir, ".venv"))
	p.Setenv("PATH", filepath.Join(p.Dir, ".venv", "bin")+":"+os.Getenv("PATH"))
	requireWarmAfterSetup(t, p, registry)
}
