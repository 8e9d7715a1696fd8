package sandboxtest_test

import (
	"context"
	"os"
	"testing"

	"ralph/internal/need"
	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/sandboxtest"
)

func conform(t *testing.T, name string) {
	sandboxtest.Require(t, name)
	sandboxtest.Run(t, func(ctx context.Context, opts engines.Options) (sandbox.Engine, error) {
		return engines.Open(ctx, name, opts)
	})
}

func TestDocker(t *testing.T) { conform(t, "docker") }

func TestContainerd(t *testing.T) { conform(t, "containerd") }

func TestRuncAsRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		need.Missing(t, "needs root")
	}
	conform(t, "runc")
}

func TestRuncRootless(t *testing.T) {
	sandboxtest.Unprivileged(t, func(t *testing.T) { conform(t, "runc") })
}
