package registries

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	secret = "dummy-secret"
	bearer = "Bearer " + secret
	// basic is for the user "me".
	basic = "Basic bWU6ZHVtbXktc2VjcmV0"

	npmAtCorp = "npm_config_registry=https://corp.test/r/"
	pipAtCorp = "PIP_INDEX_URL=https://corp.test/r/"
)

const mavenMirror = `<?xml version="1.0" encoding="ISO-8859-1"?>
<settings xmlns="http://maven.apache.org/SETTINGS/1.2.0">
  <servers><server><id> corp </id><username>me</username><password>%s</password></server></servers>
  <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>
    https://corp.test/r/
  </url></mirror></mirrors>
</settings>
`

// loginCases each set a client to https://corp.test/r/ with a login.
var loginCases = map[string]struct{ file, content, env, want string }{
	"npm token":    {".npmrc", "; mine\n//corp.test/r/:_authToken = dummy-secret\n", npmAtCorp, bearer},
	"npm variable": {".npmrc", "//corp.test/:_authToken=\"${TOKEN}\"\n", npmAtCorp, bearer},
	"npm _auth":    {".npmrc", "//corp.test/r/:_auth=bWU6ZHVtbXktc2VjcmV0\n", npmAtCorp, basic},
	"npm password": {
		".npmrc", "//corp.test/r/:username=me\n//corp.test/r/:_password=ZHVtbXktc2VjcmV0\n", npmAtCorp, basic,
	},
	"npm login alone": {".npmrc", "//corp.test/r/:_authToken=dummy-secret\n", "", bearer},
	"pnpm":            {".config/pnpm/auth.ini", "//corp.test/r/:_authToken=dummy-secret\n", npmAtCorp, bearer},
	"Yarn":            {".yarnrc.yml", "npmRegistryServer: https://corp.test/r/\nnpmAuthToken: ${TOKEN}\n", "", bearer},
	"Yarn scope": {
		".yarnrc.yml", "npmScopes:\n  a:\n    npmRegistryServer: https://corp.test/r/\n    npmAuthIdent: me:dummy-secret\n", "", basic,
	},
	"Bun":         {".bunfig.toml", "[install.scopes]\na = {url = 'https://corp.test/r/', token = '$TOKEN'}\n", "", bearer},
	"pip address": {"unused", "", "PIP_INDEX_URL=https://me:dummy-secret@corp.test/r/", basic},
	"pip netrc":   {".netrc", "# mine\nmachine corp.test\n\tlogin me\n\tpassword dummy-secret\n", pipAtCorp, basic},
	"uv": {
		".config/uv/uv.toml", "[[index]]\nname = 'my-corp'\nurl = 'https://corp.test/r/'\n",
		"UV_INDEX_MY_CORP_USERNAME=me UV_INDEX_MY_CORP_PASSWORD=dummy-secret", basic,
	},
	"Go": {".netrc", "machine corp.test login me password dummy-secret\ndefault login a password b\n", "GOPROXY=https://corp.test/r/", basic},
	"Cargo": {
		".cargo/credentials.toml", "[registries.my-corp]\ntoken = 'Bearer dummy-secret'\n",
		"CARGO_REGISTRIES_MY_CORP_INDEX=sparse+https://corp.test/r/", bearer,
	},
	"Cargo config": {
		".cargo/config.toml", "[registries.corp]\nindex = 'sparse+https://corp.test/r/'\ntoken = 'dummy-secret'\n", "", secret,
	},
	"Maven":          {".m2/settings.xml", fmt.Sprintf(mavenMirror, secret), "", basic},
	"Maven variable": {".m2/settings.xml", fmt.Sprintf(mavenMirror, "${env.TOKEN}"), "", basic},
}

// waysToSave are how editors store the same text.
var waysToSave = map[string]func(string) string{
	"clean":           func(text string) string { return text },
	"BOM and CRLF":    func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	"trailing spaces": func(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\n", "  \n\n")) },
	"UTF-16": func(text string) string {
		return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"[:min(1, len(text))]
	},
}

func TestEachClientsLoginIsFoundAndKeptToItsRegistry(t *testing.T) {
	for name, c := range loginCases {
		for way, save := range waysToSave {
			t.Run(name+"/"+way, func(t *testing.T) {
				u := newUser(t, append(strings.Fields(c.env), "TOKEN="+secret)...)
				u.write(c.file, save(c.content))
				// The second answer comes from the cache, where there is one.
				for _, set := range []Set{u.discover(), u.discover()} {
					assert.Empty(t, set.Warnings)
					logins := map[string]string{}
					for _, registry := range set.Registries {
						if login := registry.Login.Authorization(); login != "" {
							logins[registry.Address] = login
						}
					}
					assert.Equal(t, map[string]string{"https://corp.test/r/": c.want}, logins)

					encoded, err := json.Marshal(set)
					require.NoError(t, err)
					cached, _ := os.ReadFile(filepath.Join(u.home, u.cacheFile()))
					assert.NotContains(t, fmt.Sprintf("%s %s %+v", encoded, cached, set), secret)
				}
			})
		}
	}
}

func TestAnEncryptedMavenPasswordGivesAWarning(t *testing.T) {
	u := newUser(t)
	u.write(".m2/settings.xml", fmt.Sprintf(mavenMirror, "{COQLCE6DU6GtcS5P=}"))
	set := u.discover()
	require.Len(t, set.Warnings, 1)
	assert.Contains(t, set.Warnings[0], `the password of "corp" in settings.xml is encrypted`)
	assert.NotContains(t, hostsOf(set), "repo.maven.apache.org", "the mirror replaces it")
}

func TestSettingsOverTheLimitGiveAWarning(t *testing.T) {
	u := newUser(t)
	u.write(".netrc", strings.Repeat("#", maxSettingsBytes+1))
	warnings := u.discover().Warnings
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], ".netrc is larger than the limit")
}

func FuzzLoginFiles(f *testing.F) {
	for _, c := range loginCases {
		f.Add(c.content)
	}
	f.Fuzz(func(t *testing.T, text string) {
		npm := nodeLogins{}
		_ = npm.readNpmrc(machine{}, []byte(text))
		for _, logins := range []map[string]Login{npm, parseNetrc(text)} {
			for _, login := range logins {
				assert.NotContains(t, login.Authorization(), "\n")
				assert.NotEmpty(t, login.Secrets())
			}
		}
	})
}
