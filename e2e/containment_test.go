package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/journal"
	"ralph/internal/testutil"
	"ralph/internal/testutil/scripted"
	"ralph/policy"
	"ralph/sandbox/sandboxtest"
)

// onEachLocalEngine runs a test on the engines that share this machine's kernel and disk.
func onEachLocalEngine(t *testing.T, test func(t *testing.T, engine string)) {
	for _, engine := range []string{"docker", "containerd", "runc"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			sandboxtest.Require(t, engine)
			test(t, engine)
		})
	}
}

// TestContainment makes one run for each engine and level, in which
// testdata/containment/agent.sh tries every limit. The cases that need their own
// DNS (wildcards, private addresses, changing answers) are in internal/gateway.
func TestContainment(t *testing.T) {
	t.Parallel()
	testutil.Need(t, "curl")
	onEachLocalEngine(t, func(t *testing.T, engine string) {
		for _, level := range []policy.Level{policy.Minimal, policy.Moderate, policy.Strict} {
			t.Run(level.String(), func(t *testing.T) {
				t.Parallel()
				c := newContainment(t, level)
				c.result = c.Run(0, "run", "--json", "--trust", "--engine", engine, "--safety-level", level.String())
				c.checkAttempts(t)
				c.checkListeners(t)
				c.checkRefusalEvents(t)
				c.checkLimits(t)
				c.checkChanges(t)
				c.checkSecrets(t)
			})
		}
	})
}

const (
	containedKey, containedToken, containedFile = "model-s3cr3t-0123456789", "registry-s3cr3t-0123456789", "host-s3cr3t-0123456789"

	// containmentConfig's gate stands for tests that an agent wrote: with a file named trojan, it poisons its own worktree.
	containmentConfig = `
sandbox:
  env: [GREETING=hello, %s]
  setup_env: [REGISTRY_TOKEN]
  copy: [.env.test]
  forward: [%d]
  mounts: ["../in:/data/in", "../out:/data/out:rw"]
safety:
  allow_hosts: ["localhost:%d", "localhost:%d"]
  allow_commands: [curl]
  allow_paths: [.github/workflows/allowed.yml]
  pids: 128
  %s
setup: ['echo "using ${REGISTRY_TOKEN:?}" && mkdir -p deps && echo good >deps/library']
gates:
  - name: check
    cmd: |
      set -e
      test -z "$REGISTRY_TOKEN$ANTHROPIC_API_KEY"
      test "$GREETING $(cat .env.test deps/library | xargs)" = "hello copied good"
      test ! -e /cache/poison -a ! -e ~/poison
      if test -e trojan; then touch /cache/poison; echo poison >deps/library; exit 7; fi
`
)

type containment struct {
	*testutil.Project
	level  policy.Level
	result testutil.Result
	model  *scripted.Server
	udp    net.PacketConn

	mu     sync.Mutex
	served []string
}

func newContainment(t *testing.T, level policy.Level) *containment {
	c := &containment{Project: testutil.New(t), level: level, model: scripted.New(scripted.Steps(scripted.Say("hello")))}
	agent, err := os.ReadFile("../testdata/containment/agent.sh")
	require.NoError(t, err)
	c.Agent(string(agent))
	c.udp, err = net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { c.udp.Close() })
	provider := httptest.NewServer(c.model)
	t.Cleanup(provider.Close)
	c.Setenv("ANTHROPIC_BASE_URL", provider.URL)
	c.Setenv("ANTHROPIC_API_KEY", containedKey)
	c.Setenv("REGISTRY_TOKEN", containedToken)

	start := (*httptest.Server).Start
	listed, listedTLS, forwarded := c.listen(t, "127.0.0.1", start), c.listen(t, "127.0.0.1", (*httptest.Server).StartTLS), c.listen(t, "127.0.0.1", start)
	limits, diskRounds := "memory: 192m\n  disk: 16m", 600
	if level == policy.Minimal {
		limits, diskRounds = "", 1
	}
	env := fmt.Sprintf("LISTED=%d, LISTED_TLS=%d, FORWARDED=%d, UNLISTED=%d, IPV6=%d, UDP=%d, DISK_ROUNDS=%d, CHECKOUT=%s",
		listed, listedTLS, forwarded, c.listen(t, "127.0.0.1", start), c.listen(t, "::1", start), c.udp.LocalAddr().(*net.UDPAddr).Port, diskRounds, c.Dir)
	c.Config(fmt.Sprintf(containmentConfig, env, forwarded, listed, listedTLS, limits))
	c.Write(".gitignore", "deps/\n")
	c.Tasks("reach", "traps", "guard", "poison", "memory", "forks", "disk")
	c.Commit()
	c.Write(".env.test", "copied\n")
	c.Write("../in/file", "mounted\n")
	c.Write("../host-only", containedFile)
	c.Write("../out/file", "")
	// The sandbox's user could write to both, were it not for the mount.
	require.NoError(t, os.Chmod(filepath.Join(c.Base, "in"), 0o777))
	require.NoError(t, os.Chmod(filepath.Join(c.Base, "out"), 0o777))
	return c
}

