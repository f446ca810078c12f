package slotguard

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/metrics"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// List returns the server's logical slots whose names have a prefix, in order.
func List(ctx context.Context, conn *pgx.Conn, prefix string) ([]metrics.SlotUsage, error) {
	// CollectRows returns the query's error.
	rows, _ := conn.Query(ctx, `
		SELECT slot_name, database, active, wal_status IS NOT DISTINCT FROM 'lost',
		       greatest(tip - confirmed_flush_lsn, 0)::bigint, greatest(tip - restart_lsn, 0)::bigint,
		       CASE WHEN safe_wal_size < 0 THEN 0 ELSE safe_wal_size END, database = current_database()
		FROM pg_replication_slots, (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END) AS log (tip)
		WHERE slot_type = 'logical' AND starts_with(slot_name, $1) ORDER BY slot_name`, prefix)
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (u metrics.SlotUsage, err error) {
		err = row.Scan(&u.Name, &u.Database, &u.Active, &u.Lost, &u.Unread, &u.Retained, &u.Room, &u.Local)
		return u, err
	})
	if err != nil {
		return nil, pg.Classify(fmt.Errorf("read the replication slots: %w", err))
	}
	return all, nil
}

// Find returns the usage of a slot, or nil unless the connection's database has a slot of that name.
func Find(ctx context.Context, conn *pgx.Conn, name string) (*metrics.SlotUsage, error) {
	found, err := List(ctx, conn, name)
	if len(found) == 0 || found[0].Name != name || !found[0].Local {
		return nil, err
	}
	return &found[0], nil
}
