// Package certificates owns the certificate authorities of a run: those that the host trusts, the one with which the gateway ends TLS
// for package registries, and the trust stores through which a sandbox's programs trust both.
package certificates

import (
	"bytes"
	"crypto/x509"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"ralph/internal/textfile"
)

const maxFileSize = 8 << 20

// variables each name a file of CA certificates to some program.
var variables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO",
}

var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// Bundle is a list of certificates, as PEM.
type Bundle []byte

// Pool returns the bundle's certificates for checking a server's, with those that the system keeps outside files.
func (b Bundle) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	if runtime.GOOS != "linux" || len(b) == 0 {
		if system, err := x509.SystemCertPool(); err == nil {
			pool = system
		}
	}
	pool.AppendCertsFromPEM(b)
	return pool
}

// Host joins every CA certificate that the host's programs trust.
// Nothing else is taken from the files, which may hold a private key too.
func Host(getenv func(string) string) Bundle {
	begin, end := []byte("-----BEGIN CERTIFICATE-----"), []byte("-----END CERTIFICATE-----")
	var bundle []byte
	for _, file := range hostFiles(getenv) {
		// The host's programs cannot use a file that is missing, either.
		rest, _ := textfile.ReadBytes(file, maxFileSize)
		known := bundle
		for {
			block, after, found := bytes.Cut(rest, end)
			if !found {
				break
			}
			rest = after
			if start := bytes.LastIndex(block, begin); start >= 0 && !bytes.Contains(known, block[start:]) {
				bundle = append(append(append(bundle, block[start:]...), end...), '\n')
			}
		}
	}
	return bundle
}

func hostFiles(getenv func(string) string) []string {
	var files []string
	if at := slices.IndexFunc(systemBundles, exists); at >= 0 {
		files = append(files, systemBundles[at])
	}
	for _, name := range variables {
		if file := getenv(name); file != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	for _, dir := range filepath.SplitList(getenv("SSL_CERT_DIR")) {
		if len(files) > 0 && filepath.Clean(dir) == filepath.Dir(files[0]) {
			continue // the bundle there has them all
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