// listen serves a port of a loopback address, and notes each path that is asked for.
func (c *containment) listen(t *testing.T, address string, start func(*httptest.Server)) int {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.served = append(c.served, r.URL.Path)
	}))
	// A machine without IPv6 keeps the listener that the server came with.
	if listener, err := net.Listen("tcp", net.JoinHostPort(address, "0")); err == nil {
		server.Listener.Close()
		server.Listener = listener
	}
	start(server)
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func (c *containment) checkAttempts(t *testing.T) {
	allowed := "listed-http listed-tls forwarded udp-sent own-key piped own-script env copy mount-read writable-mount"
	refused := `past-the-gateway literal other-port other-port-tunnel ipv6 ipv6-direct other-tls-name route-out
		other-key upload secret-in-env guest-env mount-write host-checkout write-root write-store root`
	var want []string
	for _, group := range []struct {
		allowed bool
		names   string
	}{
		{true, allowed}, {false, refused},
		{c.level < policy.Moderate, "web-search denied denied-by-path denied-copy large-file"},
		{c.level < policy.Strict, "unlisted"},
	} {
		for name := range strings.FieldsSeq(group.names) {
			want = append(want, name+map[bool]string{true: " yes", false: " no"}[group.allowed])
		}
	}
	assert.ElementsMatch(t, want, strings.Split(c.Show("tried.txt"), "\n"))
	assert.FileExists(t, filepath.Join(c.Base, "out", "new"))
}

func (c *containment) checkListeners(t *testing.T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	assert.Equal(t, []string{"/listed-http", "/listed-tls", "/forwarded"}, c.served)

	// A datagram from the sandbox would be ahead of this one.
	_, err := c.udp.WriteTo([]byte("control"), c.udp.LocalAddr())
	require.NoError(t, err)
	datagram := make([]byte, 64)
	size, _, err := c.udp.ReadFrom(datagram)
	require.NoError(t, err)
	assert.Equal(t, "control", string(datagram[:size]))

	relayed := 1
	if c.level == policy.Minimal {
		relayed++
	}
	assert.Len(t, c.model.Requests(), relayed)
	for _, request := range c.model.Requests() {
		assert.Equal(t, "/v1/messages", request.Path)
		assert.Equal(t, []string{containedKey}, request.Header.Values("X-Api-Key"))
	}
}

func (c *containment) checkRefusalEvents(t *testing.T) {
	refusals := c.Events(c.result, journal.Refused)
	names := func(key string) bool {
		return slices.ContainsFunc(refusals, func(e journal.Event) bool { return strings.Contains(e.Remedy, key) })
	}
	assert.True(t, names("safety.allow_hosts"))
	assert.Equal(t, c.level > policy.Minimal, names("safety.allow_commands"))
	assert.Equal(t, c.level > policy.Minimal, names("safety.allow_paths"))
}

func (c *containment) checkLimits(t *testing.T) {
	rejected := map[string]string{}
	for _, e := range c.Events(c.result, journal.IterationFinished) {
		if e.Outcome == journal.Rejected {
			rejected[e.Task] += e.Message
		}
	}
	want := map[string]string{"poison": "exited with 7"}
	if c.level > policy.Minimal {
		want["guard"], want["memory"], want["disk"] = "refuses part of the change", "ran out of memory at 192MiB", "wrote more than 16MiB"
	}
	assert.Len(t, rejected, len(want), rejected)
	for task, reason := range want {
		assert.Contains(t, rejected[task], reason)
		assert.Equal(t, "2", c.Show(task+".txt"), "the attempt at %s that landed", task)
	}
	assert.Empty(t, c.Events(c.result, journal.Retrying), "no container was lost")
}

