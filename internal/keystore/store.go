package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// roots returns the certificates of the trust store. It returns nil, which means the system's roots, if there is no
// store.
func roots(settings properties.Values) *x509.CertPool {
	content, name := readStore(settings, "ssl.truststore.location", "ssl.truststore.certificates")
	if name == "" {
		return nil
	}
	certificates, err := readTrusted(content, settings.Text("ssl.truststore.password"))
	if err == nil && len(certificates) == 0 {
		err = errors.New("it holds no trusted certificate")
	}
	if err != nil {
		settings.Fail(name, "cannot be used: %v", err).WithFix("check it, and %s", settings.Key("ssl.truststore.password"))
	}
	return pool(certificates)
}

// identity returns the key store's certificate and private key, or nil if there is no store.
func identity(settings properties.Values) []tls.Certificate {
	content, name := readStore(settings, "ssl.keystore.location", "ssl.keystore.key", "ssl.keystore.certificate.chain")
	if name == "" {
		return nil
	}
	password := settings.Text("ssl.keystore.password")
	certificate, err := readIdentity(content, password, cmp.Or(settings.Text("ssl.key.password"), password))
	if err != nil {
		settings.Fail(name, "cannot be used: %v", err).
			WithFix("check it, %s and %s", settings.Key("ssl.keystore.password"), settings.Key("ssl.key.password"))
		return nil
	}
	return []tls.Certificate{certificate}
}

// readStore returns a store that is given either as a file or inline, in the values of other keys. It also returns the
// key under which to report the store's problems, which is "" if there is nothing to read.
func readStore(settings properties.Values, location string, inline ...string) (content []byte, name string) {
	for _, key := range inline {
		if text := settings.Text(key); text != "" {
			content, name = append(append(content, text...), '\n'), cmp.Or(name, key)
		}
	}
	path := settings.Text(location)
	if path == "" {
		return content, name
	}
	if name != "" {
		settings.Fail(location, "is set beside %s", settings.Key(name)).WithFix("remove one of them")
		return nil, ""
	}
	content, err := properties.ReadBytes(path)
	if err != nil {
		settings.Fail(location, "cannot be read: %w", err)
		return nil, ""
	}
	return content, location
}

func readTrusted(content []byte, password string) ([]*x509.Certificate, error) {
	switch {
	case bytes.HasPrefix(content, jksMagic):
		return jksTrusted(content, password)
	case pemPattern.Match(content):
		return pemCertificates(content)
	default:
		return pkcs12Trusted(content, password)
	}
}

func readIdentity(content []byte, password, keyPassword string) (_ tls.Certificate, err error) {
	var key crypto.PrivateKey
	var chain []*x509.Certificate
	switch {
	case bytes.HasPrefix(content, jksMagic):
		key, chain, err = jksIdentity(content, password, keyPassword)
	case pemPattern.Match(content):
		key, chain, err = pemIdentity(content, keyPassword)
	default:
		key, chain, err = pkcs12Identity(content, password)
	}
	if err != nil {
		return tls.Certificate{}, err
	}
	return pair(key, chain)
}

// pair builds a TLS certificate from a key and its certificates. It puts the key's own certificate first, wherever the
// store had it.
func pair(key crypto.PrivateKey, certificates []*x509.Certificate) (tls.Certificate, error) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return tls.Certificate{}, errors.New("it holds no private key that can sign")
	}
	own := slices.IndexFunc(certificates, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	if own < 0 {
		return tls.Certificate{}, errors.New("it holds no certificate for its private key")
	}
	chain := [][]byte{certificates[own].Raw}
	for _, c := range certificates {
		if !slices.ContainsFunc(chain, func(raw []byte) bool { return bytes.Equal(raw, c.Raw) }) {
			chain = append(chain, c.Raw)
		}
	}
	return tls.Certificate{Certificate: chain, PrivateKey: key, Leaf: certificates[own]}, nil
}
