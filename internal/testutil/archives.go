package testutil

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// TarGz returns an archive of files, given by name. The same files give the same bytes.
func TarGz(t testing.TB, files map[string]string) []byte {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	archive := tar.NewWriter(packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		assert.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name]))}))
		_, _ = io.WriteString(archive, files[name]) // Close reports a failure.
	}
	assert.NoError(t, archive.Close())
	assert.NoError(t, packed.Close())
	return out.Bytes()
}

// Zip is TarGz for the zip format.
func Zip(t testing.TB, files map[string]string) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if entry, err := archive.Create(name); assert.NoError(t, err) {
			_, _ = io.WriteString(entry, files[name]) // Close reports a failure.
		}
	}
	assert.NoError(t, archive.Close())
	return out.Bytes()
}

// NpmPackage returns version 1.0.0 of a package that exports the number 1, with further files.
func NpmPackage(t testing.TB, name string, further map[string]string) []byte {
	files := map[string]string{
		"package/package.json": `{"name": "` + name + `", "version": "1.0.0"}`, "package/index.js": "module.exports = 1",
	}
	for path, content := range further {
		files["package/"+path] = content
	}
	return TarGz(t, files)
}
