package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// relation is a table's row of relationsQuery.
type relation struct {
	OID uint32
	debezium.TableName
	Partitioned, Partition, Logged bool
	Identity, IdentityIndex        string
	// Identified is false if Postgres cannot publish the table's updates and deletes.
	Identified bool
	// IdentityColumns are the columns of the index that is the table's replica identity.
	IdentityColumns []string
	// Key is the primary key, or else the first unique index by name that has no expression.
	Key           []string
	EstimatedRows float32
	// Ancestors are the tables of which the table is a partition or a child, at any depth.
	Ancestors []uint32
	// DeferredColumns are the columns of the table's DEFERRABLE unique constraints.
	DeferredColumns []string
	// LastAttnum is the highest attnum, dropped columns included. ColumnList is set if a publication has a column list
	// for the table.
	LastAttnum int16
	ColumnList bool
	captured   bool `db:"-"`
}

// identifiedSQL tells whether the table c of pg_class has a replica identity that can be published.
// Unlike pg_get_replica_identity_index, it does not wait for the table's lock.
const identifiedSQL = `CASE c.relreplident
  WHEN 'f' THEN NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v' AND NOT attisdropped)
  ELSE EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indimmediate
               AND (c.relreplident = 'd' AND indisprimary OR c.relreplident = 'i' AND indisreplident)) END`

const relationsQuery = `
SELECT c.oid, n.nspname, c.relname, c.relkind = 'p', c.relispartition, c.relpersistence = 'p', c.relreplident::text,
       coalesce((SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = c.oid AND indisreplident), ''),
       ` + identifiedSQL + `,
       ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY((indkey::int2[])[0:indnkeyatts - 1])
             WHERE indrelid = c.oid AND CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END),
       (SELECT ARRAY(SELECT attname::text FROM unnest((indkey::int2[])[0:indnkeyatts - 1]) WITH ORDINALITY k (num, place)
                     JOIN pg_attribute ON (attrelid, attnum) = (c.oid, num) ORDER BY place)
        FROM pg_index JOIN pg_class i ON i.oid = indexrelid
        WHERE indrelid = c.oid AND indisunique AND indexprs IS NULL
        ORDER BY NOT indisprimary, NOT indisclustered, i.relname LIMIT 1),
       c.reltuples,
       ARRAY(WITH RECURSIVE above (oid) AS (
               SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = above.oid)
             SELECT oid FROM above),
       ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey) WHERE indrelid = c.oid AND indisunique AND NOT indimmediate),
       c.relnatts, EXISTS (SELECT FROM pg_publication_rel r WHERE prrelid = c.oid AND to_jsonb(r) ->> 'prattrs' IS NOT NULL)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' AND ($1::oid[] IS NULL OR c.oid = ANY($1))
ORDER BY n.nspname, c.relname`

func (r relation) sql() string { return pgx.Identifier{r.Schema, r.Name}.Sanitize() }

// lacksIdentity reports whether Postgres rejects UPDATE and DELETE on the table while a publication publishes those
// operations.
func (r relation) lacksIdentity() bool { return r.Logged && !r.Identified && !r.Partitioned }

// schema returns the table's schema, without its columns.
func (r relation) schema() tableSchema {
	return tableSchema{TableName: r.TableName, oid: r.OID, key: r.Key, ancestors: r.Ancestors}
}

// catalog describes tables: as they are now for snapshots, and as the log says they were for streamed changes.
type catalog struct {
	settings    *debezium.Settings
	emit        *debezium.Emitter
	server      pg.Server
	publication *publicationConfig
	hidden      *debezium.HiddenColumns
}

// openCatalog describes every captured table once, so that any table's problems are known before anything is created in
// the database.
func openCatalog(ctx context.Context, t *task) (*catalog, error) {
	c := &catalog{settings: t.Settings(), emit: t.Emit, server: t.server, publication: &t.publication}
	if err := c.openHidden(ctx, t); err != nil {
		return nil, err
	}
	tables, err := c.tables(ctx, t.conn)
	if err != nil {
		return nil, err
	}
	for _, name := range t.Settings().Signals.Tables {
		if !slices.ContainsFunc(tables, func(t *table) bool { return t.holdsSignals }) {
			t.Logger.WarnContext(ctx, "signal.data.collection does not exist yet", "table", name,
				"fix", "create it with the columns id, type and data")
		}
	}
	definitions := make([]*envelope.Table, len(tables))
	var formerNames []string
	for i, table := range tables {
		definitions[i] = table.Table.Table
		for _, h := range table.schema.hidings {
			if h.As != "" {
				formerNames = append(formerNames, h.As)
			}
		}
	}
	if err := t.Settings().CheckCount(len(tables), t.Logger); err != nil {
		return c, err
	}
	return c, errors.Join(t.Settings().CheckHidingPatterns(definitions, t.Logger, formerNames...), t.checkKeys(ctx, tables))
}

