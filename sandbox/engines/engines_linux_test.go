package engines_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/sandboxtest"
)

func folders(t *testing.T) engines.Options {
	return engines.Options{StateDir: t.TempDir(), CacheDir: t.TempDir()}
}

func assertAutoIs(t *testing.T, want string) {
	sandboxtest.Require(t, want)
	engine, err := engines.Open(t.Context(), engines.Auto, folders(t))
	require.NoError(t, err)
	defer engine.Close()
	assert.Equal(t, want, engine.Info().Name)
}

func TestAutoPrefersDocker(t *testing.T) { assertAutoIs(t, "docker") }

func TestAutoFallsBackOnRunc(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	assertAutoIs(t, "runc")
}

func TestNoEngineStandsInForAMissingRuntime(t *testing.T) {
	sandboxtest.Require(t, "docker")
	opts := folders(t)
	opts.Runtime = "absent"
	for _, name := range []string{engines.Auto, "docker", "runc", "containerd"} {
		_, err := engines.Open(t.Context(), name, opts)
		assert.ErrorContains(t, err, `sandbox.runtime is "absent"`, name)
	}
}

func TestContainerdStartsTheShimThatIsNamed(t *testing.T) {
	sandboxtest.Require(t, "containerd")
	start := func(runtime string) error {
		opts := folders(t)
		opts.Runtime = runtime
		engine, err := engines.Open(t.Context(), "containerd", opts)
		require.NoError(t, err)
		defer engine.Close()
		image, err := engine.Prepare(t.Context(), sandbox.ImageRequest{Name: sandboxtest.TinyImage(t)})
		require.NoError(t, err)
		container, err := engine.Start(t.Context(), sandbox.Spec{Owner: "shim", Image: image, Command: []string{"true"}})
		if err != nil {
			return err
		}
		return container.Close()
	}
	require.NoError(t, start("runc"))
	unfit, _ := errors.AsType[sandbox.UnfitError](start("io.containerd.absent.v1"))
	assert.Contains(t, unfit, "containerd-shim-absent-v1")
}

func TestErrorsNameCauseAndRemedy(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "none")
	t.Setenv("DOCKER_HOST", "unix://"+socket)
	t.Setenv("CONTAINERD_ADDRESS", socket)
	broken := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(broken, "runc"), []byte("#!/bin/sh\nexit 1\n"), 0o755))
	t.Setenv("PATH", broken)
	for name, wants := range map[string][]string{
		"docker":     {socket, "nothing answers", "start Docker"},
		"containerd": {socket, "CONTAINERD_ADDRESS"},
		"auto":       {"no container engine works", "start Docker", "runc does not work"},
		"lxc":        {`unknown engine "lxc"`, "auto, docker, runc, containerd"},
	} {
		_, err := engines.Open(t.Context(), name, folders(t))
		for _, want := range wants {
			assert.ErrorContains(t, err, want)
		}
	}
	_, err := engines.Open(t.Context(), "runc", engines.Options{})
	assert.ErrorContains(t, err, "absolute")
}
