package slotguard

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/internal/ui/humanize"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Usage is what a slot costs its server.
type Usage struct {
	Name     string `json:"name"`
	Database string `json:"database"`
	Active   bool   `json:"active"`
	// Lost is set once the server has invalidated it.
	Lost bool `json:"lost"`
	// Unread is the bytes of WAL after its position, and Retained those that it keeps.
	Unread   uint64 `json:"unread_bytes"`
	Retained uint64 `json:"retained_bytes"`
	// Room is how many more may be written before max_slot_wal_keep_size, or nil if that is not set.
	Room *uint64 `json:"room_bytes"`

	here string // the connection's database
}

// List returns the server's logical slots whose names have a prefix, in order.
func List(ctx context.Context, conn *pgx.Conn, prefix string) ([]Usage, error) {
	rows, _ := conn.Query(ctx, `
		SELECT slot_name, database, active, wal_status IS NOT DISTINCT FROM 'lost',
		       greatest(tip - confirmed_flush_lsn, 0)::bigint, greatest(tip - restart_lsn, 0)::bigint,
		       CASE WHEN safe_wal_size < 0 THEN 0 ELSE safe_wal_size END, current_database()
		FROM pg_replication_slots, (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END) AS log (tip)
		WHERE slot_type = 'logical' AND starts_with(slot_name, $1) ORDER BY slot_name`, prefix) // CollectRows has the error
	all, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (u Usage, err error) {
		err = row.Scan(&u.Name, &u.Database, &u.Active, &u.Lost, &u.Unread, &u.Retained, &u.Room, &u.here)
		return u, err
	})
	if err != nil {
		return nil, pg.Classify(fmt.Errorf("read the replication slots: %w", err))
	}
	return all, nil
}

// Find returns nil unless the connection's database has a slot of that name.
func Find(ctx context.Context, conn *pgx.Conn, name string) (*Usage, error) {
	found, err := List(ctx, conn, name)
	if len(found) == 0 || found[0].Name != name || !found[0].Local() {
		return nil, err
	}
	return &found[0], nil
}

// Local reports whether it belongs to the database that was asked.
func (u Usage) Local() bool { return u.Database == u.here }

// Summary says what it retains, to follow its name.
func (u Usage) Summary() string {
	switch retains := "retains " + humanize.Bytes(u.Retained) + " of WAL"; {
	case u.Lost:
		return "has lost WAL that it needs"
	case u.Room != nil:
		return retains + ", " + humanize.Bytes(*u.Room) + " short of max_slot_wal_keep_size"
	default:
		return retains
	}
}
