package tunnel

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

// plainAlgorithms are in OpenSSH's order, so that a bastion with several keys shows the one that ssh would show.
var plainAlgorithms = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
}

var certificateAlgorithms = []string{
	ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
}

// hostKeyCheck returns the check of the bastion's host key, and the algorithms to ask for.
func (b Bastion) hostKeyCheck() (ssh.HostKeyCallback, []string, error) {
	if b.HostKeys != "" {
		return b.checkFingerprint, plainAlgorithms, nil
	}
	known, err := b.readKnownHosts()
	if err != nil {
		return nil, nil, err
	}
	return known.check, known.algorithms(), nil
}

func (b Bastion) checkFingerprint(_ string, _ net.Addr, key ssh.PublicKey) error {
	if slices.Contains(strings.Split(b.HostKeys, ","), ssh.FingerprintSHA256(key)) {
		return nil
	}
	return check.Errorf("the SSH bastion %s has the host key %s, which %s does not list", b.Address, describe(key), b.Names.HostKeys).
		WithFix("someone may be intercepting the connection; only if the bastion's owner confirms that fingerprint, put it in %s", b.Names.HostKeys)
}

func describe(key ssh.PublicKey) string {
	return fmt.Sprintf("%s (%s)", ssh.FingerprintSHA256(key), key.Type())
}

// knownHosts is a known_hosts file, as it applies to one bastion.
type knownHosts struct {
	bastion Bastion
	path    string
	lines   [][]byte
	verify  ssh.HostKeyCallback
}

func (b Bastion) readKnownHosts() (*knownHosts, error) {
	k := &knownHosts{bastion: b, path: b.KnownHostsFile}
	if k.path == "" {
		home := os.Getenv("HOME")
		k.path = filepath.Join(home, ".ssh", "known_hosts")
		if _, err := os.Stat(k.path); home == "" || errors.Is(err, fs.ErrNotExist) { // Then no host is known.
			k.verify, err = knownhosts.New()
			return k, err
		}
	}
	content, err := readFile(k.path, b.Names.KnownHostsFile)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(content, byteOrderMark) {
		return nil, check.Errorf("%s starts with a byte order mark, which hides its first line", k.path).WithFix("save it as plain UTF-8")
	}
	k.lines = bytes.Split(content, []byte("\n"))
	if k.verify, err = knownhosts.New(k.path); err != nil {
		return nil, check.Errorf("read the known hosts: %w", err).WithFix("correct or remove that line, or set %s", b.Names.HostKeys)
	}
	return k, nil
}

// algorithms puts first those for which the file has a key. Otherwise a bastion could show another of its keys, which
// would look like a changed one.
func (k *knownHosts) algorithms() (preferred []string) {
	// The library lists a host's keys only in its error about a key that is not among them.
	stranger, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](k.verify(k.bastion.Address, new(net.TCPAddr), stranger)); ok {
		for _, known := range mismatch.Want {
			switch {
			case k.isAuthority(known):
				preferred = slices.Concat(certificateAlgorithms, preferred)
			case known.Key.Type() == ssh.KeyAlgoRSA:
				preferred = append(preferred, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			case slices.Contains(plainAlgorithms, known.Key.Type()):
				preferred = append(preferred, known.Key.Type())
			}
		}
	}
	return append(preferred, plainAlgorithms...)
}

func (k *knownHosts) isAuthority(known knownhosts.KnownKey) bool {
	return known.Line <= len(k.lines) && bytes.HasPrefix(bytes.TrimSpace(k.lines[known.Line-1]), []byte("@cert-authority"))
}

func (k *knownHosts) check(address string, remote net.Addr, key ssh.PublicKey) error {
	err := k.verify(address, remote, key)
	mismatch, isMismatch := errors.AsType[*knownhosts.KeyError](err)
	if isMismatch {
		mismatch.Want = slices.DeleteFunc(mismatch.Want, k.isAuthority)
	}
	switch {
	case err == nil:
		return nil
	case !isMismatch:
		return check.Errorf("the host key %s of the SSH bastion %s is not valid by %s: %w", describe(key), address, k.path, err).
			WithFix("ask the bastion's owner for a new key or certificate")
	case len(mismatch.Want) == 0:
		return check.Errorf("the SSH bastion %s has the host key %s, which is not known", address, describe(key)).
			WithFix("have the bastion's owner confirm that fingerprint; then set %s=%s, or add this line to %s: %s",
				k.bastion.Names.HostKeys, ssh.FingerprintSHA256(key), k.path, knownhosts.Line([]string{address}, key))
	default:
		return check.Errorf("the host key of the SSH bastion %s has changed to %s, and does not match line %d of %s",
			address, describe(key), mismatch.Want[0].Line, k.path).
			WithFix("someone may be intercepting the connection; only if the bastion's owner confirms that fingerprint, replace that line with: %s",
				knownhosts.Line([]string{address}, key))
	}
}
