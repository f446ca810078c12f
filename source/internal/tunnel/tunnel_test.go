//go:build interop

package tunnel

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/internal/testserver/child"
	"github.com/tailrace-cdc/tailrace/internal/testserver/localssh"
	"github.com/tailrace-cdc/tailrace/source"
)

// A testBed is an OpenSSH server, and a server behind it that echoes what it reads.
type testBed struct {
	*testing.T
	sshd    *localssh.Server
	bastion Bastion
	echo    string
}

func newTestBed(t *testing.T) *testBed {
	t.Parallel()
	bed := &testBed{T: t}
	sshd, err := localssh.Start(t.Context())
	bed.must(err)
	t.Cleanup(func() { bed.must(sshd.Stop()) })
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	bed.must(err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	bed.sshd, bed.echo = sshd, strings.Replace(listener.Addr().String(), "127.0.0.1", localssh.PrivateHost, 1)
	bed.bastion = Bastion{
		Address: sshd.Address, User: sshd.User, KeyFile: sshd.KeyFile, KnownHostsFile: sshd.KnownHostsFile,
		Names: Names{Host: "HOST", User: "USER", KeyFile: "KEY", Passphrase: "PASSPHRASE", HostKeys: "PINS", KnownHostsFile: "KNOWN"},
	}
	return bed
}

func (bed *testBed) must(err error) {
	bed.Helper()
	if err != nil {
		bed.Fatal(err)
	}
}

func (bed *testBed) dial() net.Conn {
	bed.Helper()
	conn, err := bed.bastion.Dial(bed.Context(), bed.echo)
	bed.must(err)
	bed.Cleanup(func() { _ = conn.Close() })
	return conn
}

// signIn makes an SSH connection of its own, so that it reads the files anew.
func (bed *testBed) signIn() error {
	l := startLink(bed.bastion, defaultKeepalive)
	defer l.close()
	_, err := bed.bastion.openChannel(bed.Context(), l, bed.echo)
	return err
}

// mustBeRefused demands a lasting error that has each of the phrases, and returns its message.
func (bed *testBed) mustBeRefused(phrases ...string) string {
	bed.Helper()
	err := bed.signIn()
	if err == nil || retry.IsTransient(err) || check.Split(err).Fix == "" {
		bed.Fatalf("want a lasting error with %q, got %v", phrases, err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			bed.Errorf("the error lacks %q: %v", phrase, err)
		}
	}
	return err.Error()
}

func (bed *testBed) keygen(args ...string) string {
	bed.Helper()
	output, err := exec.CommandContext(bed.Context(), "ssh-keygen", args...).Output()
	bed.must(err)
	return string(output)
}

func (bed *testBed) fingerprint(name string) string {
	return strings.Fields(bed.keygen("-l", "-f", bed.sshd.Path(name+".pub")))[1]
}

func (bed *testBed) read(name string) string {
	content, err := os.ReadFile(bed.sshd.Path(name))
	bed.must(err)
	return string(content)
}

func (bed *testBed) write(name, content string) {
	bed.must(os.WriteFile(bed.sshd.Path(name), []byte(content), 0o600))
}

func (bed *testBed) mustEcho(conn net.Conn, size int) {
	bed.Helper()
	sent, got := make([]byte, size), make([]byte, size)
	rand.Read(sent)
	go func() { _, _ = conn.Write(sent) }() // A failure shows in the read.
	if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, sent) {
		bed.Fatalf("the echo differs: %v", err)
	}
}

func TestConnectionsShareALinkAndKeepTheirDeadlines(t *testing.T) {
	bed := newTestBed(t)
	stuck, other := bed.dial(), bed.dial()
	bed.must(stuck.SetReadDeadline(time.Now().Add(10 * time.Millisecond)))
	if _, err := stuck.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("a read of nothing gives", err)
	}
	bed.must(stuck.SetDeadline(time.Time{}))
	bed.mustEcho(stuck, 10)

	// Nothing reads the echo, so the writes come to a halt. That must not hold up the other connection.
	var err error
	for block := make([]byte, 64<<10); err == nil; _, err = stuck.Write(block) {
		bed.must(stuck.SetWriteDeadline(time.Now().Add(300 * time.Millisecond)))
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("a write that cannot go on gives", err)
	}
	bed.mustEcho(other, 5<<20)
	bed.must(stuck.Close())
	bed.mustEcho(bed.dial(), 10)
	if bed.sshd.Accepted() != 1 || other.RemoteAddr().String() != bed.echo {
		t.Errorf("%d SSH connections lead to %s", bed.sshd.Accepted(), other.RemoteAddr())
	}
}

func TestLostLinkEndsItsConnectionsAndIsReplaced(t *testing.T) {
	bed := newTestBed(t)
	conn := bed.dial()
	bed.sshd.Cut()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Error("a read gives", err)
	}
	_, err := conn.Write([]byte("x"))
	if _, ok := errors.AsType[*net.OpError](err); !ok {
		t.Error("a write gives", err)
	}
	bed.must(retry.Poll(t.Context(), 10*time.Millisecond, func() (bool, error) {
		if conn, err = bed.bastion.Dial(t.Context(), bed.echo); errors.Is(err, source.ErrInterrupted) {
			return false, nil
		}
		return true, err
	}))
	defer conn.Close()
	bed.mustEcho(conn, 10)
}

