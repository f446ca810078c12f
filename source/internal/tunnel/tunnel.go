// Package tunnel connects to a database through an SSH bastion, whose host key it always checks.
//
// All connections through one bastion are channels of one SSH connection. So a cancel request costs no handshake, and
// a firewall that limits the rate of SSH connections sees few.
package tunnel

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
)

// Bastion is an SSH server, and the means to sign in to it. Its files are read for each new SSH connection.
type Bastion struct {
	// Address is a host and a port.
	Address, User       string
	KeyFile, Passphrase string
	// HostKeys lists the fingerprints that are accepted, with commas between them. If it is empty, KnownHostsFile
	// decides, whose default is that of OpenSSH.
	HostKeys, KnownHostsFile string
	// Names are for the advice in errors.
	Names Names
}

// Names are what the user calls the settings of a Bastion.
type Names struct{ Host, User, KeyFile, Passphrase, HostKeys, KnownHostsFile string }

// links holds the link to each bastion that is in use.
var links = struct {
	sync.Mutex
	to map[Bastion]*link
}{to: map[Bastion]*link{}}

// linger is how long a link stays open for the next connection, after its last one has closed.
const linger = 10 * time.Second

// Dial connects to a host and a port. The bastion resolves the host's name. A failure that may pass is marked as an
// interruption of the source.
func (b Bastion) Dial(ctx context.Context, address string) (net.Conn, error) {
	l := b.acquire()
	channel, err := b.openChannel(ctx, l, address)
	if err != nil {
		b.release(l)
		return nil, err
	}
	return newConn(channel, address, func() { time.AfterFunc(linger, func() { b.release(l) }) }), nil
}

func (b Bastion) openChannel(ctx context.Context, l *link, address string) (net.Conn, error) {
	select {
	case <-l.settled:
	case <-ctx.Done():
		return nil, b.unreachable(ctx.Err())
	}
	if l.err != nil {
		return nil, l.err
	}
	channel, err := l.client.DialContext(ctx, "tcp", address)
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil:
		return channel, nil
	case refused && refusal.Reason == ssh.Prohibited:
		return nil, check.Errorf("the SSH bastion %s does not let %s connect to %s", b.Address, b.User, address).
			WithFix("allow that with AllowTcpForwarding and PermitOpen in its sshd_config, and in the key's line of authorized_keys")
	case refused:
		err = errors.New(strings.ToLower(refusal.Message))
	}
	return nil, source.Interrupted(check.Errorf("cannot reach %s from the SSH bastion %s: %w", address, b.Address, err).
		WithFix("give the database's host and port as the bastion sees them, and check that the server is up"))
}

// acquire returns the link to the bastion, and starts one if there is none that works.
func (b Bastion) acquire() *link {
	links.Lock()
	defer links.Unlock()
	l := links.to[b]
	if l == nil || l.ctx.Err() != nil {
		l = startLink(b, defaultKeepalive)
		links.to[b] = l
	}
	l.users++
	return l
}

func (b Bastion) release(l *link) {
	links.Lock()
	defer links.Unlock()
	if l.users--; l.users == 0 {
		l.close()
		if links.to[b] == l {
			delete(links.to, b)
		}
	}
}

func (b Bastion) unreachable(err error) error {
	if netErr, ok := errors.AsType[*net.OpError](err); ok {
		err = netErr.Err
	}
	return source.Interrupted(check.Errorf("cannot reach the SSH bastion %s: %w", b.Address, err).
		WithFix("check %s and its port, and that sshd is up", b.Names.Host))
}
