package downloads

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/gateway/registries"
)

var known = []registries.Registry{
	{Kind: registries.Npm, Address: "https://corp.test/npm/", Login: registries.Bearer("dummy-token")},
	{Kind: registries.Npm, Address: "https://corp.test/npm/team/", Login: registries.Bearer("team-token")},
	{Kind: registries.GoProxy, Address: "https://corp.test/go"},
	{Kind: registries.Python, Address: "https://corp.test/simple"},
	{Kind: registries.Cargo, Address: "https://corp.test/cargo/index"},
	{Kind: registries.CargoGit, Address: "https://corp.test/index.git"},
	{Kind: registries.Maven, Address: "https://corp.test/maven"},
}

func check(rules Rules, method, address, body string) (Download, error) {
	request := httptest.NewRequest(method, address, strings.NewReader(body))
	return rules.Check(registries.OriginOf(request.URL), request)
}

func TestOnlyDownloadsPass(t *testing.T) {
	for _, c := range []struct{ method, path, body, refusal string }{
		{"GET", "/npm/a", "", ""},
		{"HEAD", "/npm/-/v1/search?text=a", "", ""},
		{"POST", "/npm/-/npm/v1/security/advisories/bulk", "{}", ""},
		{"POST", "/index.git/git-upload-pack", "0000", ""},
		{"PUT", "/npm/a", "{}", "read-only"},
		{"DELETE", "/npm/a", "", "read-only"},
		{"POST", "/npm/-/v1/login", "", "read-only"},
		{"POST", "/index.git/git-receive-pack", "0000", "read-only"},
		{"POST", "/other.git/git-upload-pack", "0000", "read-only"},
		{"POST", "/npm/-/npm/v1/security/audits/../../tokens", "{}", "read-only"},
		{"POST", "/npm/-/npm/v1/security/audits", strings.Repeat("x", maxBody+1), "larger than"},
		{"GET", "/npm/a", "x", "no body"},
		{"GET", "/" + strings.Repeat("a", maxAddress), "", "longer than"},
		{"GET", "/npm/a?_method=PUT", "", "_method"},
		{"GET", "/npm/a?Private%5Ftoken=x", "", "Private_token"},
		{"GET", "/npm/a?a;private_token=x", "", "malformed"},
		{"GET", "/npm/..%2fapi", "", "dots"},
	} {
		download, err := check(Rules{Registries: known}, c.method, "https://corp.test"+c.path, c.body)
		if c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal, "%s %.60s", c.method, c.path)
		} else if assert.NoError(t, err, c.path) {
			assert.Equal(t, "https://corp.test"+c.path+c.body, download.URL().String()+string(download.Body))
		}
	}
}

func TestALongHeaderIsRefused(t *testing.T) {
	for length, refused := range map[int]bool{maxHeaderValue: false, maxHeaderValue + 1: true} {
		request := httptest.NewRequest(http.MethodGet, "https://corp.test/npm/a", nil)
		request.Header.Set("If-None-Match", strings.Repeat("a", length))
		_, err := Rules{Registries: known}.Check(registries.OriginOf(request.URL), request)
		assert.Equal(t, refused, err != nil, err)
	}
}

func TestWhichRequestsGetTheLogin(t *testing.T) {
	for address, want := range map[string]string{
		"https://corp.test/npm/a":             "Bearer dummy-token",
		"https://corp.test/x/../npm//a":       "Bearer dummy-token",
		"https://corp.test/npm/team/@a%2fb":   "Bearer team-token",
		"https://corp.test/npm/a?sudo=root":   "",
		"https://corp.test/npm/-/whoami":      "",
		"https://corp.test/npm/%2e%2e/tokens": "",
		"https://corp.test/simple/a/":         "",
		"https://corp.test:80/npm/a":          "",
	} {
		download, err := check(Rules{Registries: known}, "GET", address, "")
		require.NoError(t, err)
		assert.Equal(t, want, download.Login.Authorization(), address)
	}

	download, err := check(Rules{Registries: known}, "GET", "http://corp.test/npm/a", "")
	require.NoError(t, err)
	assert.Equal(t, "https://corp.test/npm/a", download.URL().String(), "the login is not sent in the clear")
}

func TestCommonFiles(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: `github.com/o/r/releases/download/cli/v1/a.tgz github.com/o/r/releases/latest/download/a github.com/o/r/archive/refs/tags/v1.zip
			codeload.github.com/o/r/tar.gz/abc123 nodejs.org/download/release/v26.1.0/node-v26.1.0-headers.tar.gz`,
		false: `github.com/o/r github.com/o/r/archive/v1.zip?x github.com/o/r/releases/download/../../issues/new
			github.com/login/oauth github.com:8443/o/r/archive/v1.zip api.github.com/o/r/archive/v1.zip nodejs.org/en`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			_, err := check(Rules{Common: true}, "GET", "https://"+address, "")
			assert.Equal(t, want, err == nil, address)
			_, err = check(Rules{}, "GET", "https://"+address, "")
			assert.Error(t, err, address)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add("GET", "/npm/@a%2fb/../c?d")
	f.Add("POST", "/npm/-/npm/v1/security/audits")
	f.Fuzz(func(t *testing.T, method, target string) {
		address, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		origin := registries.Origin{TLS: true, Host: "corp.test", Port: 443}
		download, err := Rules{Registries: known}.Check(origin, &http.Request{Method: method, URL: address, Body: http.NoBody})
		if err != nil {
			return
		}
		sent, err := url.Parse(download.URL().String())
		require.NoError(t, err)
		assert.Equal(t, "corp.test", sent.Host)
		assert.Contains(t, []string{"GET", "HEAD", "POST"}, method)
		if download.Login.Authorization() != "" {
			assert.Regexp(t, `^/npm/[^-]`, sent.Path)
			assert.NotEqual(t, "POST", method)
			assert.Empty(t, sent.RawQuery)
		}
	})
}

