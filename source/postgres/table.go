package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// table is a selected table as one catalog snapshot has it. It never changes, and later catalog snapshots share the
// same pointer until the table changes in the catalog.
type table struct {
	// Table has the columns that are mirrored, each with its Fill.
	*envelope.Table
	tableSummary

	all      []pg.Attribute // every live column
	sent     []pg.Attribute // the columns that the log carries, excluded or not
	excluded exclusions
	// resembling has the columns that are excluded only for their resemblance to another.
	resembling map[int16]columnRecord
	// hashed has the columns that are mirrored as hashes, and the dropped ones that were.
	hashed map[int16]columnRecord
	// computed has the inputs of each generated column that the log lacks, and that the server is asked for.
	computed map[int16][]int16
	// identityIndexes has the index to suggest as the replica identity of the table and of each partition, if any.
	identityIndexes map[uint32]identityIndex
	// queries is a cache, and so the one field that changes. Only the goroutine of the replication stream uses it.
	queries tableQueries
	// unknownMissingValue lists the columns whose value in older rows cannot be told.
	unknownMissingValue []int
}

// tableSummary is a description of a table that is cheap to read, and that differs whenever anything about the table
// does.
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
	// KeyConstraint is the OID of the key's constraint, which outlasts a REINDEX. For an index without a constraint it
	// is the OID of the index.
	KeyConstraint uint32
	// Readable is false for a role that was granted only some columns.
	SchemaUsable, Readable, RowSecurity bool
	// File changes with a rewrite or a TRUNCATE, and ColumnStamp with any DDL on a column.
	File        uint32
	ColumnStamp string
	LastAttnum  int16
	UserTypes   []uint32
	// IdentityCandidates are the indexes that could identify the rows of a table without a replica identity.
	IdentityCandidates []uint32
}

// columnStampSQL is an aggregate over a table's rows of pg_attribute.
const columnStampSQL = `count(*) || ':' || sum(xmin::text::bigint * attnum)`

// classesQuery reads a class for each OID. The key is the replica identity's index, and under FULL the primary key. A
// deferrable key does not count, because inside a transaction two rows may share it.
const classesQuery = `
SELECT c.oid, n.nspname, c.relname, c.relkind = 'p', c.relpersistence <> 'p', c.relreplident = 'f',
       coalesce(k.attnums, '{}'), coalesce(k.indexrelid, 0),
       coalesce((SELECT oid FROM pg_constraint WHERE conrelid = c.oid AND conindid = k.indexrelid AND contype IN ('p', 'u')), k.indexrelid, 0),
       coalesce(has_schema_privilege(n.oid, 'USAGE'), false), coalesce(has_table_privilege(c.oid, 'SELECT'), false), row_security_active(c.oid),
       c.relfilenode, coalesce(a.stamp, ''), c.relnatts, a.types,
       CASE WHEN k.indexrelid IS NULL AND c.relreplident <> 'f' THEN ` + identityCandidatesSQL + ` END
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN LATERAL (
  SELECT (indkey::int2[])[0:indnkeyatts - 1] AS attnums, indexrelid FROM pg_index
  WHERE indrelid = c.oid AND indimmediate AND indisvalid
    AND CASE c.relreplident WHEN 'i' THEN indisreplident WHEN 'n' THEN false ELSE indisprimary END
) k ON true,
LATERAL (
  SELECT ` + columnStampSQL + ` AS stamp, array_agg(DISTINCT atttypid) FILTER (WHERE atttypid >= 16384) AS types
  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0
) a
WHERE c.oid = ANY($1)
ORDER BY n.nspname, c.relname`

// readColumns reads the columns of the given tables of a catalog snapshot, and applies the exclusions to them.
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
	if err := s.findComputed(ctx, conn, tables); err != nil {
		return err
	}
	for _, t := range tables {
		s.setColumns(t, missingValues)
	}
	return findIdentityIndexes(ctx, conn, tables)
}

// setColumns sets the columns that the log has, the columns that are mirrored, and the key.
func (s *Source) setColumns(t *table, missingValues map[columnName][]string) {
	for _, a := range t.all {
		if t.listing.sends(a) {
			t.sent = append(t.sent, a)
		}
		if !t.carries(a) || t.excluded[a.Num] != "" {
			continue
		}
		column := a.Column()
		if t.hashes(a.Num) {
			column = s.cfg.HashKey.Column(column)
		}
		if t.computes(a.Num) && !slices.Contains(t.KeyAttnums, a.Num) {
			column.Hints.Required = false // An input may be gone by the time that it is read.
		}
		if t.computes(a.Num) || !s.setMissingValue(&column, a, missingValues[columnName{t.OID, a.Name}]) {
			t.unknownMissingValue = append(t.unknownMissingValue, column.ID)
		}
		t.Columns = append(t.Columns, column)
	}
	for _, num := range t.KeyAttnums {
		t.Key = append(t.Key, columnIndex(t.Columns, int(num)))
	}
}

func (t *table) hashes(num int16) bool { return t.hashed[num].excluded() }

// carries reports whether a column is mirrored, unless it is excluded.
func (t *table) carries(a pg.Attribute) bool { return t.listing.sends(a) || t.computes(a.Num) }

// sql returns the table's name, quoted.
func (t *table) sql() string { return pg.TableName(t.Table) }

// columnNames returns the names of the live columns, by attnum.
func (t *table) columnNames() map[int16]string {
	names := make(map[int16]string, len(t.all))
	for _, a := range t.all {
		names[a.Num] = a.Name
	}
	return names
}

// attribute returns the live column with an attnum.
func (t *table) attribute(num int16) (pg.Attribute, bool) {
	i, found := slices.BinarySearchFunc(t.all, num, func(a pg.Attribute, num int16) int { return int(a.Num - num) })
	if !found {
		return pg.Attribute{}, false
	}
	return t.all[i], true
}

// columnIndex returns the index of the column with an ID, or -1.
func columnIndex(columns []envelope.Column, id int) int {
	return slices.IndexFunc(columns, func(c envelope.Column) bool { return c.ID == id })
}

// keyIDs returns the IDs of the key's columns, with 0 for a column that is not mirrored.
func keyIDs(t *envelope.Table) []int {
	ids := make([]int, len(t.Key))
	for n, i := range t.Key {
		if i >= 0 {
			ids[n] = t.Columns[i].ID
		}
	}
	return ids
}
