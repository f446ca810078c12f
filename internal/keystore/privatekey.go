package keystore

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

// ErrEncrypted marks an encrypted PEM key that the password does not decrypt.
var ErrEncrypted = errors.New("its key is encrypted")

// ParsePrivateKey returns the first private key of a PEM text, or a key in DER. The key may be in PKCS#1, PKCS#8 (plain
// or encrypted), SEC 1 (EC) or OpenSSH format. No error shows the key or the password.
func ParsePrivateKey(content []byte, password string) (crypto.PrivateKey, error) {
	for _, block := range pemBlocks(content) {
		if block.isKey() && block.err == nil {
			return decodeKey(block, password)
		}
	}
	return decodeKey(pemBlock{der: content}, password)
}

// decodeKey decodes the private key of one block. Like crypto/tls, it tries each ASN.1 format whatever the label says,
// because DER has no label and tools write the wrong one.
func decodeKey(block pemBlock, password string) (crypto.PrivateKey, error) {
	if key, err := x509.ParsePKCS8PrivateKey(block.der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(block.der); err == nil {
		return key, nil
	}
	if key, err := ssh.ParseRawPrivateKey(pem.EncodeToMemory(&pem.Block{Type: "OPENSSH PRIVATE KEY", Bytes: block.der})); err == nil {
		return key, nil
	}
	switch key, err := decrypt(block.der, password); {
	case err == nil:
		return key, nil
	case block.label != "ENCRYPTED PRIVATE KEY":
		return nil, errors.New("its private key is damaged, of an unsupported type, or encrypted in a format other than PKCS#8")
	case password == "":
		return nil, fmt.Errorf("%w, and no password is given", ErrEncrypted)
	default:
		return nil, fmt.Errorf("%w, and cannot be decrypted: %w", ErrEncrypted, err)
	}
}

// decrypt decodes an encrypted PKCS#8 key. The library panics if the ciphertext or its IV has the wrong length.
func decrypt(der []byte, password string) (key crypto.PrivateKey, err error) {
	defer func() {
		if recover() != nil {
			key, err = nil, errors.New("its ciphertext is damaged")
		}
	}()
	return pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
}

// LoadKeyPair reads a client certificate as the Postgres JDBC driver does. The key file is either a PKCS#12 store,
// which has its own certificates, or a key for ParsePrivateKey, whose certificates are in the chain file as PEM or DER.
func LoadKeyPair(chainPath, keyPath, password string) (tls.Certificate, error) {
	content, err := properties.ReadBytes(keyPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	if key, chain, err := pkcs12Identity(content, password); err == nil {
		return pair(key, chain)
	}
	chain, err := properties.ReadBytes(chainPath)
	if err != nil {
		return tls.Certificate{}, errors.New("it is no PKCS#12 store with that password, and the certificate's file cannot be read")
	}
	if block, _ := pem.Decode(chain); block == nil {
		chain = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chain})
	}
	// A key that cannot be parsed or marshalled leaves der empty, which X509KeyPair rejects.
	key, _ := ParsePrivateKey(content, password)
	der, _ := x509.MarshalPKCS8PrivateKey(key)
	certificate, err := tls.X509KeyPair(chain, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
	if err != nil {
		return certificate, check.Errorf("the password is wrong, the key is not the certificate's, or its cipher is older than PBES2").
			WithFix("openssl pkcs8 -topk8 -v2 aes256 makes one that can be read")
	}
	return certificate, nil
}
