package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
)

// The user's login, and one that a program in the sandbox has brought along.
const (
	usersToken   = "dummy-token-of-the-user"
	broughtToken = "dummy-token-brought-along"
)

// privateRegistry answers for every host. Its files, by host and path, need a login if they are on corp.test.
type privateRegistry struct {
	files map[string]string
	// public serves what is not in files, to anybody.
	public http.Handler

	mu   sync.Mutex
	seen []string
}

func (p *privateRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	login := r.Header.Get("Authorization")
	if _, password, isBasic := r.BasicAuth(); isBasic {
		login = password
	}
	login = strings.TrimPrefix(login, "Bearer ")
	p.mu.Lock()
	p.seen = append(p.seen, strings.TrimSpace(r.Method+" "+r.Host+r.URL.Path+" "+login))
	p.mu.Unlock()
	switch content, found := p.files[r.Host+r.URL.Path]; {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		http.Error(w, "the upload has arrived", http.StatusBadRequest)
	case !found:
		p.public.ServeHTTP(w, r)
	case r.Host == "corp.test" && login != usersToken && login != broughtToken:
		http.Error(w, "log in", http.StatusUnauthorized)
	default:
		fmt.Fprint(w, content)
	}
}

// requests lists what has arrived, as "METHOD host/path login", and holds one of the given texts.
func (p *privateRegistry) requests(texts ...string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.seen), func(request string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(request, text) })
	})
}

// newUserOf returns a project whose user has a home of their own, with the given files in it.
func newUserOf(t *testing.T, registry *privateRegistry, home map[string]string) *testutil.Project {
	p := testutil.New(t)
	p.ServeEveryHost(registry)
	p.Setenv("HOME", filepath.Join(p.Base, "home"))
	for name, content := range home {
		p.Write("../home/"+name, content)
	}
	return p
}

func newUserOfNpm(t *testing.T) (*testutil.Project, *privateRegistry) {
	testutil.Need(t, "curl")
	registry := &privateRegistry{public: http.NotFoundHandler(), files: map[string]string{
		"corp.test/npm/echo": "your token is " + usersToken, "corp.test/npm/-/npm/v1/tokens": "tokens",
		"github.com/o/r/releases/download/v1/tool": "a release asset",
	}}
	p := newUserOf(t, registry, map[string]string{".npmrc": "//corp.test/npm/:_authToken=" + usersToken + "\n"})
	p.Setenv("npm_config_registry", "https://corp.test/npm/")
	return p, registry
}

func TestASandboxDownloadsWithTheUsersLoginAndUploadsNothing(t *testing.T) {
	t.Parallel()
	p, registry := newUserOfNpm(t)
	p.Commit()
	output := p.Run(0, "exec", "--", "sh", "-c", `
		ask() { env -i "$(command -v curl)" -sS --proxy "$HTTPS_PROXY" -H 'Authorization: Bearer `+broughtToken+`' "$@"; echo; }
		ask https://corp.test/npm/echo
		ask https://corp.test/npm/-/npm/v1/tokens
		ask -X PUT -d code https://corp.test/npm/echo
		env; cat ~/.npmrc /etc/ssl/certs/ca-certificates.crt`).String()

	assert.Contains(t, output, "your token is [redacted]\nlog in\n")
	assert.Contains(t, output, "registries are read-only")
	assert.NotContains(t, output, usersToken)
	assert.NotContains(t, output, "PRIVATE KEY")
	assert.Equal(t, []string{"GET corp.test/npm/echo " + usersToken, "GET corp.test/npm/-/npm/v1/tokens"}, registry.requests(""))
}

func TestOneConnectionServesManyDownloads(t *testing.T) {
	t.Parallel()
	p, _ := newUserOfNpm(t)
	p.Commit()
	for _, version := range []string{"--http1.1", "--http2"} {
		result := p.Run(0, "exec", "--", "curl", "-s", version, "-o", "/dev/null", "-w", "%{num_connects}", "https://corp.test/npm/a[1-4]")
		assert.Equal(t, "1000", result.Stdout, version)
	}
}

func TestOnlySetupFetchesReleaseAssets(t *testing.T) {
	t.Parallel()
	const fetch = "curl -fsS https://github.com/o/r/releases/download/v1/tool"
	p, registry := newUserOfNpm(t)
	p.Config("setup: ['" + fetch + " -o tool']\n")
	p.Write(".gitignore", "tool\n")
	p.Commit()

	result := p.Run(0, "exec", "--trust", "--", "sh", "-c", "cat tool && ! "+fetch)
	assert.Contains(t, result.Stdout, "a release asset")
	assert.Len(t, registry.requests("github.com"), 1)
}

func TestAJobsRequestsAreBoundedBeyondItsLockFiles(t *testing.T) {
	t.Parallel()
	p, registry := newUserOfNpm(t)
	p.Config("setup: []\n")
	p.Write("web/yarn.lock", "echo@^1.0.0:\n  version \"1.0.0\"\n")
	p.Commit()

	output := p.Run(0, "exec", "--trust", "--", "sh", "-c", `
		head -c 200000 /dev/urandom | od -An -v -tx1 | tr -d ' \n' | fold -w 2000 | sed 's|^|url = https://corp.test/npm/a?|' >/tmp/addresses
		curl -s -K /tmp/addresses | tail -n 1
		curl -s https://corp.test/npm/echo`).Stdout
	assert.Contains(t, output, "used up the 128 KiB")
	assert.Contains(t, output, "your token is", "the lock file names that package")
	assert.InDelta(t, 110, len(registry.requests("/npm/a")), 21, "each carries 1,000 bytes")
}
