package docker_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
	"ralph/sandbox/docker"
	"ralph/sandbox/sandboxtest"
)

func TestContainersGetTheRuntimeThatIsNamed(t *testing.T) {
	daemon := sandboxtest.RemoteDocker(t)
	t.Setenv("DOCKER_HOST", daemon.Host())
	name := sandboxtest.TinyImage(t)
	for _, runtime := range []string{"", sandboxtest.OtherRuntime} {
		engine, err := docker.Options{Shared: []string{t.TempDir()}, Runtime: runtime}.Open(t.Context())
		require.NoError(t, err)
		defer engine.Close()
		image, err := engine.Prepare(t.Context(), sandbox.ImageRequest{Name: name})
		require.NoError(t, err)
		container, err := engine.Start(t.Context(), sandbox.Spec{Owner: "test", Image: image, Command: []string{"sh", "-c", "exit 7"}})
		require.NoError(t, err)
		defer container.Close()
		exit, err := container.Wait(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 7, exit.Code)
		calls, _ := os.ReadFile(daemon.RuntimeLog)
		assert.Equal(t, runtime != "", len(calls) > 0)
	}
	_, err := docker.Options{Runtime: "runsc"}.Open(t.Context())
	assert.ErrorContains(t, err, sandboxtest.OtherRuntime+", runc")
}