func lockedBy(name, content string) Locked {
	return ReadLocked(fstest.MapFS{"app/" + name: {Data: []byte(content)}, "notes.txt": {Data: []byte("unlocked 9.9.9")}})
}

func TestWhatLockFilesName(t *testing.T) {
	const tarball, scoped = "/npm/@s/a/-/a-1.2.3.tgz", "/npm/@s%2fa"
	for _, c := range []struct{ file, content, paths string }{
		{"package-lock.json", `{"packages": {"node_modules/x/node_modules/@s/a": {"version": "1.2.3"}}}`, tarball + " " + scoped},
		{"pnpm-lock.yaml", "packages:\r\n  '@s/a@1.2.3':\r\n", tarball},
		{"yarn.lock", "\ufeff\"@s/a@npm:^1.0.0\":\n  version: 1.2.3\n", tarball},
		{"bun.lock", `{"packages": {"@s/a": ["@s/a@1.2.3", ""]}}`, tarball},
		{"go.sum", "corp.test/Up v1.2.3/go.mod h1:abc=\n", "/go/corp.test/!up/@v/v1.2.3.mod"},
		{"uv.lock", `name = "a"` + "\n" + `url = "https://corp.test/packages/0f/a-1.0.tar.gz"`, "/simple/a/ /packages/0f/a-1.0.tar.gz"},
		{"Cargo.lock", "name = \"serde\"\nversion = \"1.2.3\"\n", "/cargo/index/se/rd/serde /cargo/crates/serde/1.2.3/download"},
	} {
		locked := lockedBy(c.file, c.content)
		others := "/npm/unlocked /npm/@s/a/-/a-9.9.9.tgz /npm/@s%2fa?x /other/a /go/corp.test/!up/serde/@latest"
		for want, paths := range map[bool]string{true: c.paths, false: others} {
			for path := range strings.FieldsSeq(paths) {
				download, err := check(Rules{Registries: known}, "GET", "https://corp.test"+path, "")
				require.NoError(t, err)
				assert.Equal(t, want, locked.names(download), "%s %s", c.file, path)
			}
		}
	}
}

func FuzzLockFile(f *testing.F) {
	f.Add(`"node_modules/@s/a@1.0.0" //corp.test/a /@ @/ corp.test/Up`)
	f.Fuzz(func(t *testing.T, text string) {
		for word := range lockedBy("yarn.lock", text).words {
			assert.False(t, strings.ContainsFunc(word, endsWord), word)
		}
	})
}

func bounded(locked Locked) Rules {
	return Rules{Registries: known, Allowance: NewAllowance(func() Locked { return locked })}
}

func TestNoMoreThanTheAllowanceLeavesWhereverItIsPut(t *testing.T) {
	const piece = 100
	for place, put := range map[string]func(r *http.Request, data string){
		"path":   func(r *http.Request, data string) { r.URL.Path = "/go/evil.test/" + data + "/@latest" },
		"query":  func(r *http.Request, data string) { r.URL.RawQuery = data },
		"header": func(r *http.Request, data string) { r.Header.Set("If-None-Match", data) },
		"body": func(r *http.Request, data string) {
			*r = *httptest.NewRequest(http.MethodPost, "https://corp.test/npm/-/npm/v1/security/audits", strings.NewReader(data))
		},
	} {
		rules, random := bounded(lockedBy("yarn.lock", "a@1.0.0")), rand.NewChaCha8([32]byte{})
		var passed int
		for ; passed <= MaxAsked; passed += piece {
			data := make([]byte, piece)
			_, _ = random.Read(data)
			request := httptest.NewRequest(http.MethodGet, "https://corp.test/npm/a", nil)
			put(request, fmt.Sprintf("%x", data))
			if _, err := rules.Check(registries.OriginOf(request.URL), request); err != nil {
				require.ErrorIs(t, err, ErrSpent, place)
				break
			}
		}
		assert.LessOrEqual(t, passed, MaxAsked, place)
		assert.Greater(t, passed, MaxAsked/3, place)
	}
}

func TestLockedPackagesAreFreeButNotWithoutEnd(t *testing.T) {
	rules := bounded(lockedBy("yarn.lock", "a@1.0.0 b@2.0.0"))
	get := func(path string) error {
		_, err := check(rules, "GET", "https://corp.test/npm/"+path, "")
		return err
	}
	require.NoError(t, get("a"))
	rules.Allowance.spent = MaxAsked
	require.ErrorIs(t, get("c"), ErrSpent)
	for _, path := range []string{"a", "b", "a/-/a-1.0.0.tgz", "b/-/b-2.0.0.tgz"} {
		assert.NoError(t, get(path))
	}
	assert.ErrorIs(t, get("a"), ErrSpent)
}

func TestAThousandUnlockedPackagesFitTheAllowance(t *testing.T) {
	rules, random := bounded(Locked{}), rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		name, version := fmt.Sprintf("package-%x", random.Uint32()), fmt.Sprintf("%d.%d.0", random.IntN(9), random.IntN(30))
		for _, file := range []string{"pom", "pom.sha1", "jar", "jar.sha1"} {
			_, err := check(rules, "GET", fmt.Sprintf("https://corp.test/maven/org/example/%s/%s/%[1]s-%[2]s.%s", name, version, file), "")
			require.NoError(t, err)
		}
	}
	t.Log(rules.Allowance.spent)
}
