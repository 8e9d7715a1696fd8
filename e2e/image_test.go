package e2e

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/ralphtest"
	"ralph/sandbox/sandboxtest"
)

// gitRootFS is a tar archive of BusyBox and git. The libraries that git needs
// lie in an unusual folder, so that no program of the host can run there, as on Alpine.
func gitRootFS(t *testing.T) []byte {
	t.Helper()
	ralphtest.Need(t, "busybox")
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	add := func(path string, content []byte) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: path, Mode: 0o755, Size: int64(len(content))}))
		_, err := archive.Write(content)
		require.NoError(t, err)
	}
	output := func(script string) []byte {
		text, err := exec.Command("sh", "-c", script).Output()
		require.NoError(t, err, script)
		return text
	}
	for _, dir := range []string{"bin/", "opt/"} {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: dir, Typeflag: tar.TypeDir, Mode: 0o755}))
	}
	add("bin/busybox", output(`cat "$(command -v busybox)"`))
	for applet := range strings.FieldsSeq(strings.ReplaceAll(string(output("busybox --list")), "busybox", "")) {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}))
	}
	add("opt/git", output(`cat "$(git --exec-path)/git"`))
	for _, library := range regexp.MustCompile(`/\S*/(\S+)`).FindAllStringSubmatch(string(output(`ldd "$(git --exec-path)/git"`)), -1) {
		content, err := os.ReadFile(library[0])
		require.NoError(t, err)
		add("opt/"+library[1], content)
	}
	add("bin/git", []byte("#!/bin/sh\nexec /opt/ld-* --library-path /opt /opt/git \"$@\"\n"))
	require.NoError(t, archive.Close())
	return data.Bytes()
}

// gitImage serves gitRootFS from a registry on loopback until the test ends.
func gitImage(t *testing.T) string {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Env: []string{"PATH=/bin"}},
	})
	require.NoError(t, err)
	image, err = mutate.AppendLayers(image, static.NewLayer(gitRootFS(t), types.DockerUncompressedLayer))
	require.NoError(t, err)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	tag, err := name.NewTag(server.Listener.Addr().String() + "/git:test")
	require.NoError(t, err)
	require.NoError(t, remote.Write(tag, image))
	return tag.String()
}

func TestLocalDockerImageWithOnlyGitAndAShell(t *testing.T) {
	t.Parallel()
	sandboxtest.Require(t, "docker")
	ralphtest.Need(t, "docker")
	const image = "ralph-test-git:local"
	load := exec.Command("docker", "import", "-", image)
	load.Stdin = bytes.NewReader(gitRootFS(t))
	output, err := load.CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Cleanup(func() { assert.NoError(t, exec.Command("docker", "rmi", image).Run()) })

	// Where there is a C compiler, the binary under test is linked dynamically.
	p := newProject(t, `readlink /bin/sh > "$RALPH_TASK_ID.txt" && git log -1`, "a", "b")
	p.Run(0, "run", "--engine", "docker", "--image", image)
	assert.Equal(t, "busybox", p.Show("b.txt"))
}

func TestImageWithoutGitIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	p := newProject(t, writesOwnFile, "a")
	result := p.Run(1, "run", "--image", sandboxtest.TinyImage(t))
	assert.Contains(t, result.Stderr, "the image has no git")
	assert.NotContains(t, result.Stdout, "Retry")
}
