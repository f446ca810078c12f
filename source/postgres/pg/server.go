package pg

import (
	"context"
	"fmt"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source"
)

const oldestVersion = 14

// LogEndSQL is an expression for the LSN up to which the log can be decoded, as text.
const LogEndSQL = "(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END)::text"

// Server holds the facts about a server that do not change while a connection lasts, unless a standby is promoted.
type Server struct {
	Version     int
	Minor       int
	Database    string
	DatabaseOID uint32
	Role        string
	WALLevel    string
	Standby     bool
}

// Inspect reads a server's facts, and rejects a server that is too old.
func Inspect(ctx context.Context, conn *pgx.Conn) (Server, error) {
	found, err := Collect[Server](ctx, conn, `
		SELECT current_setting('server_version_num')::int / 10000, current_setting('server_version_num')::int % 10000, datname, oid, current_user,
		       current_setting('wal_level'), pg_is_in_recovery()
		FROM pg_database WHERE datname = current_database()`)
	if err != nil {
		return Server{}, fmt.Errorf("read the server's settings: %w", err)
	}
	if found[0].Version < oldestVersion {
		return Server{}, check.Errorf("the source runs Postgres %d", found[0].Version).WithFix("upgrade it to %d or later", oldestVersion)
	}
	return found[0], nil
}

// CheckLogical reports why the server cannot stream changes, if it cannot.
func (s Server) CheckLogical() error {
	if s.Standby && s.Version < FirstStandbyVersion {
		// The failure is transient, since the standby may be about to become the primary.
		return source.Interrupted(check.Errorf("the source is a standby of Postgres %d, and only from %d on can a standby stream changes", s.Version, FirstStandbyVersion).
			WithFix("connect to the primary"))
	}
	if s.WALLevel != "logical" {
		return check.Errorf("the source has wal_level = %s, and change capture needs logical", s.WALLevel).
			WithFix("run ALTER SYSTEM SET wal_level = logical and restart Postgres (RDS and Aurora: rds.logical_replication = 1; Cloud SQL: cloudsql.logical_decoding = on)")
	}
	return nil
}

// firstFixedMinor has the minor releases of May 2025, by major version. Before them, logical decoding could go on with
// an outdated idea of a publication, and leave out the changes of a table that was added to it while it was being
// written to.
var firstFixedMinor = map[int]int{14: 18, 15: 13, 16: 9, 17: 5}

// CheckMinor reports a minor release that can leave changes out of the stream.
func (s Server) CheckMinor() error {
	if fixed := firstFixedMinor[s.Version]; s.Minor < fixed {
		return check.Errorf("the source runs Postgres %d.%d, which can fail to send the changes of a table that is published while it is being written to",
			s.Version, s.Minor).WithFix("upgrade it to %d.%d or later", s.Version, fixed)
	}
	return nil
}

// PublishesSchemas reports whether a publication can hold whole schemas.
func (s Server) PublishesSchemas() bool { return s.Version >= 15 }

// SynchronisesSlots reports whether a slot that is made here can be kept on a standby too.
func (s Server) SynchronisesSlots() bool { return s.Version >= 17 && !s.Standby }

// SendsGenerated reports whether pgoutput can send stored generated columns.
func (s Server) SendsGenerated() bool { return s.Version >= 18 }

// Identity names the log that the server writes. It differs for a rebuilt cluster or database.
func (s Server) Identity(ctx context.Context, repl *pgconn.PgConn) (string, error) {
	system, err := pglogrepl.IdentifySystem(ctx, repl)
	if err != nil {
		return "", Classify(fmt.Errorf("identify the source: %w", err))
	}
	return fmt.Sprintf("postgres:%s/%d", system.SystemID, s.DatabaseOID), nil
}
