package docker

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/system"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

// fakeDaemon describes itself as told, and sees none of this machine's files. It returns its address.
func fakeDaemon(t *testing.T, change func(*system.Info)) string {
	info := system.Info{
		OSType: "linux", ServerVersion: "1.2", SecurityOptions: []string{"name=seccomp,profile=builtin"},
		MemoryLimit: true, CPUCfsQuota: true, PidsLimit: true,
	}
	change(&info)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.44")
		switch {
		case strings.HasSuffix(r.URL.Path, "/info"):
			assert.NoError(t, json.NewEncoder(w).Encode(info))
		case strings.HasSuffix(r.URL.Path, "/containers/create"):
			http.Error(w, "bind source path does not exist: /a", http.StatusBadRequest)
		}
	}))
	t.Cleanup(server.Close)
	return "tcp://" + server.Listener.Addr().(*net.TCPAddr).String()
}

func open(t *testing.T, change func(*system.Info)) (sandbox.Engine, error) {
	t.Setenv("DOCKER_HOST", fakeDaemon(t, change))
	t.Setenv("DOCKER_CERT_PATH", "")
	return Options{Shared: []string{t.TempDir()}}.Open(t.Context())
}

func TestRootlessLimitsNeedSystemd(t *testing.T) {
	for driver, want := range map[string]bool{"none": false, "systemd": true} {
		engine, err := open(t, func(info *system.Info) {
			info.SecurityOptions = append(info.SecurityOptions, "name=rootless")
			info.CgroupVersion, info.CgroupDriver = "2", driver
		})
		require.NoError(t, err)
		assert.Equal(t, sandbox.Enforced{Memory: want, CPUs: want, Pids: want}, engine.Info().Enforces)
		assert.Equal(t, sandbox.User{}, engine.Info().User)
	}
}

func TestOpenRefusesADaemonThatCannotConfine(t *testing.T) {
	for _, options := range [][]string{nil, {"name=seccomp,profile=unconfined"}} {
		_, err := open(t, func(info *system.Info) { info.SecurityOptions = options })
		assert.ErrorContains(t, err, "seccomp switched off")
	}
	_, err := open(t, func(info *system.Info) { info.OSType = "windows" })
	assert.ErrorContains(t, err, "switch it to Linux containers")
}

func TestDaemonThatCannotSeeOurFilesIsRemote(t *testing.T) {
	engine, err := open(t, func(info *system.Info) {
		info.Architecture = "aarch64"
		info.Name, _ = os.Hostname()
	})
	require.NoError(t, err)
	assert.True(t, engine.Info().Remote)
	assert.False(t, engine.Info().ServesHost)
	assert.Equal(t, "arm64", engine.Info().Arch)
	_, err = engine.Prepare(t.Context(), sandbox.ImageRequest{Name: sandbox.HostImage})
	require.ErrorContains(t, err, "ralph image build")
}

func TestAddresses(t *testing.T) {
	for _, host := range []string{"unix:///a.sock", "tcp://localhost:2375", "tcp://[::1]:2375"} {
		assert.False(t, isElsewhere(host), host)
	}
	for _, host := range []string{"ssh://me@localhost", "tcp://build.example:2376"} {
		assert.True(t, isElsewhere(host), host)
	}
	_, err := endpoint{host: "/a.sock"}.options()
	assert.ErrorContains(t, err, "not an address")
}

func TestRuntimeMustBeOneThatContainersGet(t *testing.T) {
	t.Setenv("DOCKER_HOST", fakeDaemon(t, func(info *system.Info) {
		info.Runtimes = map[string]system.RuntimeWithStatus{"runc": {}, "runsc": {}}
	}))
	for _, runtime := range []string{"", "runsc", "io.containerd.kata.v2"} {
		_, err := Options{Runtime: runtime}.Open(t.Context())
		require.NoError(t, err)
	}
	_, err := Options{Runtime: "kata"}.Open(t.Context())
	assert.ErrorContains(t, err, "has only runc, runsc")
}

func TestContextChoosesTheDaemon(t *testing.T) {
	host, config := fakeDaemon(t, func(*system.Info) {}), t.TempDir()
	meta := filepath.Join(config, "contexts", "meta", fmt.Sprintf("%x", sha256.Sum256([]byte("mine"))))
	require.NoError(t, os.MkdirAll(meta, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(meta, "meta.json"), fmt.Appendf(nil, `{"Endpoints": {"docker": {"Host": %q}}}`, host), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(config, "config.json"), []byte(`{"currentContext": "mine"}`), 0o600))
	t.Setenv("DOCKER_CONFIG", config)
	for _, name := range []string{"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CERT_PATH"} {
		t.Setenv(name, "")
	}
	daemon, err := Connect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, host, daemon.host)
	require.NoError(t, daemon.Close())

	t.Setenv("DOCKER_CONTEXT", "other")
	_, err = Connect(t.Context())
	assert.ErrorContains(t, err, `Docker context "other"`)
}
