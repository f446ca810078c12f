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
	// Leaf is set unless the partition has partitions of its own. Parent is 0 for a partition of the root.
	Leaf   bool
	Parent uint32
	// ParentKey has the root's attnums for the parent's partition key. It is empty unless comparableKeySQL accepts that
	// key. Bound is the partition's bound as SQL.
	ParentKey []int
	Bound     string
}

// comparableKeySQL returns the attnums in parent.root of the partition key of parent.oid, if a row's values tell its
// partition in the same way in Postgres, in compareValues and in a target. So it returns NULL for a hash, an expression,
// an operator class of the user's, a range of text or labels, and a collation under which different text can be equal.
const comparableKeySQL = `
SELECT CASE WHEN bool_and(coalesce(opcdefault AND coalesce(collisdeterministic, true) AND (
         own.atttypid = ANY ('{int2,int4,int8,numeric,date,timestamp,timestamptz,uuid}'::regtype[])
         OR partstrat = 'l' AND (own.atttypid = ANY ('{bool,text,varchar}'::regtype[]) OR typtype = 'e' OR own.atttypid = 'bpchar'::regtype AND own.atttypmod > 0)), false))
       THEN array_agg((SELECT attnum::int FROM pg_attribute WHERE (attrelid, attname) = (parent.root, own.attname)) ORDER BY place) END
FROM pg_partitioned_table
CROSS JOIN unnest(partattrs::int2[], partclass::oid[], partcollation::oid[]) WITH ORDINALITY AS part (num, class, coll, place)
LEFT JOIN pg_attribute own ON (own.attrelid, own.attnum) = (partrelid, num)
LEFT JOIN pg_type ON pg_type.oid = own.atttypid
LEFT JOIN pg_opclass ON pg_opclass.oid = class
LEFT JOIN LATERAL (SELECT bool_and(collisdeterministic) AS collisdeterministic FROM pg_collation WHERE oid IN (coll, own.attcollation)) collations ON true
WHERE partrelid = parent.oid AND partstrat <> 'h'`

// partitionsQuery avoids pg_partition_tree, which would wait for the lock of whoever is altering a partition. ATTACH
// updates each of a table's columns, so a column that still dates from the same command as ctid shows that the table
// was never attached. key is each table's part of the root's key index. pg_get_expr is passed no table, since it would
// wait for that table's lock.
const partitionsQuery = `
WITH RECURSIVE tree AS (
  SELECT root, key, root AS oid, 'p'::"char" AS relkind, '' AS attached, 0::oid AS parent, NULL::int[] AS parent_key
  FROM ROWS FROM (unnest($1::oid[]), unnest($2::oid[])) AS roots (root, key)
  UNION ALL
  SELECT root, (SELECT indexrelid FROM pg_index WHERE indrelid = i.inhrelid AND key = (SELECT inhparent FROM pg_inherits WHERE inhrelid = indexrelid)),
         inhrelid, (SELECT relkind FROM pg_class WHERE oid = inhrelid), i.xmin::text, parent.oid, parent.partition_key
  FROM (SELECT *, (` + comparableKeySQL + `) AS partition_key FROM tree parent WHERE relkind = 'p' OFFSET 0) parent,
       LATERAL (SELECT inhrelid, xmin FROM pg_inherits WHERE inhparent = parent.oid OFFSET 0) i
)
SELECT root, c.oid, c.oid::regclass::text, attached || '/' || c.relfilenode,
       c.relfilenode IN (0, c.oid) AND EXISTS (
         SELECT FROM pg_attribute own JOIN pg_attribute ctid ON (ctid.attrelid, ctid.attnum) = (own.attrelid, -1)
         WHERE own.attrelid = c.oid AND own.attnum > 0 AND own.attinhcount > 0 AND own.xmin = ctid.xmin AND own.cmin = ctid.cmin),
       (SELECT xmin::text::bigint FROM pg_attribute WHERE (attrelid, attnum) = (c.oid, -1)),
       c.relkind = 'f' OR c.relpersistence <> 'p',
       c.relkind = 'r' AND c.relreplident <> 'f' AND NOT EXISTS (
         SELECT FROM pg_index WHERE indexrelid = key AND CASE c.relreplident WHEN 'i' THEN indisreplident WHEN 'd' THEN indisprimary END),
       c.relkind <> 'p', coalesce(nullif(parent, root), 0), parent_key, coalesce(pg_get_expr(c.relpartbound, 0), '')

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

const reasonDeparted = "a partition was detached or dropped"

// partitionChange describes a change of a table's partitions that the log does not show, or returns "".
func partitionChange(m *tableMeta, now *table) string {
	switch before, after, _ := m.changedPartitions(now); {
	case len(after) > 0:
		name := now.findPartition(func(p partition) bool { return p.OID == after[0] })
		return fmt.Sprintf("partition %s was attached, truncated or rewritten", name)
	case len(before) > 0:
		return reasonDeparted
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
