//go:build heavy

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil"
	"ralph/sandbox/sandboxtest"
)

// serveSSH runs a real sshd for each connection to a port on loopback, with new keys and none of
// this machine's settings. It returns the port, and a folder with an ssh that knows those keys.
func serveSSH(t *testing.T, daemon sandboxtest.Daemon) (address, bin string) {
	paths := map[string]string{}
	for _, program := range []string{"sshd", "ssh", "ssh-keygen", "docker"} {
		testutil.Need(t, program)
		paths[program], _ = exec.LookPath(program)
	}
	dir := t.TempDir()
	succeedIn(t, dir, `ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f user; echo "test $(cat host.pub)" >known; mkdir -p bin /run/sshd`)
	write := func(name, format string, args ...any) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, format, args...), 0o700))
	}
	write("sshd_config", "HostKey %[1]s/host\nAuthorizedKeysFile %[1]s/user.pub\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\n"+
		"SetEnv HOME=%[1]s PATH=%s DOCKER_HOST=unix://%s\n", dir, filepath.Dir(paths["docker"]), daemon.Socket)
	write("ssh_config", "IdentityFile %[1]s/user\nIdentitiesOnly yes\nIdentityAgent none\nHostKeyAlias test\nUserKnownHostsFile %[1]s/known\n", dir)
	write("bin/ssh", "#!/bin/sh\nexec %s -F %s/ssh_config \"$@\"\n", paths["ssh"], dir)

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			socket, _ := conn.File()
			sshd := exec.CommandContext(t.Context(), paths["sshd"], "-i", "-f", dir+"/sshd_config", "-E", dir+"/log")
			sshd.Stdin, sshd.Stdout = socket, socket
			if sshd.Start() == nil {
				go sshd.Wait() //nolint:errcheck // its client reports what fails
			}
			_, _ = socket.Close(), conn.Close()
		}
	}()
	return listener.Addr().String(), dir + "/bin"
}

func TestHeavyRemoteDockerOverSSH(t *testing.T) {
	t.Parallel()
	address, bin := serveSSH(t, sandboxtest.RemoteDocker(t))
	p := newProject(t, writesOwnFile, "a")
	p.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	image := "--image=" + sandboxtest.GitImage(t)

	p.Setenv("DOCKER_HOST", "ssh://no-such-user@"+address)
	refused := p.Run(1, "run", "--engine=docker", image).Stderr
	assert.Contains(t, refused, "ssh must log in without asking")
	assert.Contains(t, refused, "Permission denied")

	p.Setenv("DOCKER_HOST", "ssh://root@"+address)
	assert.Contains(t, p.Run(0, "run", image).Stdout, "(remote)")
	assert.Equal(t, "a", p.Show("a.txt"))
}
