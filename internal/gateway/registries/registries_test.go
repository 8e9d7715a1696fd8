package registries

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// user is a home folder, with only the clients that a test puts on its PATH.
type user struct {
	t       *testing.T
	home    string
	environ []string
}

func newUser(t *testing.T, environ ...string) user {
	u := user{t: t, home: t.TempDir(), environ: environ}
	u.environ = append(u.environ, "HOME="+u.home, "PATH="+filepath.Join(u.home, "bin"))
	// The machine's own settings for uv would otherwise be read.
	u.write(".config/uv/uv.toml", "")
	return u
}

func (u user) write(path, content string) {
	path = filepath.Join(u.home, path)
	require.NoError(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(u.t, os.WriteFile(path, []byte(content), 0o700))
}

func (u user) install(program, script string) { u.write("bin/"+program, "#!/bin/sh\n"+script+"\n") }

func (u user) discover() Set {
	return Discover(u.t.Context(), u.environ, filepath.Join(u.home, "cache"))
}

func (u user) cacheFile() string { return "cache/" + machine{u.environ}.fingerprint() + ".json" }

func hostsOf(set Set) (hosts []string) {
	for _, registry := range set.Registries {
		hosts = append(hosts, registry.URL().Host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func TestPublicRegistriesWithoutClients(t *testing.T) {
	set := newUser(t).discover()
	assert.Equal(t, []string{
		"files.pythonhosted.org", "index.crates.io", "proxy.golang.org", "pypi.org", "registry.npmjs.org",
		"registry.yarnpkg.com", "repo.maven.apache.org", "repo.yarnpkg.com", "repo1.maven.org", "static.crates.io", "sum.golang.org",
	}, hostsOf(set))
	assert.Contains(t, set.Env, "GOPROXY=https://proxy.golang.org,direct")
	assert.Empty(t, set.Warnings)
}

func TestMirrorsReplacePublicRegistriesAndLoseTheirCredentials(t *testing.T) {
	u := newUser(t, "CARGO_REGISTRIES_TEAM_INDEX=sparse+https://me:hunter2@team.test/")
	u.install("go", `printf '%s\n' 'https://me:hunter2@go.test|go2.test,file:///mods,direct' 'sum.test+abc https://me:hunter2@sums.test/db' 'corp.test/*' '' ''`)
	u.install("npm", `echo '{"registry":"https://me:hunter2@npm.test:8443/a/","@acme:registry":"https://acme.test/?token=hunter2","//npm.test/:_authToken":"hunter2","fund":true}'`)
	u.install("pnpm", `echo '{"registry":"https://registry.npmjs.org/","@p:registry":"https://pnpm.test/"}'`)
	u.install("pip3", `printf '%s\n' "global.index-url='http://me:hunter2@pip.test/simple'" "global.extra-index-url='\nhttps://one.test/\nhttps://two.test/'" "global.trusted-host='pip.test'"`)
	u.write(".yarnrc", `"@old:registry" "https://yarn1.test/"`)
	u.write(".yarnrc.yml", "npmScopes:\n  new:\n    npmRegistryServer: https://yarn4.test/\n    npmAuthToken: hunter2\n")
	u.write(".config/uv/uv.toml", "[[index]]\nurl = 'https://me:hunter2@uv.test/simple'\ndefault = true\n")
	u.write(".cargo/config.toml", "[source.crates-io]\nreplace-with = 'corp'\n[source.corp]\nregistry = 'sparse+https://cargo.test/'\n[registry]\ntoken = 'hunter2'\n")

	set := u.discover()

	assert.Empty(t, set.Warnings)
	assert.Equal(t, []string{
		"acme.test", "cargo.test", "go.test", "go2.test", "npm.test:8443", "one.test", "pip.test", "pnpm.test",
		"repo.maven.apache.org", "repo1.maven.org", "sums.test", "team.test", "two.test", "uv.test", "yarn1.test", "yarn4.test",
	}, hostsOf(set))
	assert.Subset(t, set.Env, []string{
		"GOPROXY=https://go.test|https://go2.test,direct", "GOSUMDB=sum.test+abc https://sums.test/db", "GOPRIVATE=corp.test/*",
		"npm_config_registry=https://npm.test:8443/a", "PIP_INDEX_URL=http://pip.test/simple", "PIP_TRUSTED_HOST=pip.test",
		"PIP_EXTRA_INDEX_URL=https://one.test/ https://two.test/", "UV_DEFAULT_INDEX=https://uv.test/simple",
		"CARGO_REGISTRIES_TEAM_INDEX=sparse+https://team.test/",
	})
	assert.Subset(t, set.Files, []File{
		{".npmrc", "@acme:registry=https://acme.test/\n@new:registry=https://yarn4.test/\n@old:registry=https://yarn1.test/\n" +
			"@p:registry=https://pnpm.test/\nregistry=https://npm.test:8443/a/\n"},
		{".cargo/config.toml", "[source.crates-io]\nreplace-with = \"host-mirror\"\n[source.host-mirror]\nregistry = \"sparse+https://cargo.test/\"\n"},
	})

	returned, err := json.Marshal(set)
	require.NoError(t, err)
	assert.NotContains(t, string(returned), "hunter2")
	assert.NoFileExists(t, filepath.Join(u.home, u.cacheFile()), "a cached answer would lack the logins of the addresses")
}

func TestLoopbackRegistriesAreForwarded(t *testing.T) {
	set := newUser(t, "npm_config_registry=http://localhost:4873/", "PIP_INDEX_URL=http://127.0.0.1:3141/simple").discover()
	assert.Equal(t, []int{3141, 4873}, set.LoopbackPorts())
	assert.Contains(t, set.Env, "UV_DEFAULT_INDEX=http://127.0.0.1:3141/simple", "uv follows pip")
}

func TestTheRepositoryHasNoSay(t *testing.T) {
	u := newUser(t)
	u.install("npm", `if [ -e .npmrc ]; then host=repo.test; else host=user.test; fi; echo "{\"registry\":\"https://$host/\"}"`)
	u.write("repo/.npmrc", "")
	u.write("repo/bin/go", "#!/bin/sh\necho https://repo.test\n")
	u.environ = append(u.environ, "PATH=bin:"+filepath.Join(u.home, "bin"))
	t.Chdir(filepath.Join(u.home, "repo"))

	set := u.discover()
	assert.Contains(t, hostsOf(set), "user.test")
	assert.NotContains(t, hostsOf(set), "repo.test")
}

func TestClientsAreAskedAgainOnlyAfterAChange(t *testing.T) {
	u := newUser(t)
	u.install("npm", `printf x >> "$HOME/asked"; echo '{"registry":"https://npm.test/"}'`)
	asked := func() int {
		assert.Contains(t, hostsOf(u.discover()), "npm.test")
		marks, err := os.ReadFile(filepath.Join(u.home, "asked"))
		require.NoError(t, err)
		return len(marks)
	}
	assert.Equal(t, 1, asked())
	u.environ = append(u.environ, "SHLVL=3")
	assert.Equal(t, 1, asked())
	u.write(".npmrc", "fund=false")
	assert.Equal(t, 2, asked())
	u.environ = append(u.environ, "npm_config_fund=true")
	assert.Equal(t, 3, asked())
	u.write(u.cacheFile(), "{broken")
	assert.Equal(t, 4, asked())
}

func TestBrokenClientsGiveWarnings(t *testing.T) {
	u := newUser(t)
	u.install("npm", "exec /bin/sleep 60")
	u.write(".cargo/config.toml", "token = hunter2")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()

	set := Discover(ctx, u.environ, "")
	require.Len(t, set.Warnings, 2)
	assert.Contains(t, set.Warnings[0], "`npm config list --json` failed (context deadline exceeded)")
	assert.Contains(t, set.Warnings[1], "config.toml cannot be read")
	assert.Subset(t, hostsOf(set), []string{"registry.npmjs.org", "index.crates.io"})
}

func BenchmarkDiscover(b *testing.B) {
	b.Run("first start", func(b *testing.B) {
		for b.Loop() {
			Discover(b.Context(), os.Environ(), "")
		}
	})
	b.Run("later start", func(b *testing.B) {
		cache := b.TempDir()
		Discover(b.Context(), os.Environ(), cache)
		for b.Loop() {
			Discover(b.Context(), os.Environ(), cache)
		}
	})
}
