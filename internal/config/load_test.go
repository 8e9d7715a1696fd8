package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/project"
	"ralph/policy"
	"ralph/sandbox"
)

// user has a home, an environment and a checkout.
type user struct {
	t   testing.TB
	env map[string]string
	Request
}

func newUser(t testing.TB) *user {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	u := &user{t: t, env: map[string]string{"HOME": t.TempDir()}}
	u.Request = Request{Root: root, Getenv: func(name string) string { return u.env[name] }}
	return u
}

func (u *user) write(path, text string) *user {
	require.NoError(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(u.t, os.WriteFile(path, []byte(text), 0o600))
	return u
}

func (u *user) own(text string) *user { return u.write(u.env["HOME"]+"/.config/ralph/ralph.yml", text) }

func (u *user) repo(text string) *user { return u.write(Path(u.Root), text) }

func (u *user) load() *Config {
	config, err := Load(u.Request)
	require.NoError(u.t, err)
	return config
}

func (u *user) loadError() error {
	_, err := Load(u.Request)
	return err
}

func everyKey(t testing.TB) string {
	text, err := os.ReadFile("testdata/every-key.yml")
	require.NoError(t, err)
	return string(text)
}

func TestDefaults(t *testing.T) {
	want := Defaults(policy.Moderate)
	assert.Equal(t, &want, newUser(t).load())
	for _, text := range []string{"", "# nothing\n", "---\n", "agent:\ngates:\n"} {
		assert.Equal(t, &want, newUser(t).repo(text).load(), "%q", text)
	}
}

func TestTheUsersAgentSettingsFollowTheirBackend(t *testing.T) {
	for text, want := range map[string][2]string{
		"agent: {backend: claude}":            {"claude", "sonnet"},
		"agent: {backend: codex}":             {"codex", ""},
		"agent: {backend: codex, model: own}": {"codex", "own"},
		"agent: {command: [./agent]}":         {"command", ""},
	} {
		agent := newUser(t).own("agent: {backend: claude, model: sonnet}").repo(text).load().Agent
		assert.Equal(t, want, [2]string{agent.Backend, agent.Model}, text)
	}
}

func TestKubernetesNamesAreChecked(t *testing.T) {
	for _, name := range []string{"Agents", "a/b", "..", "a b", "-a"} {
		assert.ErrorContains(t, newUser(t).own("sandbox: {kubernetes: {namespace: '"+name+"'}}").loadError(), "is not a name in Kubernetes", name)
	}
}

func TestEveryKey(t *testing.T) {
	u := newUser(t).repo(everyKey(t))
	u.Trust = true
	assert.Equal(t, &Config{
		Agent: Agent{
			Backend: "command", Model: "small", Command: []string{"./agent", "--turns", "3"}, Timeout: 90 * time.Minute, IdleTimeout: time.Minute,
			Escalate: Role{Model: "large"},
			Fallback: Role{Backend: "claude"},
			Prices:   map[string]Price{"small": {1, 5, 0.1, 1.25}, "v1.5": {2, 8, 2, 2}},
		},
		Sandbox: Sandbox{
			Engine: "runc", Image: "debian:12",
			Mounts: []sandbox.Mount{
				{Source: "/data", Target: "/data"},
				{Source: u.env["HOME"] + "/models", Target: "/models", Writable: true},
				{Source: u.Root + "/fixtures", Target: "/fixtures"},
			},
			Env: Env{"TZ", "MODE=test"}, SetupEnv: Env{"NPM_TOKEN"}, Copy: []string{".env.test"}, Forward: []int{5432},
			Runtime: "crun", Kubernetes: Kubernetes{
				Context: "staging", Namespace: "agents", NodeSelector: map[string]string{"example.test/pool": "agents"}, Tolerations: []string{"agents"},
				PullSecrets: []string{"registry"}, StorageClass: "fast", StorageSize: 20 << 30, RequestPercent: 50,
			},
		},
		Safety: Safety{
			Level: policy.Strict, AllowHosts: []string{"*.example.test"}, AllowCommands: []string{"curl"}, AllowPaths: []string{".github/**"},
			Memory: 8 << 30, CPUs: 1.5, Pids: 512, Disk: 512 << 20,
		},
		Setup: []string{"npm ci"},
		Gates: []project.Gate{
			project.NewGate("npm test", "npm test"),
			{Name: "lint", Cmd: "npm run lint", Timeout: 2 * time.Minute, When: "package.json"},
		},
		Roles:    Roles{Review: Role{Backend: "claude", Model: "opus"}},
		Verify:   Verify{Tests: new(true), Review: new(false)},
		Services: []project.Service{{Name: "web", Start: "npm start", Port: 3000, Health: "/", Timeout: time.Minute}, {Name: "db", Start: "./db", Timeout: time.Second}},
		Skills:   []Skill{{Match: "*.tsx", File: "docs/ui.md"}},
		UI:       UI{AgentBrowser{Enabled: true}},
		Limits: Limits{
			MaxIterations: 10, AttemptsPerTask: 2, CallsPerHour: 20, BudgetUSD: 2.5, MaxDuration: 8 * time.Hour,
			RetryDelay: 10 * time.Millisecond, NoProgressThreshold: 4, SameErrorThreshold: 6,
		},
		Git: Git{BaseBranch: "develop", Remote: "upstream"},
		PR:  PR{Forge: "gitea", Draft: true, TitleTemplate: "{branch}: {priority_item}"},
		Autopilot: Autopilot{
			ReportsDir: "./daily", ReportPatterns: []string{"*.md"}, BranchPrefix: "auto/",
			Analysis: Analysis{Provider: "openai", Model: "small"}, PRD: PRD{Mode: "interactive", OutputDir: "docs"},
			Tasks: Tasks{Output: "plan.json", MinCount: 2, MaxCount: 3}, Memory: Memory{Progress: "auto.log", Archive: "old"},
		},
		Hooks:  Hooks{SessionInit: "./hooks/start", Iteration: "./hooks/step", Stop: "./hooks/stop"},
		Notify: Notify{Webhook: "https://hooks.example.test/topic"},
	}, u.load())

	p, err := u.load().Policy()
	require.NoError(t, err)
	assert.Equal(t, sandbox.Limits{Memory: 8 << 30, CPUs: 1.5, Pids: 512, FileSize: 512 << 20}, p.Limits)
	assert.Equal(t, policy.HostPublicOnly, p.Hosts().Check("a.example.test", 443))
}

func TestPrecedence(t *testing.T) {
	u := newUser(t).
		own("agent: {model: big, prices: {big: {input: 1, output: 1}}}\nlimits: {max_iterations: 9, same_error_threshold: 9}\nsetup: [a]").
		repo("agent: {prices: {small: {input: 1, output: 1}}}\nlimits: {max_iterations: 5, same_error_threshold: 8}\nsetup: [b]")
	u.env["CB_SAME_ERROR_THRESHOLD"], u.Trust = "7", true
	config := u.load()
	assert.Equal(t, "big", config.Agent.Model)
	assert.Len(t, config.Agent.Prices, 2)
	assert.Equal(t, 5, config.Limits.MaxIterations)
	assert.Equal(t, 7, config.Limits.SameErrorThreshold)
	assert.Equal(t, []string{"b"}, config.Setup)

	u.env["CB_NO_PROGRESS_THRESHOLD"] = "0"
	assert.ErrorContains(t, u.loadError(), "CB_NO_PROGRESS_THRESHOLD")
}

func TestShortForms(t *testing.T) {
	empty := newUser(t).repo("setup: []\ngates: []").load()
	assert.Equal(t, []string{}, empty.Setup)
	assert.Equal(t, []project.Gate{}, empty.Gates)

	lone := newUser(t).repo("\ufeffagent: {command: ./agent -v}\r\nsetup: &build make\r\ngates: [*build, {cmd: true}]\r\n").load()
	assert.Equal(t, "command", lone.Agent.Backend)
	assert.Equal(t, []string{"sh", "-c", "./agent -v"}, lone.Agent.Command)
	assert.Equal(t, []string{"make"}, lone.Setup)
	assert.Equal(t, []project.Gate{project.NewGate("make", "make"), project.NewGate("true", "true")}, lone.Gates)
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"\nsafeti: {}":                          `:2: unknown key "safeti"; the nearest known key is safety`,
		"safety:\n  allow_host: [a]":            `:2: unknown key "safety.allow_host"; the nearest known key is safety.allow_hosts`,
		"safety:\nlevel: strict":                `:2: unknown key "level"; the nearest known key is safety.level`,
		"safety.level: strict":                  "written as `level:` indented under `safety:`",
		"agent:\n  gates: []":                   "the nearest known key is gates, which is not indented",
		"gates:\n- cmd: a\n  timout: 1m":        `:3: unknown key "gates.timout"; the nearest known key is gates.timeout`,
		"setup: [a]\nsetup: [b]":                `:2: "setup" is already set on line 1`,
		"setup: [a]\n---\nsetup: [b]":           ":2: a second document",
		"agent:\n\tmodel: a":                    ":2: not valid YAML",
		"agent:\n  model:\u00a0a\n  backend: b": "line 2 has a no-break space",
		"```yaml\nsetup: a\n```":                "remove the Markdown fence",
		"- a":                                   ":1: wants lines of the form",
		"safety:\n  level:strict":               ":2: safety: wants lines of the form",
		"setup:\n- echo a: b":                   ":2: setup: wants a single value",
		"setup:\n- a\n-":                        "setup: has an empty entry",
		"gates: false":                          "write [] for no gates",
		"gates: [{name: a}]":                    "a gate has no command",
		"gates: [a, a]":                         `two gates are called "a"`,
		"gates: [{cmd: a, fatal: maybe}]":       "neither true nor false",
		"gates: [{cmd: a, when: ../x}]":         "inside the repository",
		"agent: {timeout: 60}":                  `agent.timeout: "60" is not a length of time`,
		"agent: {timeout: 0s}":                  "above zero",
		"agent: {prices: {m: {input: 1}}}":      "needs both input and output",
		"safety: {level: high}":                 "minimal, moderate or strict",
		"safety: {memory: 4096}":                "like 512m or 4g",
		"safety: {cpus: nan}":                   "not a number above zero",
		"safety: {allow_hosts: ['http://a']}":   "write host, *.domain or host:port",
		"safety: {allow_commands: [git push]}":  "without arguments",
		"limits: {max_iterations: 0}":           "not a whole number from 1",
		"limits: {budget_usd: -1}":              "not an amount",
		"sandbox: {forward: [70000]}":           "from 1 to 65535",
		"sandbox: {copy: [../secret]}":          "not a file or folder of the checkout",
		"sandbox: {copy: [.git/config]}":        "not a file or folder of the checkout",
		"sandbox: {mounts: ['/a:b']}":           "absolute target",
		"sandbox: {mounts: [$HOME/a]}":          "no host path",
		"sandbox: {env: [GH_TOKEN]}":            "GH_TOKEN is a model or forge credential",
		"sandbox: {setup_env: [A B]}":           "neither NAME nor NAME=value",
	} {
		u := newUser(t).repo(text)
		err := u.loadError()
		assert.ErrorContains(t, err, Path(u.Root)+":", "%q", text)
		assert.ErrorContains(t, err, want, "%q", text)
	}
}

