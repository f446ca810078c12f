package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// table is a selected table as the catalog had it at one look. It never
// changes, and keeps its address from look to look until the catalog does.
type table struct {
	// Table has the columns that are mirrored, each with its Fill.
	*envelope.Table
	tableSummary

	all      []pg.Attribute // every live column
	sent     []pg.Attribute // those that the log carries, excluded or not
	excluded exclusions
	// resembling has those of them that are excluded only for their likeness to another.
	resembling map[int16]columnRecord
	// unknownMissingValue lists the columns whose value in older rows cannot be told.
	unknownMissingValue []int
}

// tableSummary is cheap to read, and differs whenever anything about a table does.
type tableSummary struct {
	class
	selector   string
	listing    listing
	partitions []partition
	storage    storage
	types      map[uint32]typeStamp
}

// class is a table's row of classesQuery.
type class struct {
	OID                uint32
	Namespace, Relname string
	Partitioned        bool
	Unlogged           bool
	FullIdentity       bool
	KeyAttnums         []int16
	KeyIndex           uint32
	// KeyConstraint outlasts a REINDEX. For a bare index it is that index.
	KeyConstraint uint32
	// Readable is false for a role that was granted only some columns.
	SchemaUsable, Readable, RowSecurity bool
	// File changes with a rewrite or a TRUNCATE, and ColumnStamp with any DDL on a column.
	File        uint32
	ColumnStamp string
	LastAttnum  int16
	UserTypes   []uint32
}

// The key is the replica identity's index, and under FULL the primary key. A
// deferrable one does not count: inside a transaction it may be held twice.
const classesQuery = `
SELECT c.oid, n.nspname, c.relname, c.relkind = 'p', c.relpersistence <> 'p', c.relreplident = 'f',
       coalesce(k.attnums, '{}'), coalesce(k.indexrelid, 0),
       coalesce((SELECT oid FROM pg_constraint WHERE conrelid = c.oid AND conindid = k.indexrelid AND contype IN ('p', 'u')), k.indexrelid, 0),
       coalesce(has_schema_privilege(n.oid, 'USAGE'), false), coalesce(has_table_privilege(c.oid, 'SELECT'), false), row_security_active(c.oid),
       c.relfilenode, coalesce(a.stamp, ''), c.relnatts, a.types
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN LATERAL (
  SELECT (indkey::int2[])[0:indnkeyatts - 1] AS attnums, indexrelid FROM pg_index
  WHERE indrelid = c.oid AND indimmediate AND indisvalid
    AND CASE c.relreplident WHEN 'i' THEN indisreplident WHEN 'n' THEN false ELSE indisprimary END
) k ON true,
LATERAL (
  SELECT count(*) || ':' || sum(xmin::text::bigint * attnum) AS stamp, array_agg(DISTINCT atttypid) FILTER (WHERE atttypid >= 16384) AS types
  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
) a
WHERE c.oid = ANY($1)
ORDER BY n.nspname, c.relname`

// readColumns reads the columns of some of a look's tables.
func (s *Source) readColumns(ctx context.Context, conn *pgx.Conn, catalog *catalogSnapshot, tables []*table) error {
	oids := make([]uint32, len(tables))
	for i, t := range tables {
		oids[i] = t.OID
	}
	attributes, err := pg.Attributes(ctx, conn, oids...)
	if err != nil {
		return err
	}
	missingValues, err := readMissingValues(ctx, conn, tables)
	if err != nil {
		return err
	}
	for _, t := range tables {
		t.Table = &envelope.Table{ID: s.ids.of(t.OID), Database: s.server.Database, Schema: t.Namespace, Name: t.Relname}
		t.all = attributes[t.OID]
	}
	if err := s.exclude(ctx, conn, catalog, tables); err != nil {
		return err
	}
	for _, t := range tables {
		for _, a := range t.all {
			if !t.listing.sends(a) {
				continue
			}
			t.sent = append(t.sent, a)
			if t.excluded[a.Num] != "" {
				continue
			}
			column := a.Column()
			if !s.setMissingValue(&column, a, missingValues[columnName{t.OID, a.Name}]) {
				t.unknownMissingValue = append(t.unknownMissingValue, column.ID)
			}
			t.Columns = append(t.Columns, column)
		}
		for _, num := range t.KeyAttnums {
			t.Key = append(t.Key, columnIndex(t.Columns, int(num)))
		}
	}
	return nil
}

// sql returns the table's name, quoted.
func (t *table) sql() string { return pg.TableName(t.Table) }

// columnNames returns those of the live columns, by attnum.
func (t *table) columnNames() map[int16]string {
	names := make(map[int16]string, len(t.all))
	for _, a := range t.all {
		names[a.Num] = a.Name
	}
	return names
}

// attribute returns the live column with a number.
func (t *table) attribute(num int16) (pg.Attribute, bool) {
	i, found := slices.BinarySearchFunc(t.all, num, func(a pg.Attribute, num int16) int { return int(a.Num - num) })
	if !found {
		return pg.Attribute{}, false
	}
	return t.all[i], true
}

// columnIndex returns -1 for an id that none of the columns has.
func columnIndex(columns []envelope.Column, id int) int {
	return slices.IndexFunc(columns, func(c envelope.Column) bool { return c.ID == id })
}

// keyIDs returns the ids of the key's columns, with 0 for one that is not mirrored.
func keyIDs(t *envelope.Table) []int {
	ids := make([]int, len(t.Key))
	for n, i := range t.Key {
		if i >= 0 {
			ids[n] = t.Columns[i].ID
		}
	}
	return ids
}
