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

// childrenSQL selects the rows of pg_class for the children of parent.oid. OFFSET 0 makes the planner look each row up,
// where it might read the whole catalog.
const childrenSQL = `SELECT c.* FROM pg_inherits, LATERAL (SELECT * FROM pg_class WHERE oid = inhrelid OFFSET 0) c WHERE inhparent = parent.oid OFFSET 0`

// storageQuery ignores another session's temporary child, which adds no rows, and Percona's tde_heap, which is a heap
// whose pages are encrypted.
const storageQuery = `
WITH RECURSIVE tree AS (
  SELECT root, c.oid, relkind, relhassubclass, relam FROM unnest($1::oid[]) root, LATERAL (SELECT * FROM pg_class WHERE oid = root OFFSET 0) c
  UNION ALL
  SELECT root, c.oid, c.relkind, c.relhassubclass, c.relam
  FROM (SELECT root, oid FROM tree WHERE relkind = 'p' OFFSET 0) parent, LATERAL (` + childrenSQL + `) c
), found AS (
  SELECT root, (SELECT nspname FROM pg_namespace WHERE oid = relnamespace) || '.' || relname AS child, NULL AS method
  FROM (SELECT root, oid FROM tree WHERE relkind <> 'p' AND relhassubclass OFFSET 0) parent, LATERAL (` + childrenSQL + `) c
  WHERE relpersistence <> 't'
  UNION ALL
  SELECT root, NULL, amname::text FROM tree JOIN pg_am am ON am.oid = relam
  WHERE relkind = 'r' AND amhandler <> 'heap_tableam_handler'::regproc AND amname <> 'tde_heap'
)
SELECT root, coalesce(min(child), ''), coalesce(min(method), '') FROM found GROUP BY root`

// ReadStorage returns the Storage of those tables that are not ordinary.
func ReadStorage(ctx context.Context, conn *pgx.Conn, tables []uint32) (map[uint32]Storage, error) {
	if len(tables) == 0 {
		return nil, nil
	}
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
	distributed, err := ReadDistributed(ctx, conn)
	for _, oid := range distributed {
		byTable[oid] = Storage{Distributed: true}
	}
	return byTable, err
}

// ReadDistributed returns the tables that Citus keeps in shards, in order.
func ReadDistributed(ctx context.Context, conn *pgx.Conn) (tables []uint32, err error) {
	var hasCitus bool
	if err := conn.QueryRow(ctx, `SELECT to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL`).Scan(&hasCitus); err != nil {
		return nil, fmt.Errorf("look for the catalog of Citus: %w", err)
	}
	if !hasCitus {
		return nil, nil
	}
	if err := conn.QueryRow(ctx, `SELECT ARRAY(SELECT logicalrelid::oid FROM pg_catalog.pg_dist_partition ORDER BY 1)`).Scan(&tables); err != nil {
		return nil, fmt.Errorf("read which tables Citus distributes: %w", err)
	}
	return tables, nil
}
