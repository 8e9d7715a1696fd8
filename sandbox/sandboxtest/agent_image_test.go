//go:build agentimage

package sandboxtest_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
	"ralph/sandbox/engines"
	"ralph/sandbox/sandboxtest"
)

const useEveryToolchain = `set -e; cd /tmp
	claude --version; git --version; go version; node --version; pnpm --version; python --version; uv --version; rustc --version
	printf 'package main\n// int n() { return 42; }\nimport "C"\nfunc main() { print("go ", C.n(), "\\n") }' >main.go
	go run main.go 2>&1
	cargo new --quiet hello; cargo run --quiet --offline --manifest-path hello/Cargo.toml`

// TestAgentImage builds Dockerfile.agent on the image BASE_IMAGE, or on its default.
// It takes minutes and needs package registries: scripts/check-agent-image runs it.
func TestAgentImage(t *testing.T) {
	sandboxtest.Require(t, "docker")
	project := t.TempDir()
	for name, content := range map[string]string{
		"go.mod": "module example\n\ngo 1.25.0\n", ".nvmrc": "v22\n", ".python-version": "3.12.999\n", "rust-toolchain": "1.90\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(project, name), []byte(content), 0o644))
	}
	opts := engines.BuildOptions{Project: project, Base: os.Getenv("BASE_IMAGE"), Rebuild: true, Output: t.Output()}
	name, err := engines.BuildImage(t.Context(), opts)
	require.NoError(t, err)

	for _, engineName := range engines.Names()[1:] {
		t.Run(engineName, func(t *testing.T) {
			sandboxtest.Require(t, engineName)
			engine, err := engines.Open(t.Context(), engineName, engines.Options{StateDir: t.TempDir(), CacheDir: t.TempDir()})
			require.NoError(t, err)
			defer engine.Close()
			image, err := engine.Prepare(t.Context(), sandbox.ImageRequest{Name: name})
			require.NoError(t, err)
			container, err := engine.Start(t.Context(), sandbox.Spec{
				Owner: "agent-image", Image: image, Command: []string{"bash", "-c", useEveryToolchain},
				Tmpfs: []sandbox.Tmpfs{{Target: "/tmp"}, {Target: sandbox.Home}},
			})
			require.NoError(t, err)
			defer container.Close()
			output, err := io.ReadAll(container)
			require.NoError(t, err)
			exit, err := container.Wait(t.Context())
			require.NoError(t, err)
			t.Logf("%s", output)
			assert.Zero(t, exit.Code, exit.Stderr)
			for _, want := range []string{"(Claude Code)", "go1.25.", "v22.", "Python 3.12.", "rustc 1.90.", "go 42", "Hello, world!"} {
				assert.Contains(t, string(output), want)
			}
		})
	}
}
