package secrets

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	digits = "0123456789"
	hex    = digits + "abcdef"
	base32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	base62 = digits + "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func draw(source *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[source.IntN(len(alphabet))]
	}
	return string(text)
}

func pemBlock(body string) string {
	const label = "RSA PRIVATE KEY-----"
	return "-----BEGIN " + label + "\n" + body + "\n-----END " + label + "\n"
}

func jwt(claims, signature string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode([]byte(claims)) + "." + signature
}

func rulesFor(t *testing.T, text string) (rules []string) {
	findings, err := Scan("client_test.py", "", text)
	require.NoError(t, err)
	for _, finding := range findings {
		rules = append(rules, finding.Rule)
	}
	return rules
}

// Each value is apart from its prefix, so that no other scanner takes this file for a leak.
func TestMadeUpKeysPassWhereRandomOnesDoNot(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		format, alphabet string
		length           int
		madeUp           []string
	}{
		{"ghp_@", base62, 36, []string{"1234567890abcdefABCDEF1234567890abcd", "FakeTokenForUnitTestsOnlyDoNotUse001",
			"aBcDeFgHiJkLmNoPqRsTuVwXyZ0123456789", "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8", "abc123def456ghi789jkl012mno345pqr678"}},
		{"AKIA@", base32, 16, []string{"ABCDEFGHIJKLMNOP", "TESTONLYNOTREAL2", "FAKEACCESSKEYID7"}},
		{"sk_test_@", base62, 24, []string{"1234567890abcdef", "fakekey123456", "51ABCdefGHIjklMNO", "placeholder"}},
		{"xoxb-1234567890-1234567890-@", base62, 24, []string{"abcdefghijklmnop", "test-token"}},
		{"https://hooks.slack.com/services/T00000000/B00000000/@", base62, 24, []string{strings.Repeat("X", 24)}},
		{"AIza@", base62, 35, []string{"SyA1234567890abcdefghijklmnopqrstuv", "SyDUMMY-KEY-FOR-TESTS-0000000000000"}},
		{"glpat-@", base62, 20, []string{"abcdefghij0123456789"}},
		{"sk-ant-api03-@AA", base62, 93, []string{strings.Repeat("x", 93)}},
		{`api_key = "@"`, hex, 40, []string{"0123456789abcdef0123456789abcdef", "a1b2c3d4e5f6a7b8c9d0", "sk-1234567890abcdef",
			"550e8400-e29b-41d4-a716-446655440000", "9876543210fedcba"}},
		{`curl -H "Authorization: Basic @" localhost`, base62, 32, []string{base64.StdEncoding.EncodeToString([]byte("user:password"))}},
		{jwt(`{"sub":"alice","role":"admin"}`, "@"), base62, 43, []string{"fake-signature", strings.Repeat("abc", 15)}},
		{pemBlock("@"), base62, 64, []string{"MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n... the rest is left out ...",
			strings.Repeat("FAKEKEYMATERIAL0\n", 8), strings.Repeat("A", 128)}},
	} {
		for _, value := range c.madeUp {
			assert.Empty(t, rulesFor(t, strings.Replace(c.format, "@", value, 1)), value)
		}
		assert.NotEmpty(t, rulesFor(t, strings.Replace(c.format, "@", draw(source, c.alphabet, c.length), 1)), c.format)
	}
}

func TestWordsDoNotExcuseARandomKey(t *testing.T) {
	for _, text := range []string{
		"fake_token = 'ghp_" + random(36, 1) + "' # not real",
		"ghp_fake" + random(32, 2),
		"sk_live_" + random(24, 3) + strings.Repeat("0", 60),
		`secret = "` + base64.StdEncoding.EncodeToString([]byte("test:"+random(19, 4))) + `"`,
	} {
		assert.NotEmpty(t, rulesFor(t, text), text)
	}
}

func TestSampleJWTPassesWithItsSignature(t *testing.T) {
	assert.Empty(t, rulesFor(t, jwt(`{"sub":"1234567890","name":"John Doe"}`, random(43, 1))))
	assert.NotEmpty(t, rulesFor(t, jwt(`{"sub":"8301746652","name":"John Doe"}`, random(43, 1))))
}

func TestShortestPrivateKeyIsFoundAmongPlaceholders(t *testing.T) {
	der, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed([]byte(random(ed25519.SeedSize, 1))))
	require.NoError(t, err)
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	placeholder := pemBlock("fake") + "checksum = " + random(64, 2) + "\n"
	assert.Empty(t, rulesFor(t, placeholder+placeholder))
	for _, written := range []string{key, strings.NewReplacer("\n", `\n`, "/", `\/`).Replace(key), strings.ReplaceAll(key, "\n", "\n-")} {
		assert.Equal(t, []string{"private-key"}, rulesFor(t, pemBlock("fake")+written+placeholder), written)
	}
}

func TestRandomKeysAreNoPlaceholders(t *testing.T) {
	for alphabet, length := range map[string]int{base32: 16, base62: 16, hex: 32, digits: 32} {
		source := rand.New(rand.NewPCG(3, uint64(len(alphabet))))
		for range 5000 {
			key := draw(source, alphabet, length)
			require.False(t, isPlaceholder(key, nil), key)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, text := range []string{pemBlock("fake"), jwt("{}", "x"), `token = "İİİİ-0123456789abcdef"`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		require.Contains(t, rulesFor(t, text+"\nghp_"+random(36, 1)), "github-pat")
	})
}
