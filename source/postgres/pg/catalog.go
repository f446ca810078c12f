package pg

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Attribute is a column, as the catalog has it.
type Attribute struct {
	Table      uint32
	Num        int16
	Name       string
	NotNull    bool
	Generated  string // "s" for stored, "v" for virtual
	Selectable bool
	Default    string // the expression, unless the column is generated
	TypeRef
	Type Type `db:"-"`
}

// Given the table, pg_get_expr would wait for its lock.
const attributesQuery = `
SELECT attrelid, attnum, attname, attnotnull, attgenerated::text, coalesce(has_column_privilege(attrelid, attnum, 'SELECT'), false),
       coalesce(CASE attgenerated WHEN '' THEN pg_get_expr(adbin, 0) END, ''), atttypid, atttypmod
FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid = ANY($1) AND attnum > 0 AND NOT attisdropped
ORDER BY attrelid, attnum`

// Attributes returns the columns of tables, by table and in order.
func Attributes(ctx context.Context, conn *pgx.Conn, tables ...uint32) (map[uint32][]Attribute, error) {
	attributes, err := Collect[Attribute](ctx, conn, attributesQuery, tables)
	if err != nil {
		return nil, fmt.Errorf("read the source's columns: %w", err)
	}
	refs := make([]TypeRef, len(attributes))
	for i, a := range attributes {
		refs[i] = a.TypeRef
	}
	types, err := ResolveTypes(ctx, conn, refs)
	if err != nil {
		return nil, err
	}
	byTable := map[uint32][]Attribute{}
	for _, a := range attributes {
		a.Type = types[a.TypeRef]
		byTable[a.Table] = append(byTable[a.Table], a)
	}
	return byTable, nil
}

// Column returns the attribute as changes describe it.
func (a Attribute) Column() envelope.Column {
	c := envelope.Column{ID: int(a.Num), Name: a.Name, Type: a.Type.envelopeType(), Hints: a.Type.hints()}
	c.Hints.Required = a.NotNull
	c.Hints.Default = defaultValue(a.Default, a.Type)
	return c
}

// Listing is how a publication publishes one table.
type Listing struct {
	OID     uint32
	Columns []string // nil for all
	Filter  string
	// Entry changes if the table leaves the publication and comes back.
	Entry string
}

// Postgres 14 has neither column lists nor row filters; going through JSON
// makes them NULL there.
const listingsQuery = `
SELECT c.oid, to_jsonb(p) -> 'attnames', coalesce(to_jsonb(p) ->> 'rowfilter', ''), concat(pub.oid, '/', entry.oid)
FROM pg_publication_tables p
JOIN pg_publication pub USING (pubname)
JOIN pg_namespace n ON n.nspname = p.schemaname
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = p.tablename
LEFT JOIN pg_publication_rel entry ON entry.prpubid = pub.oid AND entry.prrelid = c.oid
WHERE p.pubname = $1`

// Listings returns the tables of a publication.
func Listings(ctx context.Context, conn *pgx.Conn, publication string) (map[uint32]Listing, error) {
	listings, err := Collect[Listing](ctx, conn, listingsQuery, publication)
	if err != nil {
		return nil, fmt.Errorf("read publication %s: %w", publication, err)
	}
	byTable := make(map[uint32]Listing, len(listings))
	for _, l := range listings {
		byTable[l.OID] = l
	}
	return byTable, nil
}

// Sends reports whether the stream has a column's values.
func (l Listing) Sends(a Attribute, server Server) bool {
	unsent := a.Generated == "v" || (a.Generated == "s" && !server.SendsGenerated())
	return !unsent && (l.Columns == nil || slices.Contains(l.Columns, a.Name))
}
