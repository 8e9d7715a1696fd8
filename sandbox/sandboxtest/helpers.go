// Package sandboxtest is the conformance suite that every engine passes, and
// the helpers with which other packages test against real engines.
package sandboxtest

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/require"

	"ralph/internal/need"
	"ralph/sandbox/engines"
)

// Require skips a test when an engine does not answer. Where the variable CI
// is set it fails the test instead, so that no suite passes by running nothing.
func Require(t testing.TB, engineName string) {
	t.Helper()
	engine, err := engines.Open(t.Context(), engineName, engines.Options{StateDir: t.TempDir(), CacheDir: t.TempDir()})
	if err != nil {
		need.Missing(t, "engine "+engineName+" is not available (scripts/with-daemons starts the daemons): "+err.Error())
	}
	require.NoError(t, engine.Close())
}

// TinyImage returns the name of an image that holds only BusyBox, and sets
// TINY=yes. Every engine can prepare it, in any process, until the test ends:
// it is served by a registry on loopback.
func TinyImage(t testing.TB) string {
	t.Helper()
	layer := busyboxLayer(t)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		// The engines must override all of this but Env.
		Config: v1.Config{Env: []string{"PATH=/bin", "TINY=yes"}, Entrypoint: []string{"false"}, Cmd: []string{"extra"}, WorkingDir: "/bin", User: "7"},
	})
	require.NoError(t, err)
	image, err = mutate.AppendLayers(image, layer)
	require.NoError(t, err)
	digest, err := image.Digest()
	require.NoError(t, err)

	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	// By digest, so that Docker keeps one name for it whatever the port is.
	reference, err := name.NewDigest(server.Listener.Addr().String() + "/tiny@" + digest.String())
	require.NoError(t, err)
	require.NoError(t, remote.Write(reference, image, remote.WithContext(t.Context())))
	return reference.String()
}

func busyboxLayer(t testing.TB) v1.Layer {
	t.Helper()
	path := busybox(t)
	program, err := os.ReadFile(path)
	require.NoError(t, err)
	applets, err := exec.CommandContext(t.Context(), path, "--list").Output()
	require.NoError(t, err)

	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/", Typeflag: tar.TypeDir, Mode: 0o755}))
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))}))
	_, err = archive.Write(program)
	require.NoError(t, err)
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			require.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
		}
	}
	require.NoError(t, archive.Close())
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data.Bytes())), nil })
	require.NoError(t, err)
	return layer
}

// busybox returns the path of a BusyBox that needs no libraries.
func busybox(t testing.TB) string {
	t.Helper()
	path, _ := exec.LookPath("busybox")
	program, err := elf.Open(path)
	if err == nil {
		defer program.Close()
	}
	if err != nil || slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		need.Missing(t, "there is no static BusyBox on PATH: apt-get install busybox-static")
	}
	return path
}
