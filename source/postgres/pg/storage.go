package pg

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Storage says why SELECT may show rows of a table that neither its own pages nor its changes in the log hold. An
// ordinary table has the zero Storage.
type Storage struct {
	// Child is one of the tables that inherit from the table.
	Child string
	// Distributed is set if Citus keeps the table's rows in shards.
	Distributed bool
	// Method is the access method of the table or of a partition, if that is not a heap.
	Method string
}

// storageQuery ignores another session's temporary child, which adds no rows, and Percona's tde_heap, which is a heap
// whose pages are encrypted.
const storageQuery = `
WITH RECURSIVE tree AS (
  SELECT oid AS root, oid FROM unnest($1::oid[]) oid
  UNION ALL
  SELECT root, inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid JOIN pg_class p ON p.oid = inhparent AND p.relkind = 'p'
), found AS (
  SELECT inhparent AS root, nspname || '.' || relname AS child, NULL AS method
  FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid JOIN pg_namespace n ON n.oid = relnamespace
  WHERE inhparent = ANY($1) AND NOT relispartition AND relpersistence <> 't'
  UNION ALL
  SELECT root, NULL, amname::text FROM tree JOIN pg_class c USING (oid) JOIN pg_am am ON am.oid = relam
  WHERE relkind = 'r' AND amhandler <> 'heap_tableam_handler'::regproc AND amname <> 'tde_heap'
)
SELECT root, coalesce(min(child), ''), coalesce(min(method), '') FROM found GROUP BY root`

// ReadStorage returns the Storage of those tables that are not ordinary.
func ReadStorage(ctx context.Context, conn *pgx.Conn, tables []uint32) (map[uint32]Storage, error) {
	type row struct {
		OID           uint32
		Child, Method string
	}
	found, err := Collect[row](ctx, conn, storageQuery, tables)
	if err != nil {
		return nil, fmt.Errorf("read how the source's tables are stored: %w", err)
	}
	byTable := map[uint32]Storage{}
	for _, r := range found {
		byTable[r.OID] = Storage{Child: r.Child, Method: r.Method}
	}
	var hasCitus bool
	if err := conn.QueryRow(ctx, `SELECT to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL`).Scan(&hasCitus); err != nil {
		return nil, fmt.Errorf("look for the catalog of Citus: %w", err)
	}
	if !hasCitus {
		return byTable, nil
	}
	var distributed []uint32
	if err := conn.QueryRow(ctx, `SELECT array_agg(logicalrelid::oid) FROM pg_catalog.pg_dist_partition`).Scan(&distributed); err != nil {
		return nil, fmt.Errorf("read which tables Citus distributes: %w", err)
	}
	for _, oid := range distributed {
		byTable[oid] = Storage{Distributed: true}
	}
	return byTable, nil
}
