package certificates

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strconv"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"ralph/sandbox/guest"
)

// The places of a sandbox's trust stores. On the common distributions, the paths that TLS libraries have built in lead to StoreDir.
const (
	// StoreDir must be an empty, writable folder of each container.
	StoreDir = "/etc/ssl/certs"
	// JavaStore is what a JDK of Debian, Ubuntu or Alpine reads by itself. Others must be told.
	JavaStore = StoreDir + "/java/cacerts"
	// BundleFile has every certificate, as PEM.
	BundleFile = StoreDir + "/ca-certificates.crt"

	// javaPassword is the one that every JDK's own store has. It guards no secret.
	javaPassword = "changeit"
)

// Env points at the store those programs which would otherwise use a list of their own, as Node and pip do.
func Env() (env []string) {
	for _, name := range variables {
		env = append(env, name+"="+BundleFile)
	}
	return env
}

// Store returns the content of StoreDir for a sandbox that trusts the host's authorities and the gateway's own.
func Store(host, own Bundle) ([]guest.File, error) {
	all := slices.Concat(host, own)
	java, err := javaStore(all)
	if err != nil {
		return nil, fmt.Errorf("make Java's trust store: %w", err)
	}
	files := []guest.File{
		{Path: BundleFile, Data: all},
		{Path: StoreDir + "/ca-bundle.crt", Link: BundleFile}, // Red Hat's name
		{Path: JavaStore, Data: java},
	}
	// An OpenSSL that is set to the folder alone looks for an issuer in the file that is named after it.
	for _, certificate := range own.certificates() {
		hash, err := subjectHash(certificate.RawSubject)
		if err != nil {
			return nil, fmt.Errorf("name the gateway's certificate: %w", err)
		}
		files = append(files, guest.File{Path: fmt.Sprintf("%s/%08x.0", StoreDir, hash), Data: own})
	}
	return files, nil
}

// certificates leaves out any that cannot be read, for which Java would refuse its whole store.
func (b Bundle) certificates() (parsed []*x509.Certificate) {
	for block, rest := pem.Decode(b); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			parsed = append(parsed, certificate)
		}
	}
	return parsed
}

func javaStore(bundle Bundle) ([]byte, error) {
	store := keystore.New(keystore.WithOrderedAliases())
	for i, certificate := range bundle.certificates() {
		entry := keystore.TrustedCertificateEntry{
			CreationTime: certificate.NotBefore, Certificate: keystore.Certificate{Type: "X.509", Content: certificate.Raw},
		}
		if err := store.SetTrustedCertificateEntry(strconv.Itoa(i), entry); err != nil {
			return nil, err
		}
	}
	var encoded bytes.Buffer
	err := store.Store(&encoded, []byte(javaPassword))
	return encoded.Bytes(), err
}
