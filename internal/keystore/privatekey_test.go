package keystore

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"
	"golang.org/x/crypto/ssh"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const keyPassword = "hunter2"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func toPEM(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func selfSigned(key crypto.Signer) *x509.Certificate {
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))
}

func sameKey(want crypto.Signer, got crypto.PrivateKey) bool {
	return want.(interface{ Equal(crypto.PrivateKey) bool }).Equal(got)
}

func TestEveryKeyFormatIsRead(t *testing.T) {
	rsaKey, ecKey := must(rsa.GenerateKey(rand.Reader, 2048)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	pkcs1, sec1 := x509.MarshalPKCS1PrivateKey(rsaKey), must(x509.MarshalECPrivateKey(ecKey))
	plain, encrypted := must(x509.MarshalPKCS8PrivateKey(rsaKey)), must(pkcs8.MarshalPrivateKey(rsaKey, []byte(keyPassword), nil))
	commented := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Headers: map[string]string{"Comment": "loader"}, Bytes: plain})
	for name, c := range map[string]struct {
		key     crypto.Signer
		content string
	}{
		"PKCS#1":                {rsaKey, toPEM("RSA PRIVATE KEY", pkcs1)},
		"PKCS#8":                {rsaKey, toPEM("PRIVATE KEY", plain)},
		"encrypted PKCS#8":      {rsaKey, toPEM("ENCRYPTED PRIVATE KEY", encrypted)},
		"EC after parameters":   {ecKey, toPEM("EC PARAMETERS", []byte{6, 0}) + toPEM("EC PRIVATE KEY", sec1)},
		"OpenSSH":               {rsaKey, toPEM("OPENSSH PRIVATE KEY", must(ssh.MarshalPrivateKey(rsaKey, "")).Bytes)},
		"the wrong label":       {rsaKey, toPEM("PRIVATE KEY", pkcs1)},
		"a header":              {rsaKey, string(commented)},
		"CRLF":                  {rsaKey, strings.ReplaceAll(toPEM("PRIVATE KEY", plain), "\n", "\r\n")},
		"no line breaks":        {rsaKey, strings.ReplaceAll(toPEM("PRIVATE KEY", plain), "\n", "")},
		"spaces between lines":  {rsaKey, strings.ReplaceAll(toPEM("ENCRYPTED PRIVATE KEY", encrypted), "\n", " ")},
		"DER, PKCS#1":           {rsaKey, string(pkcs1)},
		"DER, PKCS#8":           {rsaKey, string(plain)},
		"DER, encrypted PKCS#8": {rsaKey, string(encrypted)},
		"DER, EC":               {ecKey, string(sec1)},
	} {
		if key, err := ParsePrivateKey([]byte(c.content), keyPassword); !sameKey(c.key, key) {
			t.Errorf("%s, alone: %v", name, err)
		}
		der := selfSigned(c.key).Raw
		for _, chain := range []string{toPEM("CERTIFICATE", der), string(der)} {
			if loaded, err := LoadKeyPair(saved(t, chain), saved(t, c.content), keyPassword); !sameKey(c.key, loaded.PrivateKey) {
				t.Errorf("%s, beside a certificate: %v", name, err)
			}
		}
		if strings.HasPrefix(name, "DER") {
			continue
		}
		config, err := read(properties.Set{
			"ssl.keystore.key": c.content, "ssl.keystore.certificate.chain": toPEM("CERTIFICATE", der), "ssl.key.password": keyPassword,
		})
		if err != nil || !sameKey(c.key, config.Certificates[0].PrivateKey) {
			t.Errorf("%s, in a key store: %v", name, err)
		}
	}
}

func TestPKCS12KeyPairNeedsNoCertificateFile(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	issuer := selfSigned(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
	store := must(pkcs12.Modern.Encode(key, selfSigned(key), []*x509.Certificate{issuer}, keyPassword))
	loaded, err := LoadKeyPair("", saved(t, string(store)), keyPassword)
	if !sameKey(key, loaded.PrivateKey) || len(loaded.Certificate) != 2 {
		t.Errorf("%d certificates: %v", len(loaded.Certificate), err)
	}
}

func TestKeyErrorsShowNoSecret(t *testing.T) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	certificate := selfSigned(key)
	plain, encrypted := must(x509.MarshalPKCS8PrivateKey(key)), must(pkcs8.MarshalPrivateKey(key, []byte(keyPassword), nil))
	for name, c := range map[string]struct {
		content, password string
		encrypted         bool
	}{
		"no password":             {toPEM("ENCRYPTED PRIVATE KEY", encrypted), "", true},
		"wrong password":          {toPEM("ENCRYPTED PRIVATE KEY", encrypted), "hunter3", true},
		"DER, wrong password":     {string(encrypted), "hunter3", false},
		"PKCS#12, wrong password": {string(must(pkcs12.Modern.Encode(key, certificate, nil, keyPassword))), "hunter3", false},
		"truncated":               {toPEM("PRIVATE KEY", plain[:100]), keyPassword, false},
		"not base64":              {strings.Replace(toPEM("PRIVATE KEY", plain), "\n", "\n*", 1), keyPassword, false},
		"a password for a key":    {keyPassword, keyPassword, false},
	} {
		_, aloneErr := ParsePrivateKey([]byte(c.content), c.password)
		_, pairErr := LoadKeyPair(saved(t, string(certificate.Raw)), saved(t, c.content), c.password)
		_, storeErr := read(properties.Set{"ssl.keystore.location": saved(t, c.content), "ssl.keystore.password": c.password})
		if aloneErr == nil || pairErr == nil || storeErr == nil || errors.Is(aloneErr, ErrEncrypted) != c.encrypted {
			t.Errorf("%s: %v, %v, %v", name, aloneErr, pairErr, storeErr)
		}
		shown := fmt.Sprint(aloneErr, pairErr, storeErr)
		for _, secret := range []string{
			"hunter", string(plain[48:60]), base64.StdEncoding.EncodeToString(plain[48:60]), base64.StdEncoding.EncodeToString(encrypted[144:156]),
		} {
			if strings.Contains(shown, secret) {
				t.Errorf("%s shows a secret: %s", name, shown)
			}
		}
	}
}

func TestAnEncryptedKeyThatIsCutShortIsAnError(t *testing.T) {
	var encrypted struct {
		Algorithm  asn1.RawValue
		Ciphertext []byte
	}
	must(asn1.Unmarshal(must(pkcs8.MarshalPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), []byte(keyPassword), nil)), &encrypted))
	encrypted.Ciphertext = encrypted.Ciphertext[1:]
	_, err := ParsePrivateKey([]byte(toPEM("ENCRYPTED PRIVATE KEY", must(asn1.Marshal(encrypted)))), keyPassword)
	if !errors.Is(err, ErrEncrypted) || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}
