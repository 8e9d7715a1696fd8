package certificates

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	// A remote engine's clock may be behind the host's.
	backdating = 24 * time.Hour
	lifetime   = 365 * 24 * time.Hour
)

// Authority is a certificate authority whose key exists only in this process's memory. It is safe for concurrent use.
type Authority struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate

	mu     sync.Mutex
	issued map[string]*tls.Certificate
}

// NewAuthority makes an authority with a new key.
func NewAuthority() (*Authority, error) {
	now := time.Now()
	made, err := sign(&x509.Certificate{
		// The name is unique because a run inside another's sandbox trusts both authorities, and clients find an issuer by its name.
		Subject:   pkix.Name{CommonName: "ralph gateway " + rand.Text()[:8]},
		NotBefore: now.Add(-backdating), NotAfter: now.Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return nil, fmt.Errorf("make a certificate authority: %w", err)
	}
	return &Authority{key: made.PrivateKey.(*ecdsa.PrivateKey), certificate: made.Leaf, issued: map[string]*tls.Certificate{}}, nil
}

// PEM returns the authority's certificate, without its key.
func (a *Authority) PEM() Bundle {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})
}

// Issue returns a server's certificate for a host name or an IP address. Each is kept, so the caller bounds how many hosts there are.
func (a *Authority) Issue(host string) (*tls.Certificate, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.issued[host]; known != nil {
		return known, nil
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ralph gateway"}, NotBefore: a.certificate.NotBefore, NotAfter: a.certificate.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	made, err := sign(template, a)
	if err != nil {
		return nil, fmt.Errorf("make a certificate for %s: %w", host, err)
	}
	a.issued[host] = made
	return made, nil
}

// sign makes a key and its certificate. With no issuer, the certificate signs itself.
func sign(template *x509.Certificate, issuer *Authority) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if issuer == nil {
		issuer = &Authority{key: key, certificate: template}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, err
}
