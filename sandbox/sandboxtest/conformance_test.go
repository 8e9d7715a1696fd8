package sandboxtest_test

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil/need"
	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/sandboxtest"
)

func conform(t *testing.T, name string, remote bool) {
	sandboxtest.Require(t, name)
	sandboxtest.Run(t, func(ctx context.Context, opts engines.Options) (sandbox.Engine, error) {
		engine, err := engines.Open(ctx, name, opts)
		if err == nil {
			assert.Equal(t, remote, engine.Info().Remote)
		}
		return engine, err
	})
}

func TestDocker(t *testing.T) { conform(t, "docker", false) }

func TestRemoteDocker(t *testing.T) {
	if !sandboxtest.IsVictim() {
		t.Setenv("DOCKER_HOST", sandboxtest.RemoteDocker(t).Host())
	}
	conform(t, "docker", true)
}

func TestContainerd(t *testing.T) { conform(t, "containerd", false) }

func TestRuncAsRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		need.Missing(t, "needs root")
	}
	conform(t, "runc", false)
}

func TestRuncRootless(t *testing.T) {
	sandboxtest.Unprivileged(t, func(t *testing.T) { conform(t, "runc", false) })
}
