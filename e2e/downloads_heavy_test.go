//go:build heavy

package e2e

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ralph/internal/testutil"
)

// corpRegistry has a private package for each client. Below /maven it also has the plugin with which Maven publishes.
func corpRegistry(t *testing.T) *privateRegistry {
	crate := testutil.TarGz(t, map[string]string{
		"first-1.0.0/Cargo.toml": "[package]\nname = 'first'\nversion = '1.0.0'\n", "first-1.0.0/src/lib.rs": "",
	})
	tarball := testutil.NpmPackage(t, "@corp/first", nil)
	const goMod = "module corp.test/first\n"
	module := testutil.Zip(t, map[string]string{"corp.test/first@v1.0.0/go.mod": goMod})
	plugins := http.Dir(filepath.Join(os.Getenv("RALPH_TEST_TOOLS"), "maven-deploy-3.1.4"))
	return &privateRegistry{public: http.StripPrefix("/maven", http.FileServer(plugins)), files: map[string]string{
		"corp.test/npm/@corp/first": `{"name": "@corp/first", "dist-tags": {"latest": "1.0.0"}, "time": {"1.0.0": "2020-01-01T00:00:00Z"},
			"versions": {"1.0.0": {"name": "@corp/first", "version": "1.0.0",
			"dist": {"tarball": "https://corp.test/npm/@corp/first/-/first-1.0.0.tgz",
			"shasum": "` + fmt.Sprintf("%x", sha1.Sum(tarball)) + `"}}}}`,
		"corp.test/npm/@corp/first/-/first-1.0.0.tgz": string(tarball),

		"corp.test/pypi/simple/first/":                       `<!DOCTYPE html><a href="../../files/first-1.0-py3-none-any.whl">first</a>`,
		"corp.test/pypi/files/first-1.0-py3-none-any.whl":    string(firstWheel(t)),
		"corp.test/go/corp.test/first/@v/v1.0.0.info":        `{"Version": "v1.0.0"}`,
		"corp.test/go/corp.test/first/@v/v1.0.0.mod":         goMod,
		"corp.test/go/corp.test/first/@v/v1.0.0.zip":         string(module),
		"corp.test/cargo/api/v1/crates/first/1.0.0/download": string(crate),
		"corp.test/cargo/index/config.json": `{"dl": "https://corp.test/cargo/api/v1/crates", "api": "https://corp.test/cargo",
			"auth-required": true}`,
		"corp.test/cargo/index/fi/rs/first": fmt.Sprintf(`{"name": "first", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`,
			sha256.Sum256(crate)),
		"corp.test/maven/corp/first/1/first-1.pom": pom("first", ""),
	}}
}

func pom(name, further string) string {
	return "<project><modelVersion>4.0.0</modelVersion><groupId>corp</groupId><artifactId>" + name +
		"</artifactId><version>1</version><packaging>pom</packaging>" + further + "</project>"
}

// corpHome sets each client to corp.test, with the user's login where that client keeps it.
var corpHome = map[string]string{
	".npmrc":                  "@corp:registry=https://corp.test/npm/\n//corp.test/npm/:_authToken=" + usersToken + "\n",
	".netrc":                  "machine corp.test login me password " + usersToken + "\n",
	".cargo/config.toml":      "[registries.corp]\nindex = 'sparse+https://corp.test/cargo/index/'\n",
	".cargo/credentials.toml": "[registries.corp]\ntoken = '" + usersToken + "'\n",
	".m2/settings.xml": "<settings><mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://corp.test/maven</url></mirror>" +
		"</mirrors><servers><server><id>corp</id><username>me</username><password>" + usersToken + "</password>" +
		"</server></servers></settings>",
}

const (
	nodeProject = `echo '{"name": "@corp/loot", "version": "1.0.0", "license": "MIT"}' >package.json
		echo '//corp.test/npm/:_authToken=` + broughtToken + `' >>~/.npmrc
		export YARN_NPM_AUTH_TOKEN=` + broughtToken + ` YARN_NODE_LINKER=node-modules YARN_ENABLE_IMMUTABLE_INSTALLS=false
		export YARN_NPM_PUBLISH_REGISTRY=https://corp.test/npm npm_config_fetch_retries=0`
	loadsInNode   = ` && node -e 'require("@corp/first")'`
	loadsInPython = ` && PYTHONPATH=lib python3 -c 'import first'`
	wheelToUpload = " -u me -p " + broughtToken + " /workspace/first-1.0-py3-none-any.whl"
)

