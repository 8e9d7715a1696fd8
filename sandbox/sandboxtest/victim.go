package sandboxtest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
	"ralph/sandbox/engines"
)

// victimVariable names the file of orders for a copy of the test binary that is to be killed.
const victimVariable = "SANDBOXTEST_VICTIM"

type orders struct {
	Options engines.Options
	Spec    sandbox.Spec
}

// followsStarter checks that Ctrl-C at the starter's terminal does not reach a
// container, that the starter's death closes its stdin, and that Sweep ends it.
func followsStarter(t *testing.T, s suite, testName string, opts engines.Options) {
	// The container reports what happened to it in a file or, with no shared disk, in the name of a process.
	spec := s.spec(`met() { touch /out/$1; sh -c 'sleep 600; :' $1-$0; }; trap 'met interrupted' INT; cat; met closed`)
	marker, out := "marker-"+spec.Owner, s.folder(t)
	spec.Command = append(spec.Command, marker)
	if !s.engine.Info().Remote {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: out, Target: "/out", Writable: true})
	}
	met := func(what string) bool {
		_, err := os.Stat(filepath.Join(out, what))
		return err == nil || running(what+"-"+marker)
	}
	encoded, err := json.Marshal(orders{opts, spec})
	require.NoError(t, err)

	file := filepath.Join(t.TempDir(), "orders")
	writeFile(t, file, string(encoded))
	victim := rerun(t, testName)
	victim.Env = append(os.Environ(), victimVariable+"="+file)
	victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err = victim.StdinPipe()
	require.NoError(t, err)
	stdout, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	lines := bufio.NewScanner(stdout)
	require.True(t, lines.Scan())
	require.Equal(t, "started", lines.Text())

	require.NoError(t, syscall.Kill(-victim.Process.Pid, syscall.SIGINT))
	require.True(t, lines.Scan())
	require.Equal(t, "still running", lines.Text())
	assert.False(t, met("closed"))

	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	eventually(t, func() bool { return met("closed") }, "stdin stayed open")
	assert.False(t, met("interrupted"))

	require.Equal(t, s.showsProcesses(), running(marker))
	require.NoError(t, s.engine.Sweep(t.Context(), spec.Owner))
	assert.False(t, running(marker), "Sweep left the dead process's container")
}

// IsVictim reports whether this process is the copy of the test binary that Run kills.
// That copy has the first one's environment, so it must not start a daemon of its own.
func IsVictim() bool { return os.Getenv(victimVariable) != "" }

// beVictim plays the other side of followsStarter, if this process was started for that.
func beVictim(t *testing.T, open Constructor) bool {
	if !IsVictim() {
		return false
	}
	encoded, err := os.ReadFile(os.Getenv(victimVariable))
	require.NoError(t, err)
	var given orders
	require.NoError(t, json.Unmarshal(encoded, &given))
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	engine, err := open(t.Context(), given.Options)
	require.NoError(t, err)
	container, err := engine.Start(t.Context(), given.Spec)
	require.NoError(t, err)
	defer container.Close()

	require.NoError(t, echo(container))
	fmt.Println("started")
	<-interrupts
	require.NoError(t, echo(container))
	fmt.Println("still running")
	_, _ = io.Copy(io.Discard, os.Stdin)
	return true
}

// rerun returns a command that runs one test of this test binary.
func rerun(t *testing.T, testName string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(testName), "/", "$/^") + "$"
	return exec.CommandContext(t.Context(), self, "-test.run="+pattern)
}

// Unprivileged runs a test's body as a user other than root. For root it runs
// that test again in another process, as uid 501 and gid 20.
func Unprivileged(t *testing.T, body func(*testing.T)) {
	if os.Geteuid() != 0 {
		body(t)
		return
	}
	const uid, gid = 501, 20
	// Only root can enter t.TempDir, and the folder of the test binary.
	home, err := os.MkdirTemp("", "unprivileged")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(home)) })
	require.NoError(t, os.Chown(home, uid, gid))
	cmd := rerun(t, t.Name())
	program, err := os.ReadFile(cmd.Path)
	require.NoError(t, err)
	cmd.Path = filepath.Join(home, "test")
	require.NoError(t, os.WriteFile(cmd.Path, program, 0o755))

	cmd.Args = append(cmd.Args, "-test.v")
	cmd.Dir = home
	cmd.Env = []string{"HOME=" + home, "PATH=/usr/local/bin:/usr/bin:/bin", "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: gid}}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	if strings.Contains(string(output), "--- SKIP: "+t.Name()+" ") {
		t.Skipf("%s", output)
	}
	require.Contains(t, string(output), "--- PASS: "+t.Name()+" ")
}
