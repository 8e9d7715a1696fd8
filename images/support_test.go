package images

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ralph/sandbox"
)

func TestCompleteCarriesCertificatesAndNoKeys(t *testing.T) {
	block := func(kind, body string) string {
		return "-----BEGIN " + kind + "-----\n" + body + "\n-----END " + kind + "-----\n"
	}
	dir, certificates := t.TempDir(), t.TempDir()
	for path, content := range map[string]string{
		filepath.Join(dir, "node.pem"):         block("CERTIFICATE", "one-1") + block("PRIVATE KEY", "key-1") + block("CERTIFICATE", "two-2"),
		filepath.Join(certificates, "dir.pem"): block("CERTIFICATE", "two-2") + block("CERTIFICATE", "three-3"),
	} {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	t.Setenv("NODE_EXTRA_CA_CERTS", filepath.Join(dir, "node.pem"))
	t.Setenv("SSL_CERT_DIR", certificates)
	t.Setenv("SSL_CERT_FILE", filepath.Join(dir, "missing.pem"))

	image, err := Store{Dir: t.TempDir()}.Complete(sandbox.Image{Env: []string{"A=b"}}, sandbox.User{UID: 501, GID: 20})
	require.NoError(t, err)
	assert.Subset(t, image.Env, []string{"A=b", "PATH=" + defaultPath, "SSL_CERT_FILE=" + certificatesPath, "NODE_EXTRA_CA_CERTS=" + certificatesPath})
	var all strings.Builder
	for _, mount := range image.Mounts {
		content, err := os.ReadFile(mount.Source)
		require.NoError(t, err)
		all.Write(content)
	}
	for text, want := range map[string]int{"one-1": 1, "two-2": 1, "three-3": 1, "key-1": 0, "sandbox:x:501:20:": 1} {
		assert.Equal(t, want, strings.Count(all.String(), text), text)
	}
}
