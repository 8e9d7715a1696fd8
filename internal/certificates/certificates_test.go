package certificates

import (
	"bytes"
	"crypto/x509"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/internal/testutil/need"
)

func newAuthority(t *testing.T) *Authority {
	authority, err := NewAuthority()
	require.NoError(t, err)
	return authority
}

func block(kind, body string) string {
	return "-----BEGIN " + kind + "-----\n" + body + "\n-----END " + kind + "-----\n"
}

func TestHostHasEachCertificateOnceAndNoKey(t *testing.T) {
	file, dir := filepath.Join(t.TempDir(), "node.pem"), t.TempDir()
	for path, content := range map[string]string{
		file:                          block("CERTIFICATE", "one-1") + block("PRIVATE KEY", "key-1") + block("CERTIFICATE", "two-2"),
		filepath.Join(dir, "dir.pem"): block("CERTIFICATE", "two-2") + block("CERTIFICATE", "three-3"),
	} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	env := map[string]string{"NODE_EXTRA_CA_CERTS": file, "SSL_CERT_DIR": dir, "SSL_CERT_FILE": file + ".missing"}

	bundle := Host(func(name string) string { return env[name] })
	for text, want := range map[string]int{"one-1": 1, "two-2": 1, "three-3": 1, "key-1": 0} {
		assert.Equal(t, want, strings.Count(string(bundle), text), text)
	}
}

func TestACertificateIsGoodOnlyForItsHostAndItsAuthority(t *testing.T) {
	authority, other := newAuthority(t), newAuthority(t)
	for _, host := range []string{"registry.test", "127.0.0.1", "::1"} {
		issued, err := authority.Issue(host)
		require.NoError(t, err)
		verify := func(name string, root *Authority) error {
			_, err := issued.Leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: root.PEM().Pool()})
			return err
		}
		assert.NoError(t, verify(host, authority))
		assert.Error(t, verify("other.test", authority))
		assert.Error(t, verify(host, other))
	}
}

func TestTheStoreHasBothAuthoritiesInEachFormat(t *testing.T) {
	need.Program(t, "openssl")
	host, own := newAuthority(t).PEM(), newAuthority(t).PEM()
	files, err := Store(append(Bundle(block("CERTIFICATE", "YnJva2Vu")), host...), own)
	require.NoError(t, err)
	content := map[string][]byte{}
	for _, file := range files {
		content[file.Path] = file.Data
		assert.NotContains(t, string(file.Data), "PRIVATE KEY")
	}
	assert.Contains(t, string(content[BundleFile]), string(host)+string(own))

	java := keystore.New()
	require.NoError(t, java.Load(bytes.NewReader(content[JavaStore]), []byte(javaPassword)))
	assert.Len(t, java.Aliases(), 2, "the broken certificate is left out")

	openssl := exec.CommandContext(t.Context(), "openssl", "x509", "-noout", "-subject_hash")
	openssl.Stdin = bytes.NewReader(own)
	hash, err := openssl.Output()
	require.NoError(t, err)
	assert.Equal(t, []byte(own), content[StoreDir+"/"+strings.TrimSpace(string(hash))+".0"])
}
