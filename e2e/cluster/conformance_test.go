//go:build heavy

package cluster

import (
	"context"
	"testing"

	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/kubernetes"
	"ralph/sandbox/sandboxtest"
)

func TestHeavyConformance(t *testing.T) {
	t.Parallel()
	const name = "conformance"
	if !sandboxtest.IsVictim() {
		newSpace(t, name).provideVolumes(4)
	}
	sandboxtest.Run(t, func(_ context.Context, options engines.Options) (sandbox.Engine, error) {
		options.Cluster = &kubernetes.Settings{StorageClass: name, StorageSize: 1 << 30}
		return openEngine(t, kubeconfigOf(name), options)
	})
}
