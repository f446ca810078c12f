package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// Compare implements driver.SourceSnapshot. Postgres hashes the rows itself, where it can.
func (p *Snapshot) Compare(ctx context.Context, t *envelope.Table, c *verify.Comparison) error {
	if c.NeedsScan() {
		return c.ScanSource(ctx, func(ctx context.Context, each func(envelope.Row) error) error {
			return p.scan(ctx, t, c.ScanCondition(VerifySource), each)
		})
	}
	return c.ReadSource(ctx, VerifySource, func(ctx context.Context, query func(string) string, width int, each func([]*string) error) error {
		values := make([]*string, width)
		return p.Query(ctx, t, query, width, func(row envelope.Row) error {
			for i := range row {
				values[i] = nil
				if row[i].State != envelope.Null {
					values[i] = new(string(row[i].Text))
				}
			}
			return each(values)
		})
	})
}

// VerifySource is the SQL with which verify reads the source's side of a comparison in Postgres.
var VerifySource = verify.SourceEngine{Engine: verifyEngine, Column: mirroredColumnSQL, Document: mirroredDocumentSQL}

// mirroredColumnSQL returns an expression for a column of the table t, which the mirror stores as the given kind.
func mirroredColumnSQL(column envelope.Column, mirroredAs envelope.Kind) string {
	value := "t." + pgx.Identifier{column.Name}.Sanitize()
	switch {
	case mirroredAs != envelope.Decimal:
		return value
	case column.Mapped != nil && column.Mapped.Rule == "":
		return "trim_scale(" + value + ")"
	default:
		return pg.MirroredDecimal(value, column.Type)
	}
}

// epochMicros is a time or a timestamp as a number of microseconds.
const epochMicros = "(extract(epoch FROM @) * 1000000)::bigint"

// verifyEngine is the SQL with which verify reads a table in Postgres. Printed uses format and num_nulls, because a
// cast to text is not always what Postgres prints, and a composite value of NULLs IS NULL.
var verifyEngine = &verify.Engine{
	Digest: "md5(convert_to(@, 'UTF8'))", Printed: `CASE num_nulls(@) WHEN 0 THEN format('%s', @) END COLLATE "C"`,
	Number: "('x' || @)::bit(60)::bigint", Ordered: `@ COLLATE "C"`, Double: "@::text::float8",
	Kinds: map[envelope.Kind]string{
		envelope.Bytes:       "encode(@, 'hex')",
		envelope.Decimal:     verify.Substitute(verify.DecimalText, "@::numeric"),
		envelope.Date:        verify.Bounded("'infinity'", verify.LastDay, "'-infinity'", verify.FirstDay, "@ - date '1970-01-01'"),
		envelope.Time:        "CASE WHEN @ = '24:00' THEN " + verify.LastOfDay + " ELSE " + epochMicros + " END::text",
		envelope.Timestamp:   verify.Bounded("'infinity'", verify.LastMicros, "'-infinity'", verify.FirstMicros, epochMicros),
		envelope.TimestampTZ: verify.Bounded("'infinity'", verify.LastMicros, "'-infinity'", verify.FirstMicros, epochMicros),
	},
}

// mirroredDocumentSQL returns an expression for the text that the mirror has of a JSON document or an array. It is
// right for most values. A row for which it is wrong is fetched, and compared in this process.
func mirroredDocumentSQL(t envelope.Type, value string, mirror *verify.Engine) string {
	text := value + "::text"
	switch t.Kind {
	case envelope.Bool, envelope.Int16, envelope.Int32, envelope.Int64, envelope.Float32, envelope.Float64, envelope.Decimal, envelope.JSON:
		if t.Array {
			text = "to_json(" + value + ")::text"
		}
	default:
		if t.ArrayDelimiter() == ',' {
			text = "to_json(" + value + "::text::text[])::text"
		}
	}
	if !mirror.Reorders || (t.Kind != envelope.JSON && t.Kind != envelope.Decimal) {
		return text
	}
	// The json type accepts escapes and exponents that jsonb rejects.
	return fmt.Sprintf(`CASE WHEN %s COLLATE "C" ~ '\\u(0000|[dD])|\d[eE][-+]?\d{4,}\s*([],}]|$)' THEN %[1]s ELSE (SELECT %s FROM (SELECT %[1]s::jsonb AS v OFFSET 0) AS d0) END`, text, compactJSONSQL(0))
}

// compactJSONDepth is the deepest level of a document that compactJSONSQL reformats.
const compactJSONDepth = 8

// compactJSONSQL returns an expression that prints the jsonb value at a depth without spaces and with sorted keys,
// as an engine that reorders documents does.
func compactJSONSQL(depth int) string {
	value := fmt.Sprintf("d%d.v", depth)
	if depth == compactJSONDepth {
		return value + "::text"
	}
	return strings.NewReplacer("@", value, "{members}", fmt.Sprintf("d%d", depth+1), "{member}", compactJSONSQL(depth+1)).Replace(`
CASE WHEN jsonb_typeof(@) = 'number' THEN trim_scale(@::numeric)::text WHEN jsonb_typeof(@) NOT IN ('object', 'array') THEN @::text ELSE (
  SELECT CASE jsonb_typeof(@) WHEN 'array' THEN '[' ELSE '{' END
    || coalesce(string_agg(coalesce(to_json({members}.k)::text || ':', '') || {member}, ',' ORDER BY {members}.k COLLATE "C", {members}.n), '')
    || CASE jsonb_typeof(@) WHEN 'array' THEN ']' ELSE '}' END
  FROM (
    SELECT key AS k, value AS v, 0 AS n FROM jsonb_each(CASE jsonb_typeof(@) WHEN 'object' THEN @ END)
    UNION ALL
    SELECT NULL, value, ordinality FROM jsonb_array_elements(CASE jsonb_typeof(@) WHEN 'array' THEN @ END) WITH ORDINALITY
  ) AS {members}
) END`)
}
