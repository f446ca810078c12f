package connector

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// These functions find the columns whose values come from other columns, which may be hidden.

// rowTypesQuery finds the tables whose row types are a part of the given types, through any domains, arrays, ranges and
// composites.
const rowTypesQuery = `
WITH RECURSIVE parts (whole, part) AS (
  SELECT type, type FROM unnest($1::oid[]) AS type
  UNION
  SELECT whole, inside.type FROM parts JOIN pg_type t ON t.oid = part, LATERAL (
    VALUES (t.typbasetype), (t.typelem)
    UNION SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
    UNION SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0) inside (type))
SELECT whole, typrelid FROM parts JOIN pg_type ON oid = part WHERE typrelid <> 0 ORDER BY 1, 2`

// readRowTypes returns, for the types of the given tables' columns, the tables whose rows they hold.
func readRowTypes(ctx context.Context, conn *pgx.Conn, schemas []tableSchema) (map[uint32][]uint32, error) {
	const firstUserOID = 16384
	types, holds := map[uint32]bool{}, map[uint32][]uint32{}
	for _, s := range schemas {
		for _, a := range s.columns {
			if a.OID >= firstUserOID {
				types[a.OID] = true
			}
		}
	}
	if len(types) == 0 {
		return holds, nil
	}
	found, err := pg.Collect[struct{ Type, Table uint32 }](ctx, conn, rowTypesQuery, slices.Collect(maps.Keys(types)))
	if err != nil {
		return nil, fmt.Errorf("read which columns hold whole rows: %w", err)
	}
	for _, r := range found {
		holds[r.Type] = append(holds[r.Type], r.Table)
	}
	return holds, nil
}

// embeddedSchemas returns the other tables whose row types occur in the columns of the given tables, with their
// ancestors. Such a table can have hidden columns without being captured.
func (c *catalog) embeddedSchemas(ctx context.Context, conn *pgx.Conn, schemas []tableSchema) ([]tableSchema, error) {
	holds, err := readRowTypes(ctx, conn, schemas)
	if err != nil || len(holds) == 0 {
		return nil, err
	}
	oids := slices.Concat(slices.Collect(maps.Values(holds))...)
	held, err := c.relations(ctx, conn, oids...)
	if err != nil || len(held) == 0 {
		return nil, err
	}
	for _, r := range held {
		oids = append(oids, r.Ancestors...)
	}
	if held, err = c.relations(ctx, conn, oids...); err != nil {
		return nil, err
	}
	return readSchemas(ctx, conn, slices.DeleteFunc(held, func(r relation) bool {
		return slices.ContainsFunc(schemas, func(s tableSchema) bool { return s.oid == r.OID })
	}))
}

// generationInputsQuery finds the inputs of generated columns in pg_depend. The dependent object is the column's
// expression, or in Postgres 14 the generated column itself.
const generationInputsQuery = `
SELECT adrelid, adnum, refobjsubid::int2
FROM pg_attrdef d JOIN pg_depend ON (refclassid, refobjid) = ('pg_class'::regclass, adrelid) AND refobjsubid NOT IN (0, adnum)
WHERE adrelid = ANY($1) AND (classid, objid, objsubid) IN (('pg_attrdef'::regclass, d.oid, 0), ('pg_class'::regclass, adrelid, adnum))
ORDER BY 1, 2, 3`

type columnID struct {
	table uint32
	num   int16
}

// readGenerationInputs returns the attnums that each generated column of the given tables is computed from.
func readGenerationInputs(ctx context.Context, conn *pgx.Conn, schemas []tableSchema) (map[columnID][]int16, error) {
	var oids []uint32
	for _, s := range schemas {
		if slices.ContainsFunc(s.columns, func(a pg.Attribute) bool { return a.Generated != "" }) {
			oids = append(oids, s.oid)
		}
	}
	inputs := map[columnID][]int16{}
	if oids == nil {
		return inputs, nil
	}
	found, err := pg.Collect[struct {
		Table      uint32
		Num, Input int16
	}](ctx, conn, generationInputsQuery, oids)
	if err != nil {
		return nil, fmt.Errorf("read what the generated columns are computed from: %w", err)
	}
	for _, d := range found {
		id := columnID{d.Table, d.Num}
		inputs[id] = append(inputs[id], d.Input)
	}
	return inputs, nil
}
