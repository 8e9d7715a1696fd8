package sandboxtest

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"io"
	"log"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/need"
)

// TinyImage returns the name of an image that holds only BusyBox, and sets
// TINY=yes. Every engine can prepare it, in any process, until the test ends:
// it is served by a registry on loopback.
func TinyImage(t testing.TB) string {
	t.Helper()
	// The engines must override all of this but Env.
	return serveImage(t, v1.Config{
		Env: []string{"PATH=/bin", "TINY=yes"}, Entrypoint: []string{"false"}, Cmd: []string{"extra"}, WorkingDir: "/bin", User: "7",
	}, RootFS(t))
}

// GitImage is like TinyImage, for an image in which ralph can run: it also has git, and any further programs of this machine.
func GitImage(t testing.TB, programs ...string) string {
	t.Helper()
	return serveImage(t, v1.Config{Env: []string{"PATH=/bin"}}, RootFS(t, append(programs, "git")...))
}

// HostLikeImage is like GitImage, but git and the other programs, given by name or path,
// replace BusyBox's and find their libraries where they do on this machine.
func HostLikeImage(t testing.TB, programs ...string) string {
	t.Helper()
	sources := map[string]string{}
	for _, program := range append(programs, filepath.Join(GitPrograms(t), "git")) {
		need.Program(t, program)
		path, _ := exec.LookPath(program)
		if strings.HasPrefix(filepath.Base(program), "git-") {
			sources[path] = path
		} else {
			sources["/bin/"+filepath.Base(program)] = path
		}
		for _, library := range librariesOf(t, path) {
			sources[library] = library
		}
	}
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, target := range slices.Sorted(maps.Keys(sources)) {
		content, err := os.ReadFile(sources[target])
		require.NoError(t, err)
		addFile(t, archive, tar.Header{Name: target[1:]}, content)
	}
	require.NoError(t, archive.Close())
	return serveImage(t, v1.Config{Env: []string{"PATH=/bin"}}, RootFS(t), data.Bytes())
}

// GitPrograms is the folder of this machine's git-daemon, git-remote-http and the like.
func GitPrograms(t testing.TB) string { return outputOf(t, "git", "--exec-path") }

func librariesOf(t testing.TB, program string) []string {
	return regexp.MustCompile(`/\S+`).FindAllString(outputOf(t, "ldd", program), -1)
}

func outputOf(t testing.TB, args ...string) string {
	text, _ := exec.CommandContext(t.Context(), args[0], args[1:]...).Output() // ldd fails on a static program.
	return strings.TrimSpace(string(text))
}

func addFile(t testing.TB, archive *tar.Writer, header tar.Header, content []byte) {
	header.Mode, header.Size = 0o755, int64(len(content))
	require.NoError(t, archive.WriteHeader(&header))
	_, err := archive.Write(content)
	require.NoError(t, err)
}

func serveImage(t testing.TB, config v1.Config, layers ...[]byte) string {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: config,
	})
	require.NoError(t, err)
	for _, layer := range layers {
		image, err = mutate.AppendLayers(image, static.NewLayer(layer, types.DockerUncompressedLayer))
		require.NoError(t, err)
	}
	digest, err := image.Digest()
	require.NoError(t, err)

	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	// By digest, so that Docker keeps one name for it whatever the port is.
	reference, err := name.NewDigest(server.Listener.Addr().String() + "/test@" + digest.String())
	require.NoError(t, err)
	require.NoError(t, remote.Write(reference, image, remote.WithContext(t.Context())))
	return reference.String()
}

// RootFS is a tar archive of BusyBox and some of this machine's programs. Their libraries
// lie in an unusual folder, so that no other program of the host can run there, as on Alpine.
func RootFS(t testing.TB, programs ...string) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	write := func(header tar.Header, content []byte) { addFile(t, archive, header, content) }
	copyIn := func(name, source string) {
		content, err := os.ReadFile(source)
		require.NoError(t, err)
		write(tar.Header{Name: name}, content)
	}
	write(tar.Header{Name: "bin/", Typeflag: tar.TypeDir}, nil)
	write(tar.Header{Name: "opt/", Typeflag: tar.TypeDir}, nil)
	write(tar.Header{Name: "opt/of-the-image"}, nil)
	copyIn("bin/busybox", busybox(t))
	for applet := range strings.FieldsSeq(outputOf(t, busybox(t), "--list")) {
		if applet != "busybox" && !slices.Contains(programs, applet) {
			write(tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox"}, nil)
		}
	}
	var libraries []string
	for _, program := range programs {
		need.Program(t, program)
		path, _ := exec.LookPath(program)
		if program == "git" {
			path = filepath.Join(GitPrograms(t), "git")
		}
		needed := librariesOf(t, path)
		if libraries = append(libraries, needed...); len(needed) == 0 {
			copyIn("bin/"+program, path)
			continue
		}
		copyIn("opt/"+program, path)
		write(tar.Header{Name: "bin/" + program}, []byte("#!/bin/sh\nexec /opt/ld-* --library-path /opt /opt/"+program+" \"$@\"\n"))
	}
	for _, library := range slices.Compact(slices.Sorted(slices.Values(libraries))) {
		copyIn("opt/"+filepath.Base(library), library)
	}
	require.NoError(t, archive.Close())
	return data.Bytes()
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
