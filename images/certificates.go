package images

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"ralph/internal/textfile"
)

const (
	certificatesPath    = "/etc/ralph-ca.pem"
	maxCertificatesSize = 8 << 20
)

// certificateVariables each name a file of CA certificates to some program.
var certificateVariables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO",
}

var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// hostCertificates joins every CA certificate that the host's programs trust.
// Nothing else is taken from the files, which may hold a private key too.
func hostCertificates() []byte {
	begin, end := []byte("-----BEGIN CERTIFICATE-----"), []byte("-----END CERTIFICATE-----")
	var bundle []byte
	for _, file := range certificateFiles() {
		// The host's programs cannot use a file that is missing, either.
		rest, _ := textfile.ReadBytes(file, maxCertificatesSize)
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

func certificateFiles() []string {
	var files []string
	if at := slices.IndexFunc(systemBundles, exists); at >= 0 {
		files = append(files, systemBundles[at])
	}
	for _, name := range certificateVariables {
		if file := os.Getenv(name); file != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("SSL_CERT_DIR")) {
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
