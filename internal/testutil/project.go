package testutil

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/need"
	"ralph/internal/worktree"
	"ralph/sandbox/engines"
)

// Branch is the run branch of a list that Tasks wrote.
const Branch = "ralph/test"

// passed are the variables that a project takes over: how to find programs, engines, registries and certificates.
var passed = []string{
	"PATH", "DOCKER_HOST", "CONTAINERD_ADDRESS", "KUBECONFIG", "XDG_RUNTIME_DIR", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"NODE_EXTRA_CA_CERTS", "GOPROXY", "GOSUMDB", "HTTPS_PROXY", "NO_PROXY",
}

// Project is a scratch git repository, with its own state and settings of ralph's.
type Project struct {
	T testing.TB
	// Dir is where commands run. Base holds the repository, and ralph's state and configuration.
	Dir, Base string
	// Binary is the ralph to run, and Env its whole environment.
	Binary string
	Env    []string

	namedEngine *atomic.Bool
}

var anyEngine = sync.OnceValue(func() error { return openEngine(engines.Auto) })

func openEngine(name string) error {
	engine, err := engines.Open(context.Background(), name, engines.Options{StateDir: shared, CacheDir: shared})
	if err != nil {
		return err
	}
	return engine.Close()
}

var hasRunc = sync.OnceValue(func() bool { return openEngine("runc") == nil })

// namesEngine matches the flags and the keys with which a test chooses where its sandboxes run.
var namesEngine = regexp.MustCompile(`engine|image`)

// environ is Env for a command of ralph's. A test that has never named an engine is not told of the daemons that scripts/with-daemons
// has started, if runc works: a container costs several times less there, and most tests are not about the engine.
func (p *Project) environ(args []string) []string {
	settings, _ := os.ReadFile(filepath.Join(p.Dir, ".ralph", "ralph.yml")) // There may be none.
	if _, isBenchmark := p.T.(*testing.B); isBenchmark || namesEngine.MatchString(fmt.Sprint(args, string(settings))) {
		p.namedEngine.Store(true)
	}
	return slices.DeleteFunc(slices.Clone(p.Env), func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return (name == "DOCKER_HOST" || name == "CONTAINERD_ADDRESS") && value == os.Getenv(name) && !p.namedEngine.Load() && hasRunc()
	})
}

// noReviews is in the user's ralph.yml unless ReviewedAgent is called, since most scripts and scripted models only implement.
const noReviews = "verify: {review: false}\n"

// New makes a repository with no commit, on the branch main.
func New(t testing.TB) *Project {
	t.Helper()
	if err := anyEngine(); err != nil {
		need.Missing(t, err.Error())
	}
	base, err := os.MkdirTemp(shared, "project")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, worktree.Remove(base)) })
	p := &Project{T: t, Dir: filepath.Join(base, "repo"), Base: base, Binary: Binary(t), namedEngine: &atomic.Bool{}}
	for _, name := range passed {
		if value, found := os.LookupEnv(name); found {
			p.Setenv(name, value)
		}
	}
	// rustup keeps its toolchains in the real home.
	p.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
	p.Setenv("HOME", filepath.Join(shared, "home"))
	p.Setenv("XDG_CACHE_HOME", filepath.Join(shared, "cache"))
	p.Setenv("XDG_STATE_HOME", filepath.Join(base, "state"))
	p.Setenv("XDG_CONFIG_HOME", filepath.Join(base, "config"))
	p.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	// No cloud library may ask a metadata address for credentials. Nothing listens on port 1.
	p.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	p.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	require.NoError(t, os.MkdirAll(filepath.Join(shared, "home"), 0o755))
	require.NoError(t, os.MkdirAll(p.Dir, 0o755))
	p.Write("../config/git/config", "[user]\nname = Test User\nemail = user@example.test\n")
	p.UserConfig(noReviews)
	p.Git("init", "-q", "-b", "main")
	return p
}

// Setenv sets a variable for the project's commands.
func (p *Project) Setenv(name, value string) { p.Env = append(p.Env, name+"="+value) }