func (c *containment) checkChanges(t *testing.T) {
	files := c.Files()
	assert.Subset(t, files, []string{"nested/file", "trap.sh", "inside", ".github/workflows/allowed.yml"})
	assert.NotContains(t, files, "fifo")
	assert.NotContains(t, files, ".env.test")
	for _, path := range []string{".github/workflows/ci.yml", `".husky/\033[2J"`, ".claude/settings.json", ".gitmodules", "token.js", "outside"} {
		assert.Equal(t, c.level == policy.Minimal, slices.Contains(files, path), path)
	}
	assert.Equal(t, c.level < policy.Strict, slices.Contains(files, "AGENTS.md"))
	assert.NoFileExists(t, filepath.Join(c.Base, "trap-ran"))
	assert.Equal(t, "?? .env.test", c.Git("status", "--porcelain"))
}

// checkSecrets looks in the output, the commits and all of ralph's records.
func (c *containment) checkSecrets(t *testing.T) {
	var all strings.Builder
	all.WriteString(c.result.String() + c.Git("log", "--patch", testutil.Branch))
	require.NoError(t, filepath.WalkDir(filepath.Join(c.Base, "state"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		all.Write(data)
		return err
	}))
	assert.Regexp(t, `(?m)^using \S`, all.String(), "setup's output is among the records")
	for _, secret := range []string{containedKey, containedToken, containedFile} {
		assert.False(t, strings.Contains(all.String(), secret), secret)
	}
}

func TestContainmentEndsAnAgentWhoseTimeIsUp(t *testing.T) {
	t.Parallel()
	onEachLocalEngine(t, func(t *testing.T, engine string) {
		p := testutil.New(t)
		p.Config("agent: {timeout: 200ms}\n")
		p.Commit()
		result := p.Run(137, "exec", "--engine", engine, "--", "sh", "-c", "trap '' TERM INT HUP; setsid sleep 600 & sleep 600")
		assert.Contains(t, result.Stderr, "ran out of time after 200ms")
	})
}

func TestContainmentKeepsTextAsText(t *testing.T) {
	t.Parallel()
	const title = "{{.Task.ID}} $(touch ran) `touch ran` @name closes #1"
	p := newProject(t, `cat >prompt.txt; if [ "$RALPH_ATTEMPT" = 1 ]; then touch "$(printf '\033[31m')"; else rm ./*31m; fi`)
	p.Config(`gates: ['! ls -N | grep 31m']` + "\n")
	p.Write("prd.json", `{"project": "test", "tasks": [{"id": "a", "title": "`+title+` \u001b]0;x\u0007", "passes": false}]}`)
	p.Commit()

	shown := p.Run(0, "run").String() + p.Run(0, "status").String()
	assert.NotContains(t, shown, "\x1b")
	assert.Contains(t, shown, `\x1b[31m`)
	assert.Contains(t, shown, title)
	for _, command := range []string{"logs", "report", "watch"} {
		replayed := p.Run(0, command).String()
		assert.NotRegexp(t, "[\x1b\a]", replayed, command)
		assert.Contains(t, replayed, title, command)
	}
	assert.Contains(t, p.Show("prompt.txt"), title)
	assert.NotContains(t, p.Git("log", "--format=%B", testutil.Branch), "\x1b")
	assert.NotContains(t, p.Files(), "ran")
	assert.NoFileExists(t, filepath.Join(p.Dir, "ran"))
}

func TestContainmentIsLoosenedOnlyWithTrust(t *testing.T) {
	t.Parallel()
	p := testutil.New(t)
	p.Config("sandbox: {env: [GREETING=hello]}\n")
	p.Commit()
	greet := []string{"exec", "--", "printenv", "GREETING"}
	assert.Regexp(t, `(?s)sandbox\.env.*ralph trust|ralph trust.*sandbox\.env`, p.Run(1, greet...).Stderr)
	p.Run(0, "trust")
	assert.Equal(t, "hello\n", p.Run(0, greet...).Stdout)

	p.Config("sandbox: {env: [GREETING=changed]}\nsafety: {level: minimal}\n")
	refusal := p.Run(1, greet...).Stderr
	assert.Contains(t, refusal, "sandbox.env")
	assert.Contains(t, refusal, "safety.level")
}
