package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// unalteredQuery reads the stamps of a table ($1), of its partition ($2), and of its place in a publication ($3).
const unalteredQuery = `
SELECT pg_current_snapshot()::text,
       coalesce((SELECT ` + stampSQL + ` FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1), ''),
       coalesce((SELECT ` + stampSQL + ` FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $2), ''),
       coalesce((SELECT ` + columnStampSQL + ` FROM pg_attribute WHERE attrelid = $1 AND attnum > 0), ''),
       coalesce((SELECT oid || ':' || xmin FROM pg_publication WHERE oid = $3), ''),
       coalesce((SELECT oid::text FROM pg_publication_rel WHERE (prrelid, prpubid) = ($1, $3)), '')`

// isUnaltered reports whether the latest catalog snapshot, which is older than the open transaction, still describes
// the table of a Relation message, and the partition that came with it. leaf is 0 if none did.
//
// The server describes a table again after every ANALYZE, and once for each partition. A catalog snapshot for each such
// message would cost the square of the number of tables.
func (st *streamer) isUnaltered(ctx context.Context, r *pg.Relation, leaf uint32) (bool, error) {
	catalog := st.latest
	was, pub := catalog.tables[r.OID], catalog.publication
	sameColumn := func(sent pg.RelationColumn, a pg.Attribute) bool {
		return sent.Name == a.Name && sent.Type == a.TypeRef
	}
	if was == nil || catalog.relations.byOID[r.OID].Parent != 0 || !slices.EqualFunc(r.Columns, was.sent, sameColumn) ||
		(leaf != 0 && !slices.ContainsFunc(was.partitions, func(p partition) bool { return p.OID == leaf })) {
		return false, nil
	}
	type stamps struct{ table, leaf, columns, publication, membership string }
	var seen pg.Visibility
	var now stamps
	err := st.source.conn.QueryRow(ctx, unalteredQuery, r.OID, leaf, pub.OID).Scan(&seen, &now.table, &now.leaf, &now.columns, &now.publication, &now.membership)
	var schemas map[uint32]membership
	if err == nil && len(pub.schemas) > 0 {
		schemas, err = readMembers(ctx, st.source.conn, publishedSchemasQuery, pub.OID)
	}
	if err != nil {
		return false, pg.Classify(fmt.Errorf("look for a schema change of table %s: %w", was, err))
	}
	return seen.SeesStreamed(st.xid) &&
		now == stamps{catalog.scope.stamps[r.OID], catalog.scope.stamps[leaf], was.ColumnStamp, pub.Stamp, pub.tables[r.OID].Stamp} &&
		maps.EqualFunc(schemas, pub.schemas, func(a, b membership) bool { return a.Stamp == b.Stamp }), nil
}
