package keystore

import (
	"crypto"
	"crypto/x509"
	"errors"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

// pkcs12Trusted returns the trusted certificates of a PKCS#12 store.
func pkcs12Trusted(content []byte, password string) ([]*x509.Certificate, error) {
	certificates, err := pkcs12.DecodeTrustStore(content, password)
	if err == nil {
		return certificates, nil
	}
	// One file often serves as both key store and trust store. The library does not distinguish the key's chain from
	// the trusted entries, so all certificates are trusted.
	if _, own, others, err := pkcs12.DecodeChain(content, password); err == nil {
		return append(others, own), nil
	}
	switch {
	case password != "" && strings.Contains(err.Error(), "no MAC"):
		// Java ignores the password of a store that has none, such as its own cacerts.
		return pkcs12Trusted(content, "")
	case strings.Contains(err.Error(), "not marked as trusted"):
		return nil, errors.New("its certificates lack Java's mark of trust, which openssl leaves out (give them as a PEM file, or import them with keytool -importcert)")
	}
	return nil, err
}

// pkcs12Identity returns the private key of a PKCS#12 key store, and all of its certificates.
func pkcs12Identity(content []byte, password string) (crypto.PrivateKey, []*x509.Certificate, error) {
	key, first, others, err := pkcs12.DecodeChain(content, password)
	return key, slices.Insert(others, 0, first), err
}
