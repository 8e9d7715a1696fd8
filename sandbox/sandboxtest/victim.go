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

// victimVariable holds the orders of a copy of the test binary that is to be killed.
const victimVariable = "SANDBOXTEST_VICTIM"

type orders struct {
	Options engines.Options
	Spec    sandbox.Spec
}

// followsStarter checks that Ctrl-C at the starter's terminal does not reach a
// container, that the starter's death closes its stdin, and that Sweep ends it.
func followsStarter(t *testing.T, s suite, testName string, opts engines.Options) {
	out := s.folder(t)
	spec := s.spec(`trap 'touch /out/interrupted' INT; cat; touch /out/closed; sleep 600; :`)
	marker := "marker-" + spec.Owner
	spec.Command = append(spec.Command, marker)
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: out, Target: "/out", Writable: true})
	encoded, err := json.Marshal(orders{opts, spec})
	require.NoError(t, err)

	victim := rerun(t, testName)
	victim.Env = append(os.Environ(), victimVariable+"="+string(encoded))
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
	assert.NoFileExists(t, filepath.Join(out, "closed"))

	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(out, "closed"))
		return err == nil
	}, "stdin stayed open")
	assert.NoFileExists(t, filepath.Join(out, "interrupted"))

	require.Equal(t, s.engine.Info().ServesHost, running(marker))
	require.NoError(t, s.engine.Sweep(t.Context(), spec.Owner))
	assert.False(t, running(marker), "Sweep left the dead process's container")
}

// beVictim plays the other side of followsStarter, if this process was started for that.
func beVictim(t *testing.T, open Constructor) bool {
	encoded := os.Getenv(victimVariable)
	if encoded == "" {
		return false
	}
	var given orders
	require.NoError(t, json.Unmarshal([]byte(encoded), &given))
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