// relations returns the tables with the given OIDs that still exist. Without OIDs, it returns all tables.
func (c *catalog) relations(ctx context.Context, conn *pgx.Conn, oids ...uint32) ([]relation, error) {
	found, err := pg.Collect[relation](ctx, conn, relationsQuery, oids)
	if err != nil {
		return nil, fmt.Errorf("read the source's tables: %w", err)
	}
	for i := range found {
		if found[i].captured, err = c.captures(found[i].TableName); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (c *catalog) captures(name debezium.TableName) (bool, error) {
	if name.Name == "spatial_ref_sys" { // This table belongs to PostGIS, and Debezium counts it as a system table.
		return false, nil
	}
	if pg.IsScratch(name.Schema, name.Name) && !c.settings.IsNamed(name) {
		return false, nil
	}
	return c.settings.Captures(name)
}

// tables compiles the captured ones among the tables that relations returns. Each has the columns that its streamed
// changes would have.
func (c *catalog) tables(ctx context.Context, conn *pgx.Conn, oids ...uint32) ([]*table, error) {
	relations, err := c.relations(ctx, conn, oids...)
	if err == nil {
		err = c.track(ctx, conn, relations)
	}
	if err != nil {
		return nil, err
	}
	relations, oids = slices.DeleteFunc(relations, func(r relation) bool { return !r.captured }), nil
	for _, r := range relations {
		oids = append(oids, r.OID)
	}
	attributes, err := pg.Attributes(ctx, conn, oids...)
	if err != nil {
		return nil, err
	}
	listings, err := c.listings(ctx, conn)
	if err != nil {
		return nil, err
	}
	tables := make([]*table, len(relations))
	for i, r := range relations {
		s := r.schema()
		for _, a := range attributes[r.OID] {
			if listings[r.OID].Sends(a, c.server) {
				s.columns = append(s.columns, a)
				s.hidings = append(s.hidings, c.hidden.Hiding(tableID(r.OID), int(a.Num), a.Name))
			} else {
				c.emit.WarnOnce("column is generated or unpublished, so no record has it", "", &envelope.Table{Schema: r.Schema, Name: r.Name}, a.Name)
			}
		}
		if tables[i], err = c.compile(s); err != nil {
			return nil, err
		}
		tables[i].now, tables[i].rowFilter = r, listings[r.OID].Filter
	}
	return tables, nil
}

// listings returns the column lists and row filters of both publications.
func (c *catalog) listings(ctx context.Context, conn *pgx.Conn) (map[uint32]pg.PublicationEntry, error) {
	listings, err := pg.ReadPublication(ctx, conn, c.publication.insertsName())
	if err != nil {
		return nil, err
	}
	main, err := pg.ReadPublication(ctx, conn, c.publication.name)
	maps.Copy(listings, main)
	return listings, err
}

// streamed returns the table that a Relation message describes, or nil if it is not captured. The message has only
// names and types. The rest comes from the catalog, which may have changed since, and failing that from the table's
// previous version.
func (c *catalog) streamed(ctx context.Context, conn *pgx.Conn, logged *pg.Relation, before *table) (*table, error) {
	s := tableSchema{TableName: debezium.TableName{Schema: logged.Schema, Name: logged.Name}, oid: logged.OID, streamed: true}
	if captured, err := c.captures(s.TableName); !captured || err != nil {
		return nil, err
	}
	refs := make([]pg.TypeRef, len(logged.Columns))
	for i, column := range logged.Columns {
		refs[i] = column.Type
	}
	relations, relationsErr := c.relations(ctx, conn, logged.OID)
	attributes, attributesErr := pg.Attributes(ctx, conn, logged.OID)
	types, typesErr := pg.ResolveTypes(ctx, conn, refs)
	if err := cmp.Or(relationsErr, attributesErr, typesErr); err != nil {
		return nil, pg.Classify(err)
	}

	now, known := relation{OID: s.oid, TableName: s.TableName}, attributes[logged.OID]
	if before != nil {
		now, known = before.now, append(known, before.schema.columns...)
	}
	if len(relations) > 0 {
		now = relations[0]
	}
	var identity []string
	for _, column := range logged.Columns {
		s.columns = append(s.columns, loggedAttribute(column, logged.Identity, known, types))
		if column.InIdentity {
			identity = append(identity, column.Name)
		}
	}
	// The default identity is the primary key as it was then.
	s.key = now.Key
	if logged.Identity == 'd' && identity != nil && !slices.Equal(slices.Sorted(slices.Values(s.key)), slices.Sorted(slices.Values(identity))) {
		s.key = identity
	}

	var err error
	s.ancestors = now.Ancestors
	if s.hidings, err = c.loggedHidings(ctx, conn, s, now, attributes[logged.OID]); err != nil {
		return nil, pg.Classify(err)
	}

	t := before
	if before == nil || !reflect.DeepEqual(before.schema, s) {
		if t, err = c.compile(s); err != nil {
			return nil, err
		}
	}
	t.now, t.logged = now, logged
	return t, nil
}

// loggedAttribute completes a column of a Relation message with what is known of it from the catalog.
func loggedAttribute(column pg.RelationColumn, identity byte, known []pg.Attribute, types map[pg.TypeRef]pg.Type) (a pg.Attribute) {
	if i := slices.IndexFunc(known, func(a pg.Attribute) bool { return a.Name == column.Name }); i >= 0 {
		a = known[i]
	}
	a.Name, a.TypeRef, a.NotNull = column.Name, column.Type, a.NotNull || (column.InIdentity && identity != 'f')
	if resolved, exists := types[column.Type]; exists {
		a.Type = resolved
	} else if i := slices.IndexFunc(known, func(a pg.Attribute) bool { return a.TypeRef == column.Type }); i >= 0 {
		a.Type = known[i].Type
	} else { // The type has been dropped since, and its values still arrive as text.
		a.Type = pg.Type{SQL: "text", Name: "text", BaseName: "text"}
	}
	return a
}
