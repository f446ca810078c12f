// Package pg is the Postgres client that the mirror source and the connector share. It holds the connections, the
// catalog's types, table scans with COPY, replication slots and the pgoutput stream. Its Go API is not promised.
package pg

import (
	"bufio"
	"context"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/internal/access"
)

const (
	connectTimeout  = 15 * time.Second
	readBufferBytes = 256 << 10
	// CleanupTimeout bounds the work that goes on after a context has ended.
	CleanupTimeout = 5 * time.Second
)

// PinOutput makes values print as envelope.Kind describes, whatever the
// server, database or role has set.
const PinOutput = `SET DateStyle = 'ISO, MDY'; SET TimeZone = 'UTC'; SET IntervalStyle = 'postgres'; SET extra_float_digits = 3;
SET bytea_output = 'hex'; SET lc_monetary = 'C'; SET client_encoding = 'UTF8'; SET standard_conforming_strings = on`

// pinSession fixes the settings that PinOutput does not. With row_security off, a policy makes a snapshot fail instead
// of silently losing rows. Our own commits never wait for a standby, since a publication's DDL would keep its locks
// meanwhile. The join skips the settings that a version lacks.
const pinSession = `
SELECT pg_catalog.set_config(name, value, false)
FROM (VALUES
  ('search_path', 'pg_catalog'), ('quote_all_identifiers', 'off'), ('row_security', 'off'), ('jit', 'off'), ('synchronous_commit', 'local'),
  ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
  ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),
  ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3')
) AS pinned (name, value)
JOIN pg_catalog.pg_settings USING (name)`

// splitPassword matches a URL whose password has an @ or a / that is not percent-encoded. The rest of such a password would
// be taken for the host or the database, and so be looked up and shown.
var splitPassword = regexp.MustCompile(`^\w+://[^/?]*(@[^/?]*@|:[^?]*/[^?]*@[^?]*/)`)

// ParseURL reads a postgres:// URL, with the parameters of the package access. libpq's environment and password file
// apply.
func ParseURL(url string) (*pgx.ConnConfig, error) {
	const form = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with characters such as @ / # % in the password percent-encoded"
	if !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return nil, check.Errorf("the source is not a Postgres URL").WithFix("%s", form)
	}
	// pgx's error quotes the URL, and cannot find the password in a malformed one.
	cfg, err := pgx.ParseConfig(url)
	if err != nil || splitPassword.MatchString(url) {
		return nil, check.Errorf("the source URL, or a file that it names, cannot be read").
			WithFix("%s, and check the values of its parameters, such as sslmode", form)
	}
	reach, err := access.TakeParameters(cfg.RuntimeParams)
	if err != nil {
		return nil, err
	}
	if reach.UsesIAM() && !setsSSLMode(url) { // Whoever gets a token can sign in with it, so the server is verified.
		return ParseURL(strings.TrimSuffix(url, "&") + "&sslmode=verify-full")
	}
	if cfg.ConnectTimeout == 0 {
		cfg.ConnectTimeout = connectTimeout
	}
	if cfg.RuntimeParams["application_name"] == "" {
		cfg.RuntimeParams["application_name"] = "tailrace"
	}
	cfg.RuntimeParams["client_encoding"] = "UTF8"
	delete(cfg.RuntimeParams, "replication")
	setTCPUserTimeout(&cfg.Config)
	cfg.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBufferBytes), w)
	}
	// A statement is cancelled on the server too, or its wait for a lock would outlive this process.
	cfg.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: time.Second}
	}
	return cfg, SetAccess(&cfg.Config, reach)
}

// Connect opens a connection for queries. It rejects a pooler that would share the connection with other clients.
func Connect(ctx context.Context, cfg *pgx.ConnConfig) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, cfg)
	if err != nil {
		return nil, explainConnect(&cfg.Config, err)
	}
	if err := openSession(ctx, cfg, conn.PgConn()); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// ConnectForReplication opens a connection for the commands of logical replication.
func ConnectForReplication(ctx context.Context, cfg *pgx.ConnConfig) (*pgconn.PgConn, error) {
	plain := cfg
	cfg = cfg.Copy()
	cfg.RuntimeParams["replication"] = "database"
	coalesceReads(&cfg.Config)
	conn, err := pgconn.ConnectConfig(ctx, &cfg.Config)
	if err != nil {
		return nil, explainConnect(&cfg.Config, err)
	}
	if err := openSession(ctx, plain, conn); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// Collect runs a query, and returns its rows as structs with a field for each column.
func Collect[T any](ctx context.Context, conn *pgx.Conn, query string, args ...any) ([]T, error) {
	rows, err := conn.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// Literal quotes text, for a statement that takes no parameters.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Address names a database for a person, without its credentials.
func Address(address *pgx.ConnConfig) string {
	return "postgres://" + hostPort(&address.Config) + "/" + address.Database
}
