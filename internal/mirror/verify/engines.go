package verify

import (
	"fmt"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
)

// DuckDB also reads Iceberg.
var DuckDB = &Engine{
	digest: "md5(@)", printed: "CAST(@ AS VARCHAR)", number: "CAST('0x' || @ AS BIGINT)", ordered: "@",
	double: "CAST(CAST(@ AS VARCHAR) AS DOUBLE)", document: "CAST(@ AS VARCHAR)",
	kinds: map[envelope.Kind]string{
		envelope.Bytes:       "lower(hex(@))",
		envelope.Decimal:     decimalSpelling,
		envelope.Date:        bounded("'infinity'", lastDay, "'-infinity'", firstDay, "@ - DATE '1970-01-01'"),
		envelope.Time:        "CAST(CASE WHEN @ = TIME '24:00:00' THEN " + lastOfDay + " ELSE epoch_us(@) END AS VARCHAR)",
		envelope.Timestamp:   bounded("'infinity'", lastMicros, "'-infinity'", firstMicros, "epoch_us(@)"),
		envelope.TimestampTZ: bounded("'infinity'", lastMicros, "'-infinity'", firstMicros, "epoch_us(@)"),
	},
}

// Snowflake prints a document without spaces, and with its keys in order.
var Snowflake = &Engine{
	digest: "MD5(@)", printed: "CAST(@ AS VARCHAR)", number: "TO_NUMBER(@, 'XXXXXXXXXXXXXXX')", ordered: "@",
	double: "@", document: "TO_JSON(@)", reorders: true,
	kinds: map[envelope.Kind]string{
		envelope.Bytes:       "LOWER(HEX_ENCODE(@))",
		envelope.Decimal:     decimalSpelling,
		envelope.Date:        "CAST(DATEDIFF(DAY, '1970-01-01'::DATE, @) AS VARCHAR)",
		envelope.Time:        "CAST(CASE WHEN @ = " + snowsql.EndOfDay + " THEN " + lastOfDay + " ELSE DATEDIFF(MICROSECOND, '00:00:00'::TIME, @) END AS VARCHAR)",
		envelope.Timestamp:   snowflakeMoment("TO_TIMESTAMP_NTZ"),
		envelope.TimestampTZ: snowflakeMoment("TO_TIMESTAMP_LTZ"),
	},
}

func snowflakeMoment(convert string) string {
	return bounded(convert+"("+snowsql.EndOfTime+", 9)", lastMicros, convert+"("+snowsql.StartOfTime+", 9)", firstMicros, "DATE_PART(EPOCH_MICROSECOND, @)")
}

const postgresMicros = "(extract(epoch FROM @) * 1000000)::bigint"

// A cast to text is not always what Postgres prints, and a composite of NULLs IS NULL.
var postgres = &Engine{
	digest: "md5(convert_to(@, 'UTF8'))", printed: `CASE num_nulls(@) WHEN 0 THEN format('%s', @) END COLLATE "C"`,
	number: "('x' || @)::bit(60)::bigint", ordered: `@ COLLATE "C"`, double: "@::text::float8",
	kinds: map[envelope.Kind]string{
		envelope.Bytes:       "encode(@, 'hex')",
		envelope.Decimal:     fill(decimalSpelling, "@::numeric"),
		envelope.Date:        bounded("'infinity'", lastDay, "'-infinity'", firstDay, "@ - date '1970-01-01'"),
		envelope.Time:        "CASE WHEN @ = '24:00' THEN " + lastOfDay + " ELSE " + postgresMicros + " END::text",
		envelope.Timestamp:   bounded("'infinity'", lastMicros, "'-infinity'", firstMicros, postgresMicros),
		envelope.TimestampTZ: bounded("'infinity'", lastMicros, "'-infinity'", firstMicros, postgresMicros),
	},
}

// postgresDocument returns the text that a mirror has of most documents. A row with any other is fetched.
func postgresDocument(t envelope.Type, value string, mirror *Engine) string {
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
	if !mirror.reorders || (t.Kind != envelope.JSON && t.Kind != envelope.Decimal) {
		return text
	}
	// The json type takes escapes and exponents that jsonb refuses.
	return fmt.Sprintf(`CASE WHEN %s COLLATE "C" ~ '\\u(0000|[dD])|\d[eE][-+]?\d{4,}\s*([],}]|$)' THEN %[1]s ELSE (SELECT %s FROM (SELECT %[1]s::jsonb AS v OFFSET 0) AS d0) END`, text, compact(0))
}

// compactDepth is how deep a document's layout is mended.
const compactDepth = 8

// compact prints the jsonb value at a depth as Snowflake would.
func compact(depth int) string {
	value := fmt.Sprintf("d%d.v", depth)
	if depth == compactDepth {
		return value + "::text"
	}
	return strings.NewReplacer("@", value, "{members}", fmt.Sprintf("d%d", depth+1), "{member}", compact(depth+1)).Replace(`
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
