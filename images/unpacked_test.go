package images

import (
	"archive/tar"
	"bytes"
	"context"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

var longAgo = time.Unix(1e9, 0)

func file(name string) tar.Header { return tar.Header{Name: name, Mode: 0o644, ModTime: longAgo} }

func symlink(name, target string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
}

func hardLink(name, target string) tar.Header {
	return tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: target}
}

func makeImage(t *testing.T, architecture string, layers ...[]tar.Header) v1.Image {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture, Config: v1.Config{Env: []string{"PATH=/bin"}}})
	require.NoError(t, err)
	for _, headers := range layers {
		var data bytes.Buffer
		archive := tar.NewWriter(&data)
		for _, header := range headers {
			require.NoError(t, archive.WriteHeader(&header))
		}
		// Not flushed, so that a header can announce content that is not there.
		image, err = mutate.AppendLayers(image, static.NewLayer(data.Bytes(), types.DockerUncompressedLayer))
		require.NoError(t, err)
	}
	return image
}

func filesIn(t *testing.T, root string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, path)
		}
		return err
	}))
	return names
}

func TestLayersReplaceAndRemove(t *testing.T) {
	root := filepath.Join(t.TempDir(), "root")
	require.NoError(t, applyLayers(t.Context(), makeImage(t, runtime.GOARCH,
		[]tar.Header{file("gone/a"), file("kept"), file("opaque/old"), file("opaque/sub/old"), file("was-folder/a"), symlink("lib", "/usr/lib")},
		[]tar.Header{
			file(".wh.gone"), file("opaque/sub/new"), file("opaque/.wh..wh..opq"), file("was-folder"), file("lib/through"), hardLink("linked", "kept"),
			{Name: "setuid", Mode: 0o4755}, {Name: "device", Typeflag: tar.TypeChar}, {Name: "closed/", Typeflag: tar.TypeDir}, file("closed/a"),
		},
	), root))
	assert.Equal(t, []string{"closed/a", "kept", "lib", "linked", "opaque/sub/new", "setuid", "usr/lib/through", "was-folder"}, filesIn(t, root))
	info, err := os.Stat(filepath.Join(root, "setuid"))
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o755), info.Mode())
	info, err = os.Stat(filepath.Join(root, "linked"))
	require.NoError(t, err)
	assert.True(t, longAgo.Equal(info.ModTime()))
}

func TestLayersStayInsideTheirFolder(t *testing.T) {
	outside := t.TempDir()
	victim := filepath.Join(outside, "victim")
	require.NoError(t, os.WriteFile(victim, []byte("intact"), 0o600))
	for name, c := range map[string]struct {
		layer   []tar.Header
		refusal string
	}{
		"dots":                      {layer: []tar.Header{file("../victim"), file("../planted")}},
		"an absolute name":          {layer: []tar.Header{file(victim)}},
		"through a symlink":         {layer: []tar.Header{symlink("a", outside), file("a/victim"), symlink("b", ".."), file("b/planted")}},
		"over a symlink":            {layer: []tar.Header{symlink("a", victim), file("a")}},
		"whiteouts through a link":  {layer: []tar.Header{symlink("a", outside), file("a/.wh.victim"), file("a/.wh..wh..opq")}},
		"a whiteout of the parent":  {layer: []tar.Header{file(".wh...")}, refusal: "names no file"},
		"a hard link to the host":   {layer: []tar.Header{symlink("a", outside), hardLink("b", "a/victim")}, refusal: "no such file"},
		"more than the size allows": {layer: []tar.Header{{Name: "a", Size: maxImageSize + 1}}, refusal: "use a smaller image"},
	} {
		t.Run(name, func(t *testing.T) {
			root := filepath.Join(outside, "root")
			if err := applyLayers(t.Context(), makeImage(t, runtime.GOARCH, c.layer), root); c.refusal == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.refusal)
			}
			require.NoError(t, os.RemoveAll(root))
			assert.Equal(t, []string{"victim"}, filesIn(t, outside))
			content, err := os.ReadFile(victim)
			require.NoError(t, err)
			assert.Equal(t, "intact", string(content))
		})
	}
}