func TestSilentBastionIsGivenUpOn(t *testing.T) {
	bed := newTestBed(t)
	l := startLink(bed.bastion, keepalive{interval: 10 * time.Millisecond, timeout: 5 * time.Second})
	defer l.close()
	channel, err := bed.bastion.openChannel(t.Context(), l, bed.echo)
	bed.must(err)
	conn := newConn(channel, bed.echo, func() {})
	defer conn.Close()
	bed.mustEcho(conn, 10)

	bed.sshd.Freeze()
	hasty, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := bed.bastion.openChannel(hasty, l, bed.echo); !errors.Is(err, source.ErrInterrupted) {
		t.Error("a new connection gives", err)
	}
	bed.must(conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Error("a read gives", err)
	}
}

func TestUnknownAndChangedHostKeysAreRefused(t *testing.T) {
	bed := newTestBed(t)
	bed.write("known_hosts", "")
	message := bed.mustBeRefused("is not known", "PINS="+bed.fingerprint("host_ed25519"))
	_, advised, _ := strings.Cut(message, "known_hosts: ")
	bed.write("known_hosts", "# A comment\r\n"+advised+"\r\n")
	bed.must(bed.signIn())
	bed.keygen("-H", "-f", bed.sshd.KnownHostsFile)
	bed.must(bed.signIn())

	pinned := bed.fingerprint("host_ed25519")
	bed.must(bed.sshd.NewKey(t.Context(), "host_ed25519", "-t", "ed25519"))
	changed := bed.fingerprint("host_ed25519")
	bed.mustBeRefused("has changed to "+changed, "line 2 of "+bed.sshd.KnownHostsFile)

	bed.bastion.KnownHostsFile, bed.bastion.HostKeys = "", pinned
	bed.mustBeRefused(changed, "PINS does not list")
	bed.bastion.HostKeys += "," + changed
	bed.must(bed.signIn())
}

func TestKnownHostsAreReadAsOpenSSHReadsThem(t *testing.T) {
	bed := newTestBed(t)
	host := "[127.0.0.1]:" + bed.sshd.Port() + " "
	bed.write("known_hosts", host+bed.read("host_ecdsa.pub")) // The server would rather show its other key.
	bed.must(bed.signIn())
	bed.write("known_hosts", "@revoked * "+bed.read("host_ecdsa.pub")+host+bed.read("host_ecdsa.pub"))
	bed.mustBeRefused("revoked")
	bed.write("known_hosts", "\ufeff"+host+bed.read("host_ecdsa.pub"))
	bed.mustBeRefused("byte order mark")

	bed.must(bed.sshd.NewKey(t.Context(), "authority", "-t", "ed25519"))
	bed.write("known_hosts", "@cert-authority "+host+bed.read("authority.pub"))
	bed.mustBeRefused("is not known")
	bed.sshd.Set("HostCertificate=" + bed.sshd.Path("host_ed25519-cert.pub"))
	certify := func(name string) {
		bed.keygen("-q", "-s", bed.sshd.Path("authority"), "-h", "-I", "bastion", "-n", name, bed.sshd.Path("host_ed25519.pub"))
	}
	certify("127.0.0.1")
	bed.must(bed.signIn())
	certify("another.invalid")
	bed.mustBeRefused("is not valid")
}

func TestKeysAsUsersHaveThem(t *testing.T) {
	bed := newTestBed(t)
	for _, options := range []string{"-t ed25519 -a 1", "-t rsa -b 2048 -m PEM", "-t ecdsa -m PKCS8"} {
		bed.must(bed.sshd.NewKey(t.Context(), "key", append(strings.Fields(options), "-N", "open sesame")...))
		bed.must(bed.sshd.Authorize("key"))
		bed.write("key", "\ufeff"+strings.ReplaceAll(bed.read("key"), "\n", "\r\n"))
		bed.bastion.Passphrase = ""
		bed.mustBeRefused("is encrypted", "set PASSPHRASE")
		bed.bastion.Passphrase = "hunter2"
		bed.mustBeRefused("does not decrypt")
		bed.bastion.Passphrase = "open sesame"
		bed.must(bed.signIn())
	}
	bed.must(bed.sshd.NewKey(t.Context(), "key", "-t", "ed25519"))
	if err := bed.signIn(); !errors.Is(err, source.ErrPassword) || !strings.Contains(err.Error(), "refuses the key "+bed.fingerprint("key")) {
		t.Error("a key that is not authorized gives", err)
	}
	bed.bastion.KeyFile += ".pub"
	bed.mustBeRefused("holds no private key")
	bed.bastion.KeyFile = "~/absent"
	bed.mustBeRefused("without ~")
}

func TestOnlyAProhibitedDestinationIsFinal(t *testing.T) {
	bed := newTestBed(t)
	port, err := child.FreePort(t.Context())
	bed.must(err)
	unused := fmt.Sprint("127.0.0.1:", port)
	if _, err := bed.bastion.Dial(t.Context(), unused); !errors.Is(err, source.ErrInterrupted) || !strings.Contains(err.Error(), "from the SSH bastion") {
		t.Error("a database that is down gives", err)
	}
	bed.sshd.Set("AllowTcpForwarding=no")
	bed.mustBeRefused("AllowTcpForwarding")
	bed.bastion.Address = unused
	if err := bed.signIn(); !errors.Is(err, source.ErrInterrupted) || !strings.Contains(err.Error(), "cannot reach the SSH bastion") {
		t.Error("a bastion that is down gives", err)
	}
}