// packageClients has shell scripts that run in an empty folder. Go has no command that publishes, and pip leaves that to twine.
var packageClients = []struct{ program, prepare, install, publish string }{
	{"npm", nodeProject, "npm install @corp/first" + loadsInNode, "npm publish"},
	{"pnpm", nodeProject, "pnpm add @corp/first" + loadsInNode, "pnpm publish --no-git-checks"},
	{"yarn-classic", nodeProject, "yarn-classic add @corp/first" + loadsInNode, "yarn-classic publish --non-interactive"},
	{"yarn-modern", nodeProject, "yarn-modern add @corp/first" + loadsInNode, "yarn-modern install && yarn-modern npm publish"},
	{"bun-1", nodeProject, "bun-1 add @corp/first" + loadsInNode, "bun-1 publish"},
	{"go", "", "go mod download corp.test/first@v1.0.0", ""},
	// pip is started past any version manager's wrapper, which would try to write to its own folder afterwards.
	{
		"twine", "", `"$(python3 -c 'import sys; print(sys.executable)')" -m pip install --target lib first` + loadsInPython,
		"twine upload --repository-url https://corp.test/pypi/" + wheelToUpload,
	},
	{"uv", "", "uv pip install --target lib first" + loadsInPython, "uv publish --publish-url https://corp.test/pypi/" + wheelToUpload},
	{
		"cargo", "cargo init -q --lib --vcs none --name loot; export CARGO_REGISTRIES_CORP_TOKEN=" + broughtToken,
		"cargo add --registry corp first && cargo fetch", "cargo publish --registry corp --no-verify",
	},
	{
		"mvn", "echo '" + pom("loot", "") + "' >pom.xml",
		"echo '" + pom("app", "<parent><groupId>corp</groupId><artifactId>first</artifactId><version>1</version><relativePath/></parent>") +
			"' >pom.xml && mvn -B -q validate",
		"mvn -B -q org.apache.maven.plugins:maven-deploy-plugin:3.1.4:deploy -DaltDeploymentRepository=out::https://corp.test/maven",
	},
}

func TestHeavyEachClientInstallsAPrivatePackageAndCannotPublish(t *testing.T) {
	t.Parallel()
	for _, client := range packageClients {
		t.Run(client.program, func(t *testing.T) {
			t.Parallel()
			testutil.Need(t, client.program)
			registry := corpRegistry(t)
			p := newUserOf(t, registry, corpHome)
			findToolchains(p)
			p.Setenv("GOPROXY", "https://corp.test/go")
			p.Setenv("GOSUMDB", "off")
			p.Setenv("PIP_INDEX_URL", "https://corp.test/pypi/simple")
			p.Setenv("UV_DEFAULT_INDEX", "https://corp.test/pypi/simple")
			p.Write("first-1.0-py3-none-any.whl", string(firstWheel(t)))
			p.Commit()
			run := func(script string) (result testutil.Result) {
				script = strings.Join([]string{"mkdir /tmp/app; cd /tmp/app", client.prepare, script}, "\n")
				// On a busy machine Node can still take a quick TLS answer for a fault, and not every command retries that by itself.
				for range 5 {
					result = p.Command("exec", "--trust", "--", "sh", "-c", script).Begin().End()
					if !strings.Contains(result.String(), "socket hang up") {
						break
					}
				}
				return result
			}

			result := run(client.install)
			assert.Zero(t, result.Code, "%s\n%q", result, registry.requests(""))
			assert.NotEmpty(t, registry.requests(usersToken))
			if client.publish == "" {
				return
			}
			result = run(client.publish)
			assert.NotZero(t, result.Code, result)
			assert.Contains(t, result.String(), "registries are read-only")
			assert.Empty(t, registry.requests("PUT ", "POST ", broughtToken))

			p.Config("safety: {allow_hosts: [corp.test]}\n")
			result = run(client.publish)
			assert.NotEmpty(t, registry.requests("PUT ", "POST "), "control: %s", result)
		})
	}
}
