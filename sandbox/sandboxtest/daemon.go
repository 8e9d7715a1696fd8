package sandboxtest

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/need"
)

// OtherRuntime is a second runtime of the daemon that RemoteDocker starts. It is runc behind a script.
const OtherRuntime = "other"

// Daemon is a Docker daemon that a test has to itself.
type Daemon struct {
	// Address is its port on loopback, and Socket its Unix socket.
	Address, Socket string
	// RuntimeLog has a line for each call of OtherRuntime.
	RuntimeLog string
}

// Host is the daemon's DOCKER_HOST.
func (d Daemon) Host() string { return "tcp://" + d.Address }

// RemoteDocker starts a real daemon that cannot see the tests' files: in its mount
// namespace the temporary folder is another one. It runs until the test ends.
func RemoteDocker(t testing.TB) Daemon {
	t.Helper()
	if os.Geteuid() != 0 {
		need.Missing(t, "only root can start a Docker daemon")
	}
	need.Program(t, "dockerd")
	// A socket's path may have only about 100 bytes.
	dir, err := os.MkdirTemp("/run", "ralph-remote")
	require.NoError(t, err)
	data, err := os.MkdirTemp("", "remote-docker")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)); assert.NoError(t, os.RemoveAll(data)) })
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	port, err := listener.File()
	require.NoError(t, err)
	defer port.Close()
	daemon := Daemon{listener.Addr().String(), filepath.Join(dir, "docker.sock"), filepath.Join(dir, "runtime.log")}

	settings := map[string]json.RawMessage{"runtimes": json.RawMessage(`{"` + OtherRuntime + `": {"path": "` + dir + `/runtime"}}`)}
	if version, _ := exec.Command("dockerd", "--version").Output(); regexp.MustCompile(`version (1\d|20)\.`).Match(version) {
		settings["deprecated-key-path"] = json.RawMessage(`"` + dir + `/key.json"`)
	}
	encoded, err := json.Marshal(settings)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "daemon.json"), encoded, 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "runtime"),
		[]byte("#!/bin/sh\necho \"$@\" >>"+daemon.RuntimeLog+"\nexec runc \"$@\"\n"), 0o755))

	// The daemon has no network of its own, and is handed its port as systemd would.
	const script = `mount --bind "$2" "$3" && LISTEN_PID=$$ LISTEN_FDS=1 exec dockerd >"$1/log" 2>&1 \
		--config-file "$1/daemon.json" --host fd:// --host "unix://$1/docker.sock" --tls=false \
		--data-root "$3/docker" --exec-root "$1/exec" --pidfile "$1/pid" \
		--bridge=none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false --shutdown-timeout 1`
	cmd := exec.Command("unshare", "--mount", "--net", "sh", "-c", script, "sh", dir, data, os.TempDir())
	cmd.ExtraFiles = []*os.File{port}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait() // How it ends is of no interest.
	})
	// The request waits in the port's queue, and fails if the daemon ends.
	_, _ = port.Close(), listener.Close()
	ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+daemon.Address+"/_ping", nil)
	require.NoError(t, err)
	reply, err := http.DefaultClient.Do(request)
	log, _ := os.ReadFile(filepath.Join(dir, "log"))
	require.NoError(t, err, "dockerd did not start:\n%s", log)
	require.NoError(t, reply.Body.Close())
	return daemon
}