func TestHostileFiles(t *testing.T) {
	for want, text := range map[string]string{
		"larger than the limit":  strings.Repeat("#", maxFileSize+1),
		"aliases expand too far": "setup: [&a " + strings.Repeat("x", 10_000) + strings.Repeat(", *a", 10_000) + "]",
		"wants a single value":   "setup: &a [*a]",
		"not valid YAML":         "setup: " + strings.Repeat("[", 100_000),
	} {
		assert.ErrorContains(t, newUser(t).repo(text).loadError(), want)
	}
}

func TestMisnamedFileIsNotIgnored(t *testing.T) {
	u := newUser(t)
	u.write(u.Root+"/.ralph/ralph.yaml", "safety: {level: strict}")
	assert.ErrorContains(t, u.loadError(), "ralph.yaml is not read")
	assert.ErrorContains(t, u.repo("").loadError(), "ralph.yaml is not read")
}

func TestResolveEnv(t *testing.T) {
	u := newUser(t)
	key := strings.Repeat("k", 20)
	u.env["TZ"], u.env["ANTHROPIC_API_KEY"], u.env["ALIAS"] = "UTC", key, "Bearer "+key

	resolved, err := Env{"TZ", "UNSET", "EMPTY=", "A=b=c"}.Resolve(u.Getenv)
	require.NoError(t, err)
	assert.Equal(t, []string{"TZ=UTC", "EMPTY=", "A=b=c"}, resolved)

	for _, entry := range []string{"ANTHROPIC_API_KEY", "ALIAS", "PASTED=" + key} {
		_, err := Env{entry}.Resolve(u.Getenv)
		require.ErrorContains(t, err, "never enter a sandbox")
		assert.NotContains(t, err.Error(), key)
	}
}

func TestDirs(t *testing.T) {
	u := newUser(t)
	u.env["XDG_STATE_HOME"], u.env["XDG_CACHE_HOME"] = "/state", "relative"
	state, err := StateDir(u.Getenv)
	require.NoError(t, err)
	assert.Equal(t, "/state/ralph", state)
	cache, err := CacheDir(u.Getenv)
	require.NoError(t, err)
	assert.Equal(t, u.env["HOME"]+"/.cache/ralph", cache)

	delete(u.env, "HOME")
	_, err = CacheDir(u.Getenv)
	assert.ErrorContains(t, err, "set HOME or XDG_CACHE_HOME")
}

func FuzzDecode(f *testing.F) {
	f.Add(everyKey(f))
	f.Add("setup: &a [*a]\n? [x]\n: y")
	f.Fuzz(func(t *testing.T, text string) {
		config := Defaults(policy.Moderate)
		request := Request{Root: "/checkout", Getenv: func(string) string { return "/home" }}
		if err := newDecoder(fileName, request).document(text, &config); err != nil {
			require.ErrorContains(t, err, fileName+":")
			return
		}
		_, err := config.Policy()
		require.NoError(t, err, "what loads must make a policy")
	})
}
