package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// identityCandidatesSQL lists the indexes that REPLICA IDENTITY USING INDEX accepts for the row c of pg_class, and whose
// columns every version of Postgres logs. The primary key and the narrowest come first.
const identityCandidatesSQL = `ARRAY(
  SELECT indexrelid FROM pg_index
  WHERE indrelid = c.oid AND indisunique AND indimmediate AND indisvalid AND indpred IS NULL AND indexprs IS NULL AND NOT EXISTS (
    SELECT FROM pg_attribute
    WHERE attrelid = c.oid AND attnum = ANY((indkey::int2[])[0:indnkeyatts - 1]) AND NOT (attnotnull AND attgenerated = ''))
  ORDER BY NOT indisprimary, indnkeyatts, indexrelid)`

// An identityIndex is an index of a selected table, or its part in a partition.
type identityIndex struct {
	Root, Table uint32
	Name        string
	Attnums     []int16
}

const identityIndexesQuery = `
WITH RECURSIVE parts (root, oid) AS (
  SELECT root, root FROM unnest($1::oid[]) root
  UNION ALL
  SELECT root, inhrelid FROM parts JOIN pg_inherits ON inhparent = parts.oid
)
SELECT root, indrelid, relname, (indkey::int2[])[0:indnkeyatts - 1] FROM parts JOIN pg_index ON indexrelid = parts.oid JOIN pg_class c USING (oid)`

// findIdentityIndexes chooses the indexes to suggest for the tables and the partitions that do not log their rows'
// identity.
func findIdentityIndexes(ctx context.Context, conn *pgx.Conn, tables []*table) error {
	candidates := func(t *table) []uint32 {
		if t.KeyIndex != 0 && !t.FullIdentity && t.findPartition(func(p partition) bool { return p.WeakIdentity }) != "" {
			return []uint32{t.KeyIndex}
		}
		return t.IdentityCandidates
	}
	var roots []uint32
	for _, t := range tables {
		roots = append(roots, candidates(t)...)
	}
	if roots == nil {
		return nil
	}
	found, err := pg.Collect[identityIndex](ctx, conn, identityIndexesQuery, roots)
	if err != nil {
		return fmt.Errorf("read the source's unique indexes: %w", err)
	}
	parts := map[uint32]map[uint32]identityIndex{}
	for _, index := range found {
		if parts[index.Root] == nil {
			parts[index.Root] = map[uint32]identityIndex{}
		}
		parts[index.Root][index.Table] = index
	}
	for _, t := range tables {
		unmirrored := func(num int16) bool { return columnIndex(t.Columns, int(num)) < 0 }
		for _, root := range candidates(t) {
			if t.identityIndexes == nil && !slices.ContainsFunc(parts[root][t.OID].Attnums, unmirrored) {
				t.identityIndexes = parts[root]
			}
		}
	}
	return nil
}

// identitySQL returns the statement that makes a table, or one of its partitions, log its rows' identity. An index is
// preferred, since FULL writes every old row to the log.
func (t *table) identitySQL(oid uint32, name string) string {
	if index, found := t.identityIndexes[oid]; found {
		return "ALTER TABLE " + name + " REPLICA IDENTITY USING INDEX " + pgx.Identifier{index.Name}.Sanitize()
	}
	return "ALTER TABLE " + name + " REPLICA IDENTITY FULL"
}
