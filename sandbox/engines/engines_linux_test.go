package engines_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