// Write writes a file below Dir. One that starts with "#!" is executable.
func (p *Project) Write(name, content string) {
	p.T.Helper()
	path := filepath.Join(p.Dir, name)
	mode := os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	require.NoError(p.T, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(p.T, os.WriteFile(path, []byte(content), mode))
}

// Read returns a file below Dir.
func (p *Project) Read(name string) string {
	p.T.Helper()
	content, err := os.ReadFile(filepath.Join(p.Dir, name))
	require.NoError(p.T, err)
	return string(content)
}

// Git runs git, which must succeed, and returns its trimmed output.
func (p *Project) Git(args ...string) string {
	p.T.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	output, err := cmd.CombinedOutput()
	require.NoError(p.T, err, "git %s: %s", args, output)
	return strings.TrimSpace(string(output))
}

// Commit commits everything.
func (p *Project) Commit() {
	p.T.Helper()
	p.Git("add", "-A")
	p.Git("commit", "-q", "--allow-empty", "-m", "Set up")
}

// Tasks writes prd.json. Each task is an id, or "id:needs,needs". Its title is "Task <id>".
func (p *Project) Tasks(specs ...string) {
	p.T.Helper()
	lines := make([]string, len(specs))
	for i, spec := range specs {
		id, needs, _ := strings.Cut(spec, ":")
		dependsOn, err := json.Marshal(append([]string{}, strings.FieldsFunc(needs, func(r rune) bool { return r == ',' })...))
		require.NoError(p.T, err)
		lines[i] = fmt.Sprintf(`  {"id": %q, "title": "Task %s", "dependsOn": %s, "passes": false}`, id, id, dependsOn)
	}
	p.Write("prd.json", "{\"project\": \"test\", \"tasks\": [\n"+strings.Join(lines, ",\n")+"\n]}\n")
}

// Config writes the repository's .ralph/ralph.yml.
func (p *Project) Config(yaml string) { p.Write(".ralph/ralph.yml", yaml) }

// Agent is ReviewedAgent with the reviews turned off, for a script that knows only how to implement.
func (p *Project) Agent(script string) {
	p.T.Helper()
	p.ReviewedAgent(script)
	p.UserConfig(noReviews)
}

// UserConfig adds to the user's own ralph.yml.
func (p *Project) UserConfig(yaml string) {
	p.T.Helper()
	path := filepath.Join(p.Base, "config", "ralph", "ralph.yml")
	before, _ := os.ReadFile(path) // There may be none yet.
	require.NoError(p.T, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(p.T, os.WriteFile(path, append(before, yaml...), 0o644))
}

// ReviewedAgent makes a shell script the agent, and shortens the delay between retries. Both go in the user's own ralph.yml.
func (p *Project) ReviewedAgent(script string) {
	p.T.Helper()
	quoted, err := json.Marshal(script)
	require.NoError(p.T, err)
	path := filepath.Join(p.Base, "config", "ralph", "ralph.yml")
	require.NoError(p.T, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(p.T, os.WriteFile(path, fmt.Appendf(nil, "agent: {backend: command, command: [sh, -c, %s]}\nlimits: {retry_delay: 1ms}\n",
		quoted), 0o644))
}

// Claim is shell code that prints a status block with that status.
func Claim(status string) string {
	return `printf '%s\n' ---RALPH_STATUS--- 'STATUS: ` + status + `' 'RECOMMENDATION: the agent says ` +
		status + `' ---END_RALPH_STATUS---` + "\n"
}

// Show returns a file of the run branch.
func (p *Project) Show(name string) string {
	p.T.Helper()
	return p.Git("show", Branch+":"+name)
}

// Files lists the files of the run branch.
func (p *Project) Files() []string {
	p.T.Helper()
	return strings.Split(p.Git("ls-tree", "-r", "--name-only", Branch), "\n")
}

// Landed lists the tasks of the run branch's commits, oldest first. It is empty if there is no such branch.
func (p *Project) Landed() []string {
	p.T.Helper()
	if p.Git("branch", "--list", Branch) == "" {
		return []string{}
	}
	return strings.Fields(p.Git("log", "--reverse", "--format=%(trailers:key=Ralph-Task,valueonly)", Branch))
}
