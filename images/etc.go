package images

import (
	"io/fs"
	"os"
	"path/filepath"

	"ralph/internal/certificates"
)

// systemFiles are the patterns of what programs need from /etc in order to run
// at all. They are copied, which is cheaper than a mount for each.
var systemFiles = []string{
	"ld.so.cache", "ld.so.conf", "ld.so.conf.d", "ld-musl-*", "localtime", "timezone", "os-release", "debian_version",
	"alpine-release", "services", "protocols", "mime.types", "locale.alias", "terminfo", "fonts", "chromium.d",
	"ssl/openssl.cnf", "pki/tls/openssl.cnf", "crypto-policies/back-ends", "python3*",
	"java", "java-*", "maven/m2.conf", "maven/logging", "php/*/cli", "php/*/mods-available", "R/ldpaths",
}

// trustLinks lead from where the programs of each distribution look for certificates to the sandbox's own store.
var trustLinks = map[string]string{
	"/etc/pki/tls/certs":                                certificates.StoreDir,
	"/etc/pki/java/cacerts":                             certificates.JavaStore,
	"/etc/pki/tls/cert.pem":                             certificates.BundleFile,
	"/etc/ssl/cert.pem":                                 certificates.BundleFile,
	"/etc/ssl/ca-bundle.pem":                            certificates.BundleFile,
	"/etc/pki/ca-trust/extracted/java/cacerts":          certificates.JavaStore,
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem": certificates.BundleFile,
}

const (
	maxSystemFileSize  = 4 << 20
	maxSystemFileDepth = 5
)

func addSystemFiles(root tree) {
	// The host's nsswitch.conf may name services whose sockets the sandbox cannot reach.
	root["/etc/nsswitch.conf"] = node{data: []byte("passwd: files\ngroup: files\nhosts: files\nservices: files\nprotocols: files\n")}
	root["/var/tmp"] = node{link: "/tmp"}
	for path, target := range trustLinks {
		root[path] = node{link: target}
	}
	for _, pattern := range systemFiles {
		paths, _ := filepath.Glob("/etc/" + pattern) // Only a bad pattern fails.
		for _, path := range paths {
			copyPublic(root, path, maxSystemFileDepth)
		}
	}
}

// copyPublic adds a file or folder, less what the host keeps from other users.
func copyPublic(root tree, path string, depth int) {
	info, err := os.Stat(path)
	switch {
	case err != nil || info.Mode().Perm()&0o004 == 0:
	case info.Mode().IsRegular() && info.Size() <= maxSystemFileSize:
		if data, err := os.ReadFile(path); err == nil {
			root[path] = node{data: data}
		}
	case info.IsDir() && depth > 0:
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			child := filepath.Join(path, entry.Name())
			// Symlinks are copied, not followed, so they cannot reveal a file that the sandbox could not see anyway.
			if entry.Type()&fs.ModeSymlink == 0 {
				copyPublic(root, child, depth-1)
			} else if target, err := os.Readlink(child); err == nil {
				root[child] = node{link: target}
			}
		}
	}
}
