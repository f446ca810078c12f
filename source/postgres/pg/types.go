package pg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// TypeRef is a type as a column names it.
type TypeRef struct {
	OID      uint32
	Modifier int32
}

// Type is what a TypeRef stands for.
type Type struct {
	TypeRef
	// SQL is the type as it is written, and Name is that of its row in pg_type.
	SQL, Name string
	// The Base fields describe the type beneath any domains and one level of array.
	BaseOID      uint32
	BaseModifier int32
	BaseName     string // empty for an enum, a composite or a range that could pass for one of the formats
	Enum         bool
	Labels       []string
	Array        bool
	Delimiter    string
	// MoneyDigits is the currency's number of digits after the point, if the type holds money.
	MoneyDigits int `db:"-"`
	// Dollars is set if that currency prints just as under PinOutput.
	Dollars bool `db:"-"`
	// MoneyLayout locates the money in an array, a composite or a range.
	MoneyLayout envelope.MoneyLayout `db:"-"`
}

// typesQuery has OFFSET 0 to make the planner look each type up, where it might read the type of every table.
const typesQuery = `
WITH RECURSIVE peeled AS (
  SELECT DISTINCT ref, modifier, ref AS base, modifier AS base_modifier, false AS is_array, 0 AS depth
  FROM ROWS FROM (unnest($1::oid[]), unnest($2::int4[])) AS refs (ref, modifier)
  UNION ALL
  SELECT ref, modifier,
         CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
         CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE base_modifier END,
         is_array OR t.typtype <> 'd', depth + 1
  FROM peeled, LATERAL (SELECT * FROM pg_type WHERE oid = base OFFSET 0) t
  WHERE t.typtype = 'd' OR (NOT is_array AND t.typoutput = 'array_out'::regproc)
)
SELECT DISTINCT ON (ref, modifier)
       ref, modifier, format_type(ref, modifier), own.typname,
       base, base_modifier, CASE WHEN t.typtype = 'b' OR (t.typtype = 'r' AND t.typname LIKE '%range') THEN t.typname ELSE '' END, t.typtype = 'e',
       (SELECT array_agg(enumlabel::text ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = base), is_array, t.typdelim::text
FROM peeled, LATERAL (SELECT * FROM pg_type WHERE oid = base OFFSET 0) t, LATERAL (SELECT typname FROM pg_type WHERE oid = ref OFFSET 0) own
ORDER BY ref, modifier, depth DESC`

// ResolveTypes looks up types in the catalog. The result lacks any that no longer exist.
func ResolveTypes(ctx context.Context, conn *pgx.Conn, refs []TypeRef) (map[TypeRef]Type, error) {
	oids, modifiers := make([]uint32, len(refs)), make([]int32, len(refs))
	for i, ref := range refs {
		oids[i], modifiers[i] = ref.OID, ref.Modifier
	}
	found, err := Collect[Type](ctx, conn, typesQuery, oids, modifiers)
	if err != nil {
		return nil, fmt.Errorf("read the source's types: %w", err)
	}
	if err := resolveMoney(ctx, conn, found); err != nil {
		return nil, err
	}
	types := make(map[TypeRef]Type, len(found))
	for _, t := range found {
		types[t.TypeRef] = t
	}
	return types, nil
}

// kinds has the Kind of each built-in type that is not carried as plain text.
var kinds = map[uint32]envelope.Kind{
	pgtype.BoolOID:        envelope.Bool,
	pgtype.Int2OID:        envelope.Int16,
	pgtype.Int4OID:        envelope.Int32,
	pgtype.Int8OID:        envelope.Int64,
	pgtype.OIDOID:         envelope.Int64,
	pgtype.Float4OID:      envelope.Float32,
	pgtype.Float8OID:      envelope.Float64,
	pgtype.NumericOID:     envelope.Decimal,
	pgtype.ByteaOID:       envelope.Bytes,
	pgtype.UUIDOID:        envelope.UUID,
	pgtype.JSONOID:        envelope.JSON,
	pgtype.JSONBOID:       envelope.JSON,
	pgtype.DateOID:        envelope.Date,
	pgtype.TimeOID:        envelope.Time,
	pgtype.TimetzOID:      envelope.TimeTZ,
	pgtype.TimestampOID:   envelope.Timestamp,
	pgtype.TimestamptzOID: envelope.TimestampTZ,
	pgtype.IntervalOID:    envelope.Interval,
}

func (t Type) envelopeType() envelope.Type {
	p := envelope.Type{Kind: kinds[t.BaseOID], Array: t.Array, Native: t.SQL}
	if t.Array && t.Delimiter != "," {
		p.Delimiter = t.Delimiter
	}
	if t.MoneyLayout != "" && !t.Dollars {
		p.Money, p.Scale = t.MoneyLayout, t.MoneyDigits
	}
	switch {
	case t.IsMoney(), t.BaseOID == moneyOID && !t.Dollars:
		p.Kind, p.Precision, p.Scale = envelope.Decimal, moneyPrecision, t.MoneyDigits
	case p.Kind == "":
		p.Kind = envelope.Text
	case p.Kind == envelope.Decimal && t.BaseModifier >= 4:
		// Less an offset of 4, the modifier has the precision in its upper half, and a signed scale in its lowest 11
		// bits.
		modifier := int(t.BaseModifier - 4)
		p.Precision, p.Scale = modifier>>16, (modifier&0x7FF^0x400)-0x400
	case p.Kind == envelope.Time || p.Kind == envelope.Timestamp:
		p.Precision = t.SecondDigits()
	}
	return p
}

// SecondDigits returns the digits after the second that a time, timestamp or interval has.
func (t Type) SecondDigits() int { return min(6, int(uint16(t.BaseModifier))) }

// formats names the other types that Debezium maps. An extension's type has no fixed OID.
var formats = map[string]envelope.Format{
	"bit": envelope.Bits, "varbit": envelope.Bits, "hstore": envelope.Hstore, "money": envelope.Money,
	"xml": envelope.XML, "ltree": envelope.Ltree, "tsvector": envelope.TSVector,
	"point": envelope.Point, "line": envelope.Line, "lseg": envelope.Segment, "box": envelope.Box,
	"path": envelope.Path, "polygon": envelope.Polygon, "circle": envelope.Circle,
	"geometry": envelope.Geometry, "geography": envelope.Geography,
	"vector": envelope.Vector, "halfvec": envelope.HalfVector, "sparsevec": envelope.SparseVector,
}

// plainStrings are the types that Debezium writes as Postgres prints them.
var plainStrings = strings.Fields(`text varchar bpchar char name citext isbn inet cidr macaddr macaddr8
	int4range int8range numrange daterange tsrange tstzrange`)

func (t Type) hints() envelope.Hints {
	format, special := formats[t.BaseName]
	hints := envelope.Hints{Format: format}
	switch kind := kinds[t.BaseOID]; {
	case t.Enum:
		hints.Format, hints.Labels = envelope.Enum, t.Labels
	case format == envelope.Money:
		hints.Size = t.MoneyDigits
	case format == envelope.Bits:
		hints.Size = max(0, int(t.BaseModifier))
	case kind == envelope.TimeTZ || kind == envelope.TimestampTZ || kind == envelope.Interval:
		hints.Size = t.SecondDigits()
	case !special && kind == "" && !slices.Contains(plainStrings, t.BaseName):
		hints.Format = envelope.Unknown
	}
	return hints
}
