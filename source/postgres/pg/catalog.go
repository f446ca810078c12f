package pg

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Attribute is a column as pg_attribute describes it.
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

// attributesQuery passes no table to pg_get_expr, which would wait for that table's lock.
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

// Column returns the attribute as an envelope.Column.
func (a Attribute) Column() envelope.Column {
	c := envelope.Column{ID: int(a.Num), Name: a.Name, Type: a.Type.envelopeType(), Hints: a.Type.hints()}
	c.Hints.Required = a.NotNull
	c.Hints.Default = defaultValue(a.Default, a.Type)
	return c
}
