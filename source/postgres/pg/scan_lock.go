package pg

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// ErrAltered means that DDL has made a table unreadable in a snapshot. The other tables can still be read in it.
var ErrAltered = source.Interrupted(errors.New("it needs a new snapshot"))

// hold calls read while the scan's table is locked, after checking that it is still the table that the snapshot saw.
// See LockWatcher.Hold.
func (s *Scanner) hold(ctx context.Context, conn *pgx.Conn, scan *Scan, read func(contended <-chan struct{}) error) error {
	err := s.watcher.Hold(ctx, conn, func(contended <-chan struct{}) error {
		if err := scan.lock(ctx, conn); err != nil {
			return err
		}
		return read(contended)
	})
	if errors.Is(err, ErrYielded) && conn == s.Conn && ctx.Err() == nil { // A watcher that is cancelled assumes a waiter.
		s.Logger.InfoContext(ctx, "the snapshot yields to a statement that waits for its table, and then goes on", "table", scan.Table.String())
	}
	return err
}

// lock plans the scan's query, which locks all that it reads. LOCK TABLE would reject a role that was granted only some
// columns.
func (scan *Scan) lock(ctx context.Context, conn *pgx.Conn) error {
	result := conn.PgConn().ExecParams(ctx, "SELECT * FROM ("+scan.Query+"\n) scanned LIMIT 0", nil, nil, nil, nil)
	fields := slices.Clone(result.FieldDescriptions())
	_, err := result.Close()
	gone := HasCode(err, pgerrcode.UndefinedTable) || HasCode(err, pgerrcode.UndefinedColumn) || HasCode(err, pgerrcode.InvalidSchemaName)
	switch {
	case gone && !scan.Whole:
		return fmt.Errorf("table %s, or a column of it, was renamed or dropped during the snapshot: %w", scan.Table, ErrAltered)
	case err != nil:
		return err
	}
	if err := CheckNotReplaced(ctx, conn, scan.OID, scan.Table); err != nil || scan.Whole {
		return err
	}
	return scan.checkColumns(ctx, conn, fields)
}

// sameColumnsQuery accepts any type for a column of a domain, since the server describes such a field by its base type.
const sameColumnsQuery = `
SELECT count(*) = cardinality($2::int2[])
FROM unnest($2::int2[], $3::text[], $4::oid[]) AS field (num, name, type)
JOIN pg_attribute ON attrelid = $1 AND attnum = num AND attname = name
JOIN pg_type t ON t.oid = atttypid
WHERE atttypid = type OR typtype = 'd'`

// checkColumns fails unless the names in the query still mean the columns that the snapshot's catalog has.
func (scan *Scan) checkColumns(ctx context.Context, conn *pgx.Conn, fields []pgconn.FieldDescription) error {
	nums, names, types := []int16{}, []string{}, []uint32{}
	for _, f := range fields {
		if f.TableOID == scan.OID {
			nums, names, types = append(nums, int16(f.TableAttributeNumber)), append(names, f.Name), append(types, f.DataTypeOID)
		}
	}
	var same bool
	if err := conn.QueryRow(ctx, sameColumnsQuery, scan.OID, nums, names, types).Scan(&same); err != nil || same {
		return err
	}
	return fmt.Errorf("a column of table %s was replaced or given another type during the snapshot: %w", scan.Table, ErrAltered)
}

// replacedQuery relies on the catalog's tables answering as of the snapshot, and its functions as of the present. A
// partition that is younger than the snapshot has no row in pg_class, and no rows to read.
const replacedQuery = `
WITH RECURSIVE was (oid) AS (
  SELECT $1::oid UNION SELECT inhrelid FROM pg_inherits JOIN was ON inhparent = was.oid WHERE NOT inhdetachpending
), now (oid) AS (SELECT $1::oid UNION SELECT relid FROM pg_partition_tree($1::oid))
SELECT to_regclass($2)::oid IS DISTINCT FROM $1::oid OR EXISTS (
  SELECT FROM pg_class
  WHERE oid = ANY (ARRAY(TABLE was UNION TABLE now)) AND relkind = 'r'
    AND (oid NOT IN (TABLE was) OR (relispartition AND oid NOT IN (TABLE now)) OR relfilenode IS DISTINCT FROM pg_relation_filenode(oid)))`

// CheckNotReplaced returns an ErrAltered if a table was rewritten or swapped, or had a partition attached
// or detached, after the connection's snapshot was taken. The snapshot then sees it empty, or sees other rows.
func CheckNotReplaced(ctx context.Context, conn *pgx.Conn, oid uint32, t *envelope.Table) error {
	var replaced bool
	switch err := conn.QueryRow(ctx, replacedQuery, oid, TableName(t)).Scan(&replaced); {
	case err != nil:
		return Classify(fmt.Errorf("snapshot table %s: %w", t, err))
	case replaced:
		return fmt.Errorf("table %s was rewritten during the snapshot: %w", t, ErrAltered)
	default:
		return nil
	}
}
