package registries

import (
	"math/rand/v2"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParsePath(t *testing.T) {
	for written, want := range map[string]string{
		"": "/", "/a//b/./c/": "/a/b/c/", "/a/../../b": "/b", "/a/%2e%2E/b": "/b", "/@a%2fb": "/@a%2fb", "/%61%2B+": "/a%2B+",
	} {
		parsed, err := ParsePath(written)
		require.NoError(t, err, written)
		assert.Equal(t, want, parsed.Escaped(), written)
	}
	for written := range strings.FieldsSeq(`/a/..%2fb /a/..;/b /a\b /%252e /a%00 /a%20b /é /% /a%2f%2fb /a/.../b /a%3fb`) {
		_, err := ParsePath(written)
		assert.Error(t, err, written)
	}
}

// checkNormalForm asserts that no further decoding or cleaning by a server changes which path is meant.
func checkNormalForm(t *testing.T, written string) {
	parsed, err := ParsePath(written)
	if err != nil {
		return
	}
	again, err := ParsePath(parsed.Escaped())
	require.NoError(t, err, written)
	assert.Equal(t, parsed.Escaped(), again.Escaped(), written)
	decoded, err := url.PathUnescape(parsed.Escaped())
	require.NoError(t, err, written)
	assert.Equal(t, "/"+parsed.String(), path.Clean(decoded), written)
	assert.NotContains(t, decoded, "%", written)
}

func TestRandomPathsHaveANormalForm(t *testing.T) {
	pieces := strings.Fields(`/ / / . .. %2e %2f %25 %5c ; a b @s - %61 +`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var written strings.Builder
		for range random.IntN(10) {
			written.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkNormalForm(t, written.String())
	}
}

func FuzzParsePath(f *testing.F) {
	f.Add("/npm/@a%2fb/../%2e/c/")
	f.Fuzz(checkNormalForm)
}

func TestWhichPathsAskForAPackage(t *testing.T) {
	for _, c := range []struct {
		kind                  Kind
		root, packages, other string
	}{
		{
			Npm, "/api/npm/r/",
			`/api/npm/r/left-pad /api/npm/r/@a%2fb /api/npm/r/@a/b/1.0.0 /api/npm/r/a/-/a-1.0.0-rc.1.tgz /api/npm/r/@a/b/-/@a/b-1.0.0.tgz`,
			`/api/npm/r/-/whoami /api/npm/r/-/npm/v1/tokens /api/npm/r/-/v1/search /api/npm/r/auth /api/npm/r/auth/a /api/npm/r/User.json
			/api/npm/r/../../security/token /api/npm/r2/a /api/npm/r /api/npm/r/a%2fb /api/npm%2fr/a`,
		},
		{NpmScopes, "/", `/@a%2fb /a/-/a-1.0.0.tgz /download/@a/b/1.0.0/abc123`, `/dashboard /api/v4/user /a/b`},
		{
			Python, "/p/1/pypi/simple",
			`/p/1/pypi/simple/six/ /p/1/pypi/simple/token/ /p/1/pypi/files/ab12/six-1.0-py3-none-any.whl.metadata`,
			`/p/1/pypi/simple/ /p/1/variables /p/1/files/six-1.0.zip /p/1/pypi/files/settings`,
		},
		{Python, "/simple", `/packages/ab/six-1.0.tar.gz`, `/account/ /team/repo/-/archive/main/repo-1.zip`},
		{Python, "/", `/six/`, `/account/ /search/`},
		{
			GoProxy, "/go",
			`/go/corp.test/!a/@v/v1.0.0.zip /go/corp.test/a/@latest /go/sumdb/sum.golang.org/tile/8/0/x001/002.p/3`,
			`/go/api/user`,
		},
		{
			Cargo, "/c/index/",
			`/c/index/config.json /c/index/se/rd/serde /c/index/3/l/log /c/index/1/a /c/api/v1/crates/a/1.0.0/download`,
			`/c/api/v1/me /c/api/v1/crates /c/api/v1/crates/a/owners /c/index/xx/yy/serde`,
		},
		{
			Maven, "/m/",
			`/m/org/a/b/1.0/b-1.0.jar.sha1 /m/org/b/1-SNAPSHOT/b-1-2027.pom /m/org/b/maven-metadata.xml`,
			`/m/api/security/users/me /m/`,
		},
		{Files, "/", ``, `/a/b-1.0.zip`},
	} {
		registry := Registry{Kind: c.kind, Address: "https://corp.test" + c.root}
		for want, paths := range map[bool]string{true: c.packages, false: c.other} {
			for written := range strings.FieldsSeq(paths) {
				parsed, err := ParsePath(written)
				require.NoError(t, err)
				_, isPackage := registry.Package(parsed)
				assert.Equal(t, want, isPackage, "%s %s", c.kind, written)
			}
		}
	}
}
