// Package keystore reads key stores, trust stores and private keys (JKS, PKCS#12, PEM and DER), and builds a TLS config
// from Kafka's ssl.* properties.
package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const formatFromContent = "The format is detected from the content: PEM, PKCS12 or JKS."

// Definitions are the properties that TLS reads.
var Definitions = properties.Definitions{
	{Name: "ssl.truststore.location", Note: "Without a trust store, the system's roots are used."},
	{Name: "ssl.truststore.password", Kind: properties.Secret},
	{Name: "ssl.truststore.certificates"},
	{Name: "ssl.truststore.type", Support: properties.Ignored, Note: formatFromContent},
	{Name: "ssl.keystore.location", Note: "It must hold one private key."},
	{Name: "ssl.keystore.password", Kind: properties.Secret},
	{Name: "ssl.keystore.key", Kind: properties.Secret},
	{Name: "ssl.keystore.certificate.chain"},
	{Name: "ssl.keystore.type", Support: properties.Ignored, Note: formatFromContent},
	{Name: "ssl.key.password", Kind: properties.Secret},
	{Name: "ssl.endpoint.identification.algorithm", Default: "https"},
	{Name: "ssl.enabled.protocols", Kind: properties.List, Default: "TLSv1.2,TLSv1.3", Note: "Versions before 1.2 are never used."},
	{Name: "ssl.cipher.suites", Kind: properties.List, Note: "The suites of TLS 1.3 are allowed together or not at all."},
	{Name: "ssl.protocol", Support: properties.Ignored},
	{Name: "ssl.provider", Support: properties.Ignored},
	{Name: "ssl.keymanager.algorithm", Support: properties.Ignored},
	{Name: "ssl.trustmanager.algorithm", Support: properties.Ignored},
	{Name: "ssl.secure.random.implementation", Support: properties.Ignored},
	{Name: "ssl.engine.factory.class", Support: properties.Rejected, Note: "Give the key and the certificates as files."},
}

// TLS builds a client's config from the ssl.* keys of a section and the files that they name. Problems go to the
// section's report. The result is never nil.
func TLS(config properties.Section) *tls.Config {
	settings := config.Read(Definitions)
	c := &tls.Config{RootCAs: roots(settings), Certificates: identity(settings)}
	limitVersions(c, settings)
	limitCiphers(c, settings)
	if settings.Text("ssl.endpoint.identification.algorithm") == "" {
		// Go has no switch for the host name alone, so the chain is checked here.
		c.InsecureSkipVerify = true
		c.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, c.RootCAs) }
	}
	return c
}

func limitVersions(c *tls.Config, settings properties.Values) {
	enabled := settings.List("ssl.enabled.protocols")
	c.MinVersion, c.MaxVersion = tls.VersionTLS12, tls.VersionTLS13
	switch has12, has13 := slices.Contains(enabled, "TLSv1.2"), slices.Contains(enabled, "TLSv1.3"); {
	case len(enabled) == 0 || has12 && has13:
	case has12:
		c.MaxVersion = tls.VersionTLS12
	case has13:
		c.MinVersion = tls.VersionTLS13
	default:
		settings.Fail("ssl.enabled.protocols", "allows no version that is supported").WithFix("add TLSv1.2 or TLSv1.3")
	}
}

func limitCiphers(c *tls.Config, settings properties.Values) {
	names := settings.List("ssl.cipher.suites")
	if len(names) == 0 {
		return
	}
	usable := map[uint16]bool{}
	for _, suite := range tls.CipherSuites() {
		if slices.Contains(names, suite.Name) {
			c.CipherSuites = append(c.CipherSuites, suite.ID)
			for _, version := range suite.SupportedVersions {
				usable[version] = true
			}
		}
	}
	if !usable[tls.VersionTLS12] {
		c.MinVersion = tls.VersionTLS13
	}
	if !usable[tls.VersionTLS13] {
		c.MaxVersion = tls.VersionTLS12
	}
	if c.MinVersion > c.MaxVersion {
		settings.Fail("ssl.cipher.suites", "has no secure suite for the enabled protocols").WithFix("add one, or remove the key")
	}
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: pool(chain[1:])}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func pool(certificates []*x509.Certificate) *x509.CertPool {
	p := x509.NewCertPool()
	for _, c := range certificates {
		p.AddCert(c)
	}
	return p
}
