package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// partition is a partition of a selected table, at any depth.
type partition struct {
	Root, OID uint32
	Name      string
	// Stamp changes when the partition is attached, truncated or rewritten, none of which shows in the log.
	Stamp string
	// CreatedAsPartition is set if the table has been a partition since it was created, so that all of its rows came
	// through the log.
	CreatedAsPartition bool
	// Creator is the transaction or subtransaction that created the partition.
	Creator  uint32
	Unlogged bool
	// WeakIdentity is set if the partition logs less of an old row than its root needs.
	WeakIdentity bool
}

// partitionsQuery avoids pg_partition_tree, which would wait for the lock of whoever is altering a partition. ATTACH
// updates each of a table's columns, so a column that still dates from the same command as ctid shows that the table
// was never attached. key is each table's part of the root's key index.
const partitionsQuery = `
WITH RECURSIVE tree AS (
  SELECT root, key, root AS oid, 'p'::"char" AS relkind, '' AS attached FROM ROWS FROM (unnest($1::oid[]), unnest($2::oid[])) AS roots (root, key)
  UNION ALL
  SELECT root, (SELECT indexrelid FROM pg_index WHERE indrelid = i.inhrelid AND key = (SELECT inhparent FROM pg_inherits WHERE inhrelid = indexrelid)),
         inhrelid, (SELECT relkind FROM pg_class WHERE oid = inhrelid), i.xmin::text
  FROM (SELECT * FROM tree WHERE relkind = 'p' OFFSET 0) parent, LATERAL (SELECT inhrelid, xmin FROM pg_inherits WHERE inhparent = parent.oid OFFSET 0) i
)
SELECT root, c.oid, c.oid::regclass::text, attached || '/' || c.relfilenode,
       c.relfilenode IN (0, c.oid) AND EXISTS (
         SELECT FROM pg_attribute own JOIN pg_attribute ctid ON (ctid.attrelid, ctid.attnum) = (own.attrelid, -1)
         WHERE own.attrelid = c.oid AND own.attnum > 0 AND own.attinhcount > 0 AND own.xmin = ctid.xmin AND own.cmin = ctid.cmin),
       (SELECT xmin::text::bigint FROM pg_attribute WHERE (attrelid, attnum) = (c.oid, -1)),
       c.relkind = 'f' OR c.relpersistence <> 'p',
       c.relkind = 'r' AND c.relreplident <> 'f' AND NOT EXISTS (
         SELECT FROM pg_index WHERE indexrelid = key AND CASE c.relreplident WHEN 'i' THEN indisreplident WHEN 'd' THEN indisprimary END)
FROM tree, LATERAL (SELECT * FROM pg_class WHERE oid = tree.oid OFFSET 0) c
WHERE c.oid <> root
ORDER BY c.oid`

// readPartitions returns the partitions of tables, by table.
func readPartitions(ctx context.Context, conn *pgx.Conn, classes []class) (map[uint32][]partition, error) {
	var roots, keys []uint32
	for _, c := range classes {
		if c.Partitioned {
			roots, keys = append(roots, c.OID), append(keys, c.KeyIndex)
		}
	}
	if roots == nil {
		return nil, nil
	}
	found, err := pg.Collect[partition](ctx, conn, partitionsQuery, roots, keys)
	if err != nil {
		return nil, fmt.Errorf("read the source's partitions: %w", err)
	}
	parts := map[uint32][]partition{}
	for _, p := range found {
		parts[p.Root] = append(parts[p.Root], p)
	}
	return parts, nil
}

// findPartition returns the name of the first partition that satisfies has, or "".
func (t *table) findPartition(has func(partition) bool) string {
	if i := slices.IndexFunc(t.partitions, has); i >= 0 {
		return t.partitions[i].Name
	}
	return ""
}

// partitionDrift says why the changes that a partition is about to send through its table cannot be taken for the
// table's changes, or returns "" if they can. The changes start in transaction tx.
func partitionDrift(entry *envelope.Table, root, leaf *pg.Relation, catalog *catalogSnapshot, tx pg.Transaction) string {
	now := catalog.tables[root.OID]
	if now == nil {
		return ""
	}
	i := slices.IndexFunc(now.partitions, func(p partition) bool { return p.OID == leaf.OID })
	switch {
	case i < 0:
		return "a partition was detached or dropped"
	// The creating transaction would truncate the partition in place, and leave no trace.
	case now.partitions[i].CreatedAsPartition && !catalog.visibility.Misses(tx) && catalog.visibility.BeganSince(now.partitions[i].Creator, tx.ID):
		return fmt.Sprintf("partition %s was filled by the transaction that created it", leaf.Name)
	case leaf.Identity != 'f' && !slices.Equal(identityOf(leaf), keyOf(entry, root)):
		return fmt.Sprintf("partition %s had another replica identity", leaf.Name)
	default:
		return ""
	}
}

func identityOf(r *pg.Relation) (names []string) {
	for _, column := range r.Columns {
		if column.InIdentity {
			names = append(names, column.Name)
		}
	}
	slices.Sort(names)
	return names
}

// keyOf returns the names of a table's key columns. Under REPLICA IDENTITY FULL the log does not have them, and after a
// rename the entry's names may be out of date, which costs a re-snapshot.
func keyOf(entry *envelope.Table, root *pg.Relation) (names []string) {
	if root.Identity != 'f' {
		return identityOf(root)
	}
	for _, i := range entry.Key {
		names = append(names, entry.Columns[i].Name)
	}
	slices.Sort(names)
	return names
}
