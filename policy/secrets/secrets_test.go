package secrets

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// random makes the fake secrets at run time, so that the repository holds none.
func random(length int, seed uint64) string {
	const alphabet = "BCDFGHJKLMNPQRSTVWXZ234567"
	source := rand.New(rand.NewPCG(seed, 1))
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(text)
}

func privateKey(seed uint64) string {
	const label = "PRIVATE KEY-----"
	return "-----BEGIN " + label + "\n" + random(64, seed) + "\n" + random(64, seed+1) + "\n-----END " + label + "\n"
}

func TestScan(t *testing.T) {
	github := "ghp_" + random(36, 1)
	for _, c := range []struct {
		name, path, before, after, rule string
		line                            int
	}{
		{"GitHub", "a.go", "", "x\n" + github, "github-pat", 2},
		{"AWS", "a.py", "", "id = 'AKIA" + random(16, 2) + "'", "aws-access-token", 1},
		{"AWS's own example", "a.py", "", "id = 'AKIA" + "IOSFODNN7EXAMPLE'", "", 0},
		{"Anthropic", ".env", "", "K=sk-ant-api03-" + random(93, 3) + "AA\r\n", "anthropic-api-key", 1},
		{"allow comment", "a.go", "", github + " // gitleaks:allow", "github-pat", 1},
		{"exempt file name", "node_modules/gitleaks.toml", "", github, "github-pat", 1},
		{"binary file", "a.bin", "", "\x00\xff " + github + "\x00", "github-pat", 1},
		{"old line", "a.go", github + "\n", "new\n\t" + github + "\r\n", "", 0},
		{"private key", "id", "", "\n" + privateKey(4), "private-key", 2},
		{"replaced private key", "id", privateKey(4), privateKey(6), "private-key", 1},
		{"key store", "cert.p12", "", "\x30\x82", "pkcs12-file", 1},
		{"random value", "a.js", "", `const apiKey = "` + random(32, 5) + `"`, genericRule, 1},
		{"value on the next line", "a.js", "", "const apiKey =\n  '" + random(32, 5) + "'", genericRule, 1},
		{"hash in a lock file", "yarn.lock", "", `token: "` + random(32, 5) + `"`, "", 0},
		{"placeholder", "a.js", "", `const apiKey = "your-api-key-goes-here"`, "", 0},
		{"ordinary code", "a.go", "", "token := os.Getenv(\"GITHUB_TOKEN\")\npassword = request.form.password", "", 0},
	} {
		findings, err := Scan(c.path, c.before, c.after)
		require.NoError(t, err)
		if c.rule == "" {
			assert.Empty(t, findings, c.name)
		} else if assert.NotEmpty(t, findings, c.name) {
			assert.Equal(t, c.rule, findings[0].Rule, c.name)
			assert.Equal(t, c.line, findings[0].Line, c.name)
		}
	}
}

func TestEveryRuleIsUsable(t *testing.T) {
	set, err := loadRules()
	require.NoError(t, err)
	require.Greater(t, len(set.Rules), 200)
	patterns := slices.Concat(set.Allowlist.Paths, set.Allowlist.Regexes)
	for _, r := range set.Rules {
		assert.True(t, r.Regex != nil && len(r.Keywords) > 0 || r.Regex == nil && r.Path != nil, r.ID)
		for _, keyword := range r.Keywords {
			assert.Equal(t, strings.ToLower(keyword), keyword, r.ID)
		}
		patterns = append(patterns, r.Regex, r.Path)
		for _, list := range r.Allowlists {
			patterns = slices.Concat(patterns, list.Paths, list.Regexes)
		}
	}
	for _, p := range patterns {
		if p != nil {
			_, err := regexp.Compile(p.source)
			assert.NoError(t, err)
		}
	}
}
