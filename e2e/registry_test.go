package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
)

// localRegistry is a package registry on loopback, which notes what it is asked for.
type localRegistry struct {
	URL   string
	mu    sync.Mutex
	paths []string
}

func newLocalRegistry(t *testing.T, serve http.HandlerFunc) *localRegistry {
	registry := &localRegistry{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		registry.mu.Lock()
		registry.paths = append(registry.paths, r.URL.Path)
		registry.mu.Unlock()
		serve(w, r)
	}))
	t.Cleanup(server.Close)
	registry.URL = server.URL
	return registry
}

// asked returns the paths that were asked for since the last call.
func (r *localRegistry) asked() (paths []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	paths, r.paths = r.paths, nil
	return paths
}

// useLocalNpm makes the project's user a client of a registry that has version 1.0.0 of every package.
func useLocalNpm(t *testing.T, p *testutil.Project) *localRegistry {
	testutil.Need(t, "npm")
	registry := newLocalRegistry(t, func(w http.ResponseWriter, r *http.Request) {
		name, isArchive := strings.CutSuffix(path.Base(r.URL.Path), ".tgz")
		if !isArchive {
			fmt.Fprintf(w, `{"name": %q, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
				{"name": %[1]q, "version": "1.0.0", "dist": {"tarball": "http://%s/%[1]s.tgz"}}}}`, name, r.Host)
			return
		}
		_, _ = w.Write(testutil.NpmPackage(t, name, nil))
	})
	p.Setenv("npm_config_registry", registry.URL)
	return registry
}

// requireWarmAfterSetup lands a task with the detected setup and gates, and then one in the same run and one in
// the next with no request to the registry. The last ends the list, whose final verification installs anew.
func requireWarmAfterSetup(t *testing.T, p *testutil.Project, registry *localRegistry) {
	p.Agent(writesOwnFile)
	p.Tasks("a", "b", "c", "d")
	p.Commit()
	before := p.Git("status", "--porcelain", "--ignored")
	addOwnSettings(p, `hooks: {iteration: 'if grep -q "Task a"; then `+p.Binary+` pause; fi'}`)
	run := p.Command("run", "--max-iterations", "2").Begin()
	run.Await("Task a is done")
	require.NotEmpty(t, registry.asked())
	p.Run(0, "resume")
	require.Equal(t, 2, run.End().Code)
	assert.Empty(t, registry.asked())
	result := p.Run(2, "run", "--max-iterations", "1")
	assert.Empty(t, registry.asked(), result)
	p.Run(0, "run")
	assert.Contains(t, p.Task("c").Evidence, "gates")
	assert.Equal(t, before, p.Git("status", "--porcelain", "--ignored"))
	assert.ElementsMatch(t, append(strings.Fields(p.Git("ls-files")), "a.txt", "b.txt", "c.txt", "d.txt"), p.Files())
}

// newNpmProject has one dependency, and a test that loads all of them.
func newNpmProject(t *testing.T) (*testutil.Project, *localRegistry) {
	p := testutil.New(t)
	p.Write("package.json", `{"scripts": {"test": "node load.js"}, "dependencies": {"first": "1.0.0"}}`)
	p.Write("load.js", `Object.keys(require("./package.json").dependencies).forEach(name => require(name))`)
	return p, useLocalNpm(t, p)
}

func TestTheSecondIterationAsksNoRegistry(t *testing.T) {
	t.Parallel()
	p, registry := newNpmProject(t)
	requireWarmAfterSetup(t, p, registry)
}

// addsDependency also asks the registry for something of its own, to show whether it can.
const addsDependency = `curl -s "$npm_config_registry/from-the-agent" >/dev/null
grep -q second package.json || sed -i 's/"first"/"second": "1.0.0", &/' package.json`

func TestATaskAddsADependencyAtModerate(t *testing.T) {
	t.Parallel()
	p, registry := newNpmProject(t)
	p.Agent(addsDependency)
	p.Tasks("a")
	p.Commit()
	p.Run(0, "run")
	assert.Subset(t, registry.asked(), []string{"/from-the-agent", "/second.tgz"})
	assert.Contains(t, p.Task("a").Evidence, "gates")
}

func TestANewDependencyWaitsForApprovalAtStrict(t *testing.T) {
	t.Parallel()
	p, registry := newNpmProject(t)
	p.Config("safety: {level: strict, allow_commands: [curl]}\n")
	p.Agent(addsDependency)
	p.Tasks("a")
	p.Commit()

	assert.Contains(t, p.Run(3, "run", "--trust").Stdout, "package.json (second")
	assert.EqualValues(t, "blocked", p.Task("a").State)
	assert.ElementsMatch(t, []string{"/first", "/first.tgz"}, registry.asked())

	p.Run(0, "retry", "a", "--allow-deps")
	p.Run(0, "run", "--trust")
	assert.Contains(t, p.Show("package.json"), "second")
	asked := registry.asked()
	assert.Contains(t, asked, "/second.tgz")
	assert.NotContains(t, asked, "/from-the-agent")
}
