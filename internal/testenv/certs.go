package testenv

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A CA is a throwaway certificate authority. Each is a stranger to all others.
type CA struct {
	File string // its certificate, in PEM

	t   testing.TB
	own tls.Certificate
}

// A Cert is a certificate and its key, as PEM files and in memory.
type Cert struct {
	CertFile, KeyFile string
	TLS               tls.Certificate
}

// NewCA makes a CA whose files go with the test.
func NewCA(t testing.TB) *CA {
	t.Helper()
	root := sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test CA " + rand.Text()},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	return &CA{File: root.CertFile, t: t, own: root.TLS}
}

// Pool returns a pool that trusts only this CA.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.own.Leaf)
	return pool
}

// Server issues a certificate for DNS names, IP addresses and URIs; by default
// for localhost and 127.0.0.1. It is good for a client too, as Redis's replicas need.
func (ca *CA) Server(names ...string) Cert {
	ca.t.Helper()
	if len(names) == 0 {
		names = []string{"localhost", "127.0.0.1"}
	}
	return ca.issue(names, x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)
}

// Client issues a certificate that only a client can use.
func (ca *CA) Client(names ...string) Cert {
	ca.t.Helper()
	return ca.issue(names, x509.ExtKeyUsageClientAuth)
}

func (ca *CA) issue(names []string, usages ...x509.ExtKeyUsage) Cert {
	ca.t.Helper()
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: usages}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if uri, err := url.Parse(name); err == nil && strings.Contains(name, "://") {
			template.URIs = append(template.URIs, uri)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return sign(ca.t, template, &ca.own)
}

// Replace overwrites c's files with next's, one after the other, as a rotation does.
func (c Cert) Replace(t testing.TB, next Cert) {
	t.Helper()
	WriteFile(t, c.CertFile, ReadFile(t, next.CertFile))
	WriteFile(t, c.KeyFile, ReadFile(t, next.KeyFile))
}

// sign makes a key and a certificate, which signs itself if there is no issuer.
func sign(t testing.TB, template *x509.Certificate, issuer *tls.Certificate) Cert {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	must(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(err)

	dir := t.TempDir()
	c := Cert{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	WriteFile(t, c.CertFile, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})))
	WriteFile(t, c.KeyFile, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
	c.TLS, err = tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	must(err)
	return c
}
