package images

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph"
)

// project makes a folder from pairs of a name and a content.
func project(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o644))
	}
	return dir
}

func TestDetectToolchains(t *testing.T) {
	engines := func(node string) []string { return []string{"package.json", `{"engines": {"node": "` + node + `"}}`} }
	for _, c := range []struct {
		files []string
		want  Toolchains
	}{
		{nil, Toolchains{}},
		{[]string{"go.mod", "module a\n\ngo 1.24.3\n"}, Toolchains{Go: "1.24"}},
		{[]string{"go.mod", "module a\ngo 1.22\ntoolchain go1.25.1\n"}, Toolchains{Go: "1.25"}},
		{[]string{".nvmrc", "# pinned\nv20.11.1\r\n", "package.json", "{}"}, Toolchains{Node: "20.11.1"}},
		{[]string{".nvmrc", "lts/iron"}, Toolchains{Node: "20"}},
		{[]string{".node-version", "lts/*"}, Toolchains{Node: Latest}},
		{engines(">=18"), Toolchains{Node: Latest}},
		{engines(">=18.2 <21"), Toolchains{Node: "18"}},
		{engines("^18.1.0 || ^20.9.0"), Toolchains{Node: "20"}},
		{engines("~20.9.1"), Toolchains{Node: "20.9"}},
		{engines("22.x"), Toolchains{Node: "22"}},
		{engines("<21"), Toolchains{Node: "20"}},
		{[]string{".python-version", "3.12.4\n3.11\n"}, Toolchains{Python: "3.12.4"}},
		{[]string{"rust-toolchain.toml", "[toolchain]\nchannel = \"1.85.0\"\n"}, Toolchains{Rust: "1.85.0"}},
		{[]string{"rust-toolchain", "[toolchain]\nchannel = 'stable'\n"}, Toolchains{Rust: Latest}},
		{[]string{"rust-toolchain", "1.80\n"}, Toolchains{Rust: "1.80"}},
		{[]string{".tool-versions", "golang 1.25.2\nnodejs 22.1.0 # pinned\npython 3.13 3.12\nrust 1.90.0\nruby 3\n"}, Toolchains{"1.25.2", "22.1.0", "3.13", "1.90.0"}},
		{[]string{"go.mod", "", "package.json", "broken", "pyproject.toml", "", "Cargo.toml", ""}, Toolchains{Latest, Latest, Latest, Latest}},
	} {
		found, err := DetectToolchains(project(t, c.files...))
		require.NoError(t, err, c.files)
		assert.Equal(t, c.want, found, c.files)
	}
}

func TestDetectToolchainsRefusesWhatIsNoVersion(t *testing.T) {
	for want, files := range map[string][]string{
		`rust-toolchain asks for version "nightly"`: {"rust-toolchain", "nightly"},
		`.nvmrc asks for version "20;id"`:           {".nvmrc", "20;id"},
		"larger than the limit":                     {"go.mod", strings.Repeat(" ", maxSettingsSize+1)},
	} {
		_, err := DetectToolchains(project(t, files...))
		assert.ErrorContains(t, err, want)
	}
}

func TestRecipe(t *testing.T) {
	full := Recipe{Base: "debian:13", Toolchains: Toolchains{"1", "2", "3", "4"}}
	require.Len(t, full.Args(), 5)
	for _, arg := range full.Args() {
		assert.Contains(t, ralph.AgentDockerfile, "\nARG "+arg.Name+"=")
	}
	assert.Empty(t, Recipe{}.Args())
	assert.NotEqual(t, Recipe{}.Name(), full.Name())
}

func TestVersionFilesMayHaveAByteOrderMark(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".nvmrc"), []byte("\ufeff22\r\n"), 0o644))
	found, err := DetectToolchains(dir)
	require.NoError(t, err)
	assert.Equal(t, "22", found.Node)
}
