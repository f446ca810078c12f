package keystore

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
)

var jksMagic = []byte{0xFE, 0xED, 0xFE, 0xED}

// jksTrusted returns the trusted certificates of a JKS store.
func jksTrusted(content []byte, password string) ([]*x509.Certificate, error) {
	store := jks.New()
	err := store.Load(bytes.NewReader(content), []byte(password))
	// The password is used only for a digest at the end of the file. Java skips that check if it is given no password.
	if err != nil && (password != "" || !strings.Contains(err.Error(), "invalid digest")) {
		return nil, err
	}
	var der []byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			der = append(der, entry.Certificate.Content...)
		}
	}
	return x509.ParseCertificates(der)
}

// jksIdentity returns the one private key of a JKS store, and its certificate chain.
func jksIdentity(content []byte, password, keyPassword string) (crypto.PrivateKey, []*x509.Certificate, error) {
	store := jks.New()
	if err := store.Load(bytes.NewReader(content), []byte(password)); err != nil {
		return nil, nil, err
	}
	keys := slices.DeleteFunc(store.Aliases(), store.IsTrustedCertificateEntry)
	if len(keys) != 1 {
		return nil, nil, fmt.Errorf("it holds %d private keys, not one", len(keys))
	}
	entry, err := store.GetPrivateKeyEntry(keys[0], []byte(keyPassword))
	if err != nil {
		return nil, nil, err
	}
	key, err := x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	var der []byte
	for _, c := range entry.CertificateChain {
		der = append(der, c.Content...)
	}
	chain, err := x509.ParseCertificates(der)
	return key, chain, err
}
