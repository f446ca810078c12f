package connector

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// descriptionInputs are what the description of a table was made from, apart from the log.
type descriptionInputs struct {
	catalogVersion string
	hidden         []debezium.TrackedColumn
}

// catalogVersionQuery digests the versions of the catalog rows that describe a table, its ancestors and its columns'
// types. It runs for each Relation message, so it is written to get one plan, which only looks rows up: OFFSET 0 rules
// out a join, and the subquery keeps the length of $2 from the planner.
const catalogVersionQuery = `
WITH RECURSIVE family (oid) AS (
  SELECT $1::oid UNION SELECT inhparent FROM family, LATERAL (SELECT inhparent FROM pg_inherits WHERE inhrelid = family.oid OFFSET 0) i),
types (oid) AS (
  SELECT unnest((SELECT $2::oid[]))
  UNION SELECT inside FROM types, LATERAL (SELECT unnest(ARRAY[typbasetype, typelem]) FROM pg_type WHERE oid = types.oid OFFSET 0) t (inside) WHERE types.oid >= 16384)
SELECT concat(count(*), '/', md5(string_agg(xmin::text, ' ' ORDER BY xmin::text))) FROM (
  SELECT xmin FROM pg_class WHERE oid = ANY(ARRAY(TABLE family) || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = $1))
  UNION ALL SELECT xmin FROM pg_index WHERE indrelid = $1
  UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = $1
  UNION ALL SELECT xmin FROM pg_attrdef WHERE adrelid = $1
  UNION ALL SELECT xmin FROM pg_publication_rel WHERE prrelid = $1
  UNION ALL SELECT xmin FROM pg_type WHERE oid = ANY(ARRAY(TABLE types))
  UNION ALL SELECT xmin FROM pg_enum WHERE enumtypid = ANY(ARRAY(TABLE types))) rows`

// describe returns the table of a Relation message, or nil if it is not captured. Most Relation messages only follow a
// reconnect or a VACUUM, so the compiled table is kept if nothing about it has changed.
func (t *task) describe(ctx context.Context, logged *pg.Relation) (*table, error) {
	if captured, err := t.catalog.captures(debezium.TableName{Schema: logged.Schema, Name: logged.Name}); !captured || err != nil {
		return nil, err
	}
	if err := t.awaitDDL(ctx, logged.OID); err != nil {
		return nil, err
	}
	types := make([]uint32, len(logged.Columns))
	for i, column := range logged.Columns {
		types[i] = column.Type.OID
	}
	var version string
	if err := t.conn.QueryRow(ctx, catalogVersionQuery, logged.OID, types).Scan(&version); err != nil {
		return nil, pg.Classify(fmt.Errorf("look for changes of table %s.%s: %w", logged.Schema, logged.Name, err))
	}
	before, id := t.tables[logged.OID], tableID(logged.OID)
	if before != nil && before.inputs.catalogVersion == version && reflect.DeepEqual(before.logged, logged) &&
		slices.Equal(before.inputs.hidden, t.catalog.hidden.Columns(id)) {
		return before, nil
	}
	table, err := t.catalog.streamed(ctx, t.conn, logged, before)
	if table != nil {
		table.inputs = descriptionInputs{version, slices.Clone(t.catalog.hidden.Columns(id))}
	}
	return table, err
}
