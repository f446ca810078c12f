// Package access holds the ways to reach a database that Postgres and MySQL share: an SSH bastion, and IAM
// authentication to RDS and Aurora. A mirror sets them with parameters of its source's URL, and a connector with
// properties.
package access

import (
	"context"
	"errors"
	"net"

	"github.com/tailrace-cdc/tailrace/source/internal/tunnel"
)

// Access says how to reach a database and sign in to it. The zero value connects directly, with a password.
type Access struct {
	bastion *tunnel.Bastion
	iam     *iam
}

// Bastion returns the host and port of the SSH bastion, or "" if there is none.
func (a Access) Bastion() string {
	if a.bastion == nil {
		return ""
	}
	return a.bastion.Address
}

// UsesIAM reports whether a Token takes the place of the password.
func (a Access) UsesIAM() bool { return a.iam != nil }

// Dial connects to a host and a port, through the bastion if there is one.
func (a Access) Dial(ctx context.Context, address string) (net.Conn, error) {
	if a.bastion == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	conn, err := a.bastion.Dial(ctx, address)
	if err != nil {
		return nil, failure{err}
	}
	return conn, nil
}

// failure is an error of the bastion or of AWS. It does not unwrap to its causes' types, which a caller would take for
// the database's.
type failure struct{ explained error }

func (f failure) Error() string { return f.explained.Error() }

// Failure returns the error of the bastion or of AWS that kept a connection from opening, or nil if there was none. The
// result has its fix, and is marked as an interruption if it may pass.
func Failure(err error) error {
	f, _ := errors.AsType[failure](err)
	return f.explained
}
