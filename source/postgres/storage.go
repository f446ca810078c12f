package postgres

import (
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

type storage = pg.Storage

// validateStorage rejects a table whose mirror would lack rows that SELECT shows.
func (t *table) validateStorage() error {
	switch s := t.storage; {
	case s.Distributed:
		return check.Errorf("table %s is a Citus table, whose rows are in shards and would be missing from its mirror", t).
			WithFix("leave it out with --exclude-tables")
	case s.Child != "":
		return check.Errorf("table %s is an inheritance parent or a TimescaleDB hypertable, and its mirror would lack the rows of its child %s", t, s.Child).
			WithFix("leave it out with --exclude-tables and mirror its children, or use declarative partitioning")
	case s.Method != "":
		return check.Errorf("table %s or a partition of it uses the access method %s, whose changes may be missing from the log", t, s.Method).
			WithFix("store it in a heap, or leave it out with --exclude-tables")
	default:
		return nil
	}
}
