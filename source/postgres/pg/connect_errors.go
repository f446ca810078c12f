package pg

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
)

// explainConnect reduces pgx's list of failed attempts to one cause and its fix.
func explainConnect(cfg *pgconn.Config, err error) error {
	address := hostPort(cfg)
	serverErr, fromServer := errors.AsType[*pgconn.PgError](err)
	if !fromServer {
		if failure := access.Failure(err); failure != nil {
			return failure
		}
		if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			return source.Interrupted(check.Errorf("cannot verify Postgres at %s: %w", address, untrusted.Err).
				WithFix("use the host name that is in its certificate, and set sslrootcert to its authority's certificates (for RDS, AWS's global-bundle.pem)"))
		}
		if netErr, ok := errors.AsType[*net.OpError](err); ok {
			err = netErr.Err
		}
		return source.Interrupted(check.Errorf("cannot reach Postgres at %s: %w", address, err).
			WithFix("check the host, the port and sslmode, and that the server is up"))
	}
	if strings.HasPrefix(serverErr.Message, "unsupported startup parameter") { // This is PgBouncer's message.
		return check.Errorf("%s is a connection pooler, such as PgBouncer, that cannot pass this connection on: %s", address, serverErr.Message).
			WithFix(poolerFix)
	}
	if usesIAM(cfg) && pgerrcode.IsInvalidAuthorizationSpecification(serverErr.Code) {
		return source.WrongPassword(check.Errorf("the Postgres server at %s refused the IAM token: %s", address, serverErr.Message).
			WithFix("turn on IAM authentication and rds.iam_auth_for_replication, GRANT rds_iam TO %s, and allow rds-db:connect for that user", pgx.Identifier{cfg.User}.Sanitize()))
	}
	var fix string
	switch serverErr.Code {
	case pgerrcode.InvalidPassword:
		fix = "correct the user and the password, or set PGPASSWORD"
	case pgerrcode.InvalidAuthorizationSpecification:
		fix = "check the user name, and that pg_hba.conf admits this machine"
		if cfg.TLSConfig == nil {
			fix += "; if it admits only TLS, raise the sslmode to verify-full"
		}
	case pgerrcode.InvalidCatalogName:
		fix = "correct the name of the database"
	case pgerrcode.InsufficientPrivilege:
		role := pgx.Identifier{cfg.User}.Sanitize()
		fix = fmt.Sprintf("the role needs CONNECT on the database, and ALTER ROLE %s REPLICATION (on RDS and Aurora: GRANT rds_replication TO %[1]s)", role)
	case pgerrcode.TooManyConnections:
		fix = "end other sessions, or raise max_connections or max_wal_senders"
	default:
		fix = "see the server's log"
	}
	explained := check.Errorf("the Postgres server at %s refused the connection: %s", address, serverErr.Message).WithFix("%s", fix)
	if isTransient(serverErr) {
		return source.Interrupted(explained)
	}
	if serverErr.Code == pgerrcode.InvalidPassword {
		return source.WrongPassword(explained)
	}
	return explained
}