// testRegistry serves one image, counts the downloads of its layer, and can damage them.
type testRegistry struct {
	*httptest.Server
	request   sandbox.ImageRequest
	downloads atomic.Int32
	damage    atomic.Bool
}

func serve(t *testing.T, image v1.Image) *testRegistry {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	layers, err := image.Layers()
	require.NoError(t, err)
	digest, err := layers[0].Digest()
	require.NoError(t, err)
	r, handler := &testRegistry{}, registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet && strings.HasSuffix(request.URL.Path, digest.Hex) {
			if r.downloads.Add(1); r.damage.Load() {
				_ = tar.NewWriter(w).WriteHeader(new(file("forged")))
				return
			}
		}
		handler.ServeHTTP(w, request)
	}))
	t.Cleanup(r.Close)
	r.request.Name = r.Listener.Addr().String() + "/test:1"
	tag, err := name.NewTag(r.request.Name)
	require.NoError(t, err)
	require.NoError(t, remote.Write(tag, image))
	return r
}

func TestFolderPullsOnce(t *testing.T) {
	r := serve(t, makeImage(t, runtime.GOARCH, []tar.Header{file("a")}))
	store := Store{Dir: t.TempDir()}
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			_, err := store.Folder(t.Context(), r.request, sandbox.User{})
			assert.NoError(t, err)
		})
	}
	all.Wait()
	assert.EqualValues(t, 1, r.downloads.Load())

	r.Close()
	image, err := store.Folder(t.Context(), r.request, sandbox.User{})
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, filesIn(t, image.Ref))
	assert.Contains(t, image.Env, "PATH=/bin")
}

func TestFolderKeepsNothingOfADamagedDownload(t *testing.T) {
	r := serve(t, makeImage(t, runtime.GOARCH, []tar.Header{file("a")}))
	store := Store{Dir: t.TempDir()}
	r.damage.Store(true)
	_, err := store.Folder(t.Context(), r.request, sandbox.User{})
	require.ErrorContains(t, err, "checksum")

	r.damage.Store(false)
	image, err := store.Folder(t.Context(), r.request, sandbox.User{})
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, filesIn(t, image.Ref))
}

func TestFolderExplainsWhatItCannotUse(t *testing.T) {
	r := serve(t, makeImage(t, "other", []tar.Header{file("a")}))
	store := Store{Dir: t.TempDir()}
	_, err := store.Folder(t.Context(), r.request, sandbox.User{})
	require.ErrorContains(t, err, "is for linux/other")
	_, err = store.Folder(t.Context(), sandbox.ImageRequest{Name: r.request.Name + "-missing"}, sandbox.User{})
	assert.ErrorContains(t, err, "check its name")
}

// oneImage is a daemon that has one image, under every name.
type oneImage struct{ v1.Image }

func (d oneImage) ImageID(context.Context, string) (string, error) {
	id, err := d.ConfigName()
	return id.String(), err
}

func (d oneImage) Save(context.Context, string) (io.ReadCloser, error) {
	var archive bytes.Buffer
	err := tarball.Write(name.MustParseReference("saved"), d.Image, &archive)
	return io.NopCloser(&archive), err
}

func (oneImage) Close() error { return nil }

func TestFolderFollowsTheDaemonAndOutlastsIt(t *testing.T) {
	r := serve(t, makeImage(t, runtime.GOARCH, []tar.Header{file("pulled")}))
	store := Store{Dir: t.TempDir()}
	prepared := func() []string {
		image, err := store.Folder(t.Context(), r.request, sandbox.User{})
		require.NoError(t, err)
		return filesIn(t, image.Ref)
	}
	for _, content := range []string{"built", "rebuilt"} {
		daemon := oneImage{makeImage(t, runtime.GOARCH, []tar.Header{file(content)})}
		store.Connect = func(context.Context) (Daemon, error) { return daemon, nil }
		assert.Equal(t, []string{content}, prepared())
	}
	store.Connect = func(context.Context) (Daemon, error) { return nil, fs.ErrNotExist }
	assert.Equal(t, []string{"rebuilt"}, prepared())
}
