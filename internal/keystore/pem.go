package keystore

import (
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
)

var (
	// pemPattern is laxer than encoding/pem, because a block in a properties file has lost its line breaks.
	pemPattern = regexp.MustCompile(`(?s)-----BEGIN ([A-Z ]+)-----(.*?)-----END `)
	pemHeader  = regexp.MustCompile(`(?m)^.*:.*$`)
)

// pemBlock is one block of a PEM text.
type pemBlock struct {
	label string
	der   []byte
	// err is set if the block's body is not base64.
	err error
}

func (b pemBlock) isKey() bool { return strings.HasSuffix(b.label, "PRIVATE KEY") }

// pemBlocks returns the blocks of a PEM text, or nil if the content is not PEM.
func pemBlocks(content []byte) (blocks []pemBlock) {
	for _, match := range pemPattern.FindAllStringSubmatch(string(content), -1) {
		block := pemBlock{label: match[1]}
		body := strings.Join(strings.Fields(pemHeader.ReplaceAllString(match[2], "")), "")
		if der, err := base64.StdEncoding.DecodeString(body); err == nil {
			block.der = der
		} else {
			block.err = fmt.Errorf("its %s is not plain base64", block.label)
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// pemCertificates returns the certificates of a PEM text.
func pemCertificates(content []byte) (certificates []*x509.Certificate, err error) {
	for _, block := range pemBlocks(content) {
		if block.err != nil {
			return nil, block.err
		}
		if block.label == "CERTIFICATE" {
			certificate, err := x509.ParseCertificate(block.der)
			if err != nil {
				return nil, fmt.Errorf("read its %s: %w", block.label, err)
			}
			certificates = append(certificates, certificate)
		}
	}
	return certificates, nil
}

// pemIdentity returns the last private key of a PEM key store, and all of its certificates.
func pemIdentity(content []byte, password string) (key crypto.PrivateKey, chain []*x509.Certificate, err error) {
	if chain, err = pemCertificates(content); err != nil {
		return nil, nil, err
	}
	for _, block := range pemBlocks(content) {
		if block.isKey() {
			if key, err = decodeKey(block, password); err != nil {
				return nil, nil, err
			}
		}
	}
	return key, chain, nil
}
