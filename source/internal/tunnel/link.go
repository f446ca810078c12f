package tunnel

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source"
)

const handshakeTimeout = time.Minute

// keepalive says how often a bastion is asked for a sign of life, and how long it may take to give one. TCP's own
// keepalives do not serve, since a proxy or the kernel of a hung bastion answers them.
type keepalive struct{ interval, timeout time.Duration }

var defaultKeepalive = keepalive{interval: 15 * time.Second, timeout: 45 * time.Second}

// A link is one SSH connection.
type link struct {
	// ctx ends when the link fails or is closed. That closes the socket, and so ends every channel.
	ctx   context.Context
	close context.CancelFunc

	// settled is closed once either client or err is set.
	settled chan struct{}
	client  *ssh.Client
	err     error

	users int // The lock of links guards it.
}

// startLink connects in the background, since several callers may wait for the result, each with its own deadline.
func startLink(b Bastion, k keepalive) *link {
	l := &link{settled: make(chan struct{})}
	l.ctx, l.close = context.WithCancel(context.Background())
	go func() {
		if l.client, l.err = l.signIn(b); l.err != nil {
			l.close()
			close(l.settled)
			return
		}
		close(l.settled)
		go l.keepAlive(k)
		_ = l.client.Wait() // The channels report the loss to their users.
		l.close()
	}()
	return l
}

func (l *link) signIn(b Bastion) (*ssh.Client, error) {
	signer, err := b.readKey()
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: b.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}}
	if config.HostKeyCallback, config.HostKeyAlgorithms, err = b.hostKeyCheck(); err != nil {
		return nil, err
	}
	defer time.AfterFunc(handshakeTimeout, l.close).Stop()
	socket, err := new(net.Dialer).DialContext(l.ctx, "tcp", b.Address)
	if err != nil {
		return nil, b.unreachable(err)
	}
	context.AfterFunc(l.ctx, func() { _ = socket.Close() })
	conn, channels, requests, err := ssh.NewClientConn(socket, b.Address, config)
	if err != nil {
		return nil, b.explainHandshake(err, signer.PublicKey())
	}
	return ssh.NewClient(conn, channels, requests), nil
}

func (b Bastion) explainHandshake(err error, key ssh.PublicKey) error {
	if hostKeyErr, ok := errors.AsType[check.Error](err); ok {
		return hostKeyErr
	}
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return check.Errorf("the SSH bastion %s has no algorithm that is safe to use: %w", b.Address, err).WithFix("upgrade its SSH server")
	}
	// The library has no type for this error. Like a password, a key may be refused only while it is being rotated.
	if strings.Contains(err.Error(), "unable to authenticate") {
		return source.WrongPassword(check.Errorf("the SSH bastion %s refuses the key %s for user %s", b.Address, ssh.FingerprintSHA256(key), b.User).
			WithFix("check %s and %s, and that the user's authorized_keys has the public key", b.Names.User, b.Names.KeyFile))
	}
	return b.unreachable(err)
}

// keepAlive closes the link when the bastion stops answering. Its requests also keep a firewall from forgetting an idle
// link.
func (l *link) keepAlive(k keepalive) {
	for retry.Sleep(l.ctx, k.interval) == nil {
		silence := time.AfterFunc(k.timeout, l.close)
		_, _, _ = l.client.SendRequest("keepalive@openssh.com", true, nil) // A refusal is an answer too, and an error ends the link.
		silence.Stop()
	}
}
