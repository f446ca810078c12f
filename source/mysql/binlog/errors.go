package binlog

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
)

// These are the error codes that go-mysql has no name for.
const (
	codeConnectionKilled, codeTableChanged = 1927, 1412
	codeSameServerID, codeIdleTooLong      = 4052, 4031
)

func hasCode(err error, codes ...uint16) bool {
	serverErr, ok := errors.AsType[*mysql.MyError](err)
	return ok && slices.Contains(codes, serverErr.Code)
}

func isDenied(err error) bool {
	return hasCode(err, mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR, mysql.ER_TABLEACCESS_DENIED_ERROR,
		mysql.ER_COLUMNACCESS_DENIED_ERROR, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR)
}

// isServerError reports whether the server has rejected a statement, and the session goes on.
func isServerError(err error) bool {
	_, fromServer := errors.AsType[*mysql.MyError](err)
	return fromServer && !errors.Is(err, source.ErrInterrupted)
}

// classify marks a transient error as an interruption: any error that is not the server's answer, and a few that are.
func classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case !isServerError(err):
		return source.Interrupted(fmt.Errorf("the connection to the source was lost: %w", err))
	case hasCode(err, mysql.ER_SERVER_SHUTDOWN, mysql.ER_QUERY_INTERRUPTED, mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS,
		mysql.ER_USER_LIMIT_REACHED, codeConnectionKilled, codeIdleTooLong):
		return source.Interrupted(err)
	default:
		return err
	}
}

// explain adds the fix to a failure to connect.
func (a *Address) explain(err error) error {
	if failure := access.Failure(err); failure != nil {
		return failure
	}
	serverErr, fromServer := errors.AsType[*mysql.MyError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	if netErr, ok := errors.AsType[*net.OpError](err); ok {
		err = netErr.Err
	}
	switch {
	case untrusted || unknown || strings.Contains(err.Error(), "does not support TLS"):
		return check.Errorf("no TLS with the server at %s: %w", a.Server, err).
			WithFix("check the SSL mode, and the authority that is trusted (for RDS, AWS's global-bundle.pem)")
	case !fromServer:
		return source.Interrupted(check.Errorf("cannot reach MySQL at %s: %w", a.Server, err).
			WithFix("check the host and the port, and that the server is up"))
	case serverErr.Code == mysql.ER_ACCESS_DENIED_ERROR && a.Access.UsesIAM():
		return source.WrongPassword(check.Errorf("the server at %s refused the IAM token: %s", a.Server, serverErr.Message).
			WithFix("turn on IAM authentication, create the user IDENTIFIED WITH AWSAuthenticationPlugin AS 'RDS', and allow rds-db:connect for that user"))
	case serverErr.Code == mysql.ER_ACCESS_DENIED_ERROR:
		return source.WrongPassword(check.Errorf("the server at %s refused the connection: %s", a.Server, serverErr.Message).
			WithFix("correct the user and the password"))
	default:
		return classify(context.Background(), check.Errorf("the server at %s refused the connection: %w", a.Server, serverErr).WithFix("see its log"))
	}
}

// Gap returns the error for a binlog that does not have every change from a position to the present.
func Gap(format string, args ...any) error { return gapError(fmt.Sprintf(format, args...)) }

type gapError string

func (g gapError) Error() string { return string(g) }

// IsGap reports whether an error is, or wraps, one that Gap returned.
func IsGap(err error) bool {
	_, is := errors.AsType[gapError](err)
	return is
}
