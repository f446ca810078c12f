package connector

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source"
)

const nameParameter = "application_name"

// applicationNamePrefix returns the start of the application_name of every run of a connector.
func applicationNamePrefix(identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("tailrace %x ", sum[:8])
}

// withApplicationName gives a run's connections a name by which a later run can tell them from all others.
func withApplicationName(address *pgx.ConnConfig, identity string) *pgx.ConnConfig {
	if identity != "" {
		address = address.Copy()
		address.RuntimeParams[nameParameter] = applicationNamePrefix(identity) + rand.Text()[:8]
	}
	return address
}

// evictStaleRuns ends the connections of a worker that is frozen or unreachable, which would keep the slot for as long
// as its kernel answers. The connections are listed before this run's lease is checked. So they cannot belong to a
// later run, however long this process is frozen in between.
func (t *task) evictStaleRuns(ctx context.Context) error {
	if t.Identity == "" {
		return nil
	}
	var stale []string
	err := t.conn.QueryRow(ctx, `SELECT array_agg(DISTINCT application_name) FROM pg_stat_activity
		WHERE starts_with(application_name, $1) AND application_name <> $2`, applicationNamePrefix(t.Identity), t.address.RuntimeParams[nameParameter]).Scan(&stale)
	if err != nil || stale == nil {
		return err
	}
	if err := t.CheckLease(); err != nil {
		return source.Interrupted(err)
	}
	t.Logger.InfoContext(ctx, "ending the connections that an earlier run has left")
	_, err = t.conn.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ANY ($1) AND usename = session_user`, stale)
	return err
}
