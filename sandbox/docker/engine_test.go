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

	"ralph/images"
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
	return Open(t.Context(), images.Store{Dir: t.TempDir()})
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
		assert.Equal(t, os.Geteuid(), engine.Info().HostUser.UID)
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

func TestDaemonInAVirtualMachine(t *testing.T) {
	engine, err := open(t, func(info *system.Info) { info.OperatingSystem = "Docker Desktop" })
	require.NoError(t, err)
	assert.False(t, engine.Info().ServesHost)
	_, err = engine.Prepare(t.Context(), sandbox.ImageRequest{Name: sandbox.HostImage})
	require.ErrorContains(t, err, "ralph image build")
	_, err = engine.Start(t.Context(), sandbox.Spec{Owner: "a", Image: sandbox.Image{Ref: "a"}, Command: []string{"a"}})
	assert.ErrorContains(t, err, "cannot see this machine's files")
}

func TestOnlyLocalDaemonsAreUsed(t *testing.T) {
	for _, host := range []string{"unix:///a.sock", "tcp://localhost:2375", "tcp://[::1]:2375"} {
		assert.NoError(t, checkLocal(host))
	}
	for _, host := range []string{"ssh://me@build.example", "tcp://build.example:2376"} {
		assert.ErrorContains(t, checkLocal(host), "remote daemon")
	}
	assert.ErrorContains(t, checkLocal("/a.sock"), "not an address")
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
