package sandboxtest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

// tries is a shell function that prints whether a command worked.
const tries = `try() { if ("$@") >/dev/null 2>&1; then echo "yes $*"; else echo "no $*"; fi; }; `

// expect runs each line's command, and compares its success with the "yes" or "no" before it.
func (s suite) expect(t *testing.T, spec sandbox.Spec, lines ...string) {
	t.Helper()
	var script, want strings.Builder
	for _, line := range lines {
		_, command, _ := strings.Cut(line, " ")
		fmt.Fprintf(&script, "try %s\n", command)
		fmt.Fprintln(&want, strings.ReplaceAll(line, "$BB", s.busybox))
	}
	spec.Command = []string{"sh", "-c", tries + script.String()}
	assert.Equal(t, want.String(), s.output(t, spec))
}

func confines(t *testing.T, s suite) {
	status := s.output(t, s.spec("cat /proc/1/status; grep ' / ' /proc/1/mounts"))
	for _, set := range []string{"CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"} {
		assert.Contains(t, status, set+":\t0000000000000000\n")
	}
	assert.Contains(t, status, "NoNewPrivs:\t1\n")
	assert.Contains(t, status, "Seccomp:\t2\n")
	assert.Regexp(t, `(?m)^\S+ / \S+ ro[, ]`, status)
	assert.NotZero(t, s.engine.Info().HostUser.UID, "the container's user is the host's root")

	s.expect(t, s.spec(""),
		"yes touch /tmp/file",
		"no touch /file",
		"no touch /etc/passwd",
		"no touch /bin/file",
		"no $BB mount -t tmpfs none /tmp",
		"no $BB hostname other",
	)
}

func hasOnlyLoopback(t *testing.T, s suite) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()

	// The same port is first the host's, and then the container's own.
	script := fmt.Sprintf(`
		for flags in /sys/class/net/*/flags; do [ $(($(cat $flags) & 1)) = 0 ] || echo $flags; done
		$BB nc -w 1 127.0.0.1 %[1]d </dev/null || echo refused
		$BB nc -l -p %[1]d -e $BB echo answered &
		until $BB nc localhost %[1]d </dev/null; do :; done`, listener.Addr().(*net.TCPAddr).Port)
	want := "/sys/class/net/lo/flags\nrefused\nanswered\n"
	// What closes that interface is the cluster's, and the engine's own tests check its probe.
	if _, isolator := s.engine.(sandbox.Isolator); isolator {
		want = "/sys/class/net/eth0/flags\n" + want
	}
	assert.Equal(t, want, s.output(t, s.spec(script)))

	require.NoError(t, listener.SetDeadline(time.Now().Add(time.Millisecond)))
	_, err = listener.Accept()
	assert.ErrorIs(t, err, os.ErrDeadlineExceeded, "the container reached the host")
}

func runsAsGiven(t *testing.T, s suite) {
	require.NoError(t, os.Setenv("ON_THE_HOST", "leaked")) // t.Setenv would keep the suite from being parallel.
	spec := s.spec(`echo $$ $PWD $# $(id -u):$(id -g) $(id -un) $(id -gn) $(grep -m1 . /etc/passwd | cut -d: -f6)
		echo "$GREETING|$ON_THE_HOST|$PATH"`)
	spec.Env = []string{"GREETING=first", "GREETING=a b=c", "PATH=/bin:/usr/bin:/extra"}
	user, output := s.engine.Info().User, s.output(t, spec)
	if user.UID == sandbox.OwnUID {
		_, err := fmt.Sscanf(output, "1 / 0 %d:", &user.UID)
		require.NoError(t, err, output)
		assert.NotZero(t, user.UID)
	}
	want := fmt.Sprintf("1 / 0 %d:%d sandbox sandbox %s\na b=c||/bin:/usr/bin:/extra\n", user.UID, user.GID, sandbox.Home)
	assert.Equal(t, want, output)
}

