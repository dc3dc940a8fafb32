package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// ServerName is a name in the API servers' certificate, beside 127.0.0.1.
const ServerName = "api.sandbox.test"

// PKI is a certificate authority and the one serving certificate of all clusters, as PEM.
type PKI struct {
	CA, ServerCert, ServerKey []byte

	ca  *x509.Certificate
	key *ecdsa.PrivateKey
}

// NewPKI makes a new authority.
func NewPKI() (_ *PKI, err error) {
	p := &PKI{}
	if p.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	if p.ca, err = cert.NewSelfSignedCACert(cert.Config{CommonName: "sandbox"}, p.key); err != nil {
		return nil, err
	}
	if p.CA, err = cert.EncodeCertificates(p.ca); err != nil {
		return nil, err
	}
	p.ServerCert, p.ServerKey, err = p.issue(&x509.Certificate{
		NotAfter: p.ca.NotAfter, DNSNames: []string{ServerName}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	return p, err
}

// ClientCert issues an administrator's certificate and key.
func (p *PKI) ClientCert(expiry time.Time) (certificate, key []byte, err error) {
	return p.issue(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		NotAfter: expiry, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

func (p *PKI) issue(template *x509.Certificate) (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore = time.Now().Add(-24 * time.Hour)
	signed, err := x509.CreateCertificate(rand.Reader, template, p.ca, private.Public(), p.key)
	if err != nil {
		return nil, nil, err
	}
	if certificate, err = cert.EncodeCertificates(&x509.Certificate{Raw: signed}); err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return certificate, key, err
}

// PKI returns the authority that all the sandbox's clusters trust.
func (s *Sandbox) PKI() *PKI { return s.host.pki }
