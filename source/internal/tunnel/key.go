package tunnel

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/keystore"
)

var byteOrderMark = []byte("\ufeff")

// readKey reads the private key, in OpenSSH's format or in PEM.
func (b Bastion) readKey() (ssh.Signer, error) {
	content, err := readFile(b.KeyFile, b.Names.KeyFile)
	if err != nil {
		return nil, err
	}
	content = bytes.TrimPrefix(content, byteOrderMark)
	key, err := ssh.ParseRawPrivateKey(content)
	_, encrypted := errors.AsType[*ssh.PassphraseMissingError](err)
	encryptedPKCS8 := bytes.Contains(content, []byte("BEGIN ENCRYPTED PRIVATE KEY")) // The SSH library cannot read these.
	switch {
	case (encrypted || encryptedPKCS8) && b.Passphrase == "":
		return nil, check.Errorf("the SSH key %s is encrypted", b.KeyFile).WithFix("set %s", b.Names.Passphrase)
	case encrypted:
		key, err = ssh.ParseRawPrivateKeyWithPassphrase(content, []byte(b.Passphrase))
	case encryptedPKCS8:
		key, err = keystore.ParsePrivateKey(content, b.Passphrase)
	}
	if err != nil && (encrypted || encryptedPKCS8) {
		return nil, check.Errorf("the passphrase does not decrypt the SSH key %s: %w", b.KeyFile, err).WithFix("correct %s", b.Names.Passphrase)
	} else if err != nil {
		return nil, check.Errorf("%s holds no private key that can be used: %w", b.KeyFile, err).
			WithFix("set %s to a private key in OpenSSH's format or in PEM, and not to a .pub or .ppk file", b.Names.KeyFile)
	}
	return ssh.NewSignerFromKey(key)
}

// readFile reads the file that a setting names.
func readFile(path, setting string) ([]byte, error) {
	content, err := os.ReadFile(path)
	switch {
	case err == nil:
		return content, nil
	case strings.HasPrefix(path, "~"):
		return nil, check.Errorf("%s: %w", setting, err).WithFix("write the whole path, without ~")
	default:
		return nil, check.Errorf("%s: %w", setting, err).WithFix("check the path and the file's permissions")
	}
}