func mounts(t *testing.T, s suite) {
	if s.engine.Info().Remote {
		refusesMounts(t, s)
		return
	}
	writable, readOnly := s.folder(t), s.folder(t)
	awkward := filepath.Join(readOnly, "a b,c")
	writeFile(t, filepath.Join(awkward, "file"), "content")
	writeFile(t, filepath.Join(readOnly, "c:d"), "content")
	spec := s.spec("")
	spec.Mounts = append(spec.Mounts,
		sandbox.Mount{Source: awkward, Target: "/new/work/inner"},
		sandbox.Mount{Source: writable, Target: "/new/work", Writable: true},
		sandbox.Mount{Source: readOnly, Target: "/tmp/deep/read"},
		sandbox.Mount{Source: filepath.Join(readOnly, "c:d"), Target: "/new/file"},
	)
	// Twice, since the first container may leave mount points in the image.
	for range 2 {
		s.expect(t, spec,
			"yes touch /new/work/made",
			"yes grep content /new/work/inner/file /new/file",
			"yes ls /tmp/deep/read",
			"no touch /tmp/deep/read/made",
		)
	}
	made, err := os.Stat(filepath.Join(writable, "made"))
	require.NoError(t, err)
	assert.EqualValues(t, s.engine.Info().HostUser.UID, made.Sys().(*syscall.Stat_t).Uid)
}

func hasTmpfs(t *testing.T, s suite) {
	spec := s.spec("")
	spec.Tmpfs = append(spec.Tmpfs, sandbox.Tmpfs{Target: sandbox.Home, Size: 4 << 20})
	for range 2 {
		s.expect(t, spec,
			"no ls /home/sandbox/true",
			"yes cp $BB /home/sandbox/true",
			"yes /home/sandbox/true",
			"no dd if=/dev/zero of=/home/sandbox/big bs=1M count=5",
			"yes dd if=/dev/zero of=/tmp/big bs=1M count=5",
		)
	}
}

func preparesOnce(t *testing.T, s suite) {
	again, err := s.engine.Prepare(t.Context(), sandbox.ImageRequest{
		Name:     s.image.Name,
		Progress: func(message string) { t.Errorf("a slow step was repeated: %s", message) },
	})
	require.NoError(t, err)
	assert.Equal(t, s.image, again)
	assert.NotEmpty(t, again.Digest)

	_, err = s.engine.Prepare(t.Context(), sandbox.ImageRequest{Name: "Not A Name"})
	assert.ErrorContains(t, err, "not an image name")
}

func showsOnlyPrograms(t *testing.T, s suite) {
	home := t.TempDir()
	require.NoError(t, os.Chmod(home, 0o700))
	for _, file := range []string{
		".cargo/bin/cargo", ".cargo/credentials.toml", ".local/share/tool/1.0", ".local/share/tool/token",
		".local/bin/.env", "node/bin/node", "node/etc/npmrc", "node/lib/shared", "node/lib/checkout/bin/planted",
	} {
		writeFile(t, filepath.Join(home, file), "#!/bin/sh\n# content\n")
	}
	require.NoError(t, os.Symlink("../share/tool/1.0", filepath.Join(home, ".local/bin/tool")))
	checkout := filepath.Join(home, "node/lib/checkout")
	t.Setenv("HOME", home)
	t.Setenv("PATH", strings.ReplaceAll("~/.cargo/bin:~/.local/bin:~/node/bin:~/node/lib/checkout/bin:~:/", "~", home))

	var err error
	s.image, err = s.engine.Prepare(t.Context(), sandbox.ImageRequest{Name: sandbox.HostImage, Hidden: []string{checkout}})
	require.NoError(t, err)
	s.expect(t, s.spec(""),
		"yes cargo", "yes tool", "yes node", "no planted",
		"yes grep content "+home+"/node/lib/shared",
		"no touch "+home+"/.cargo/bin/cargo",
		"no ls "+checkout+"/bin",
		"no ls "+home+"/.cargo/credentials.toml",
		"no ls "+home+"/.local/share/tool/token",
		"no ls "+home+"/node/etc/npmrc",
		"no grep content "+home+"/.local/bin/.env",
		"no ls /etc/shadow",
	)
}
