package snowflake

import (
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

// binaryType is the largest binary type that Snowflake allows. Storage does not depend on the declared size.
const binaryType = "BINARY(67108864)"

type dialect struct{}

func (dialect) Quote(name string) string { return snowsql.Quote(name) }

func (dialect) Reserved(name string) bool { return snowsql.Reserved(name) }

func (dialect) Literal(text string) string { return snowsql.Literal(text) }

var sqlTypes = map[envelope.Kind]string{
	envelope.Bool: "BOOLEAN", envelope.Int16: "BIGINT", envelope.Int32: "BIGINT", envelope.Int64: "BIGINT",
	envelope.Float32: "DOUBLE", envelope.Float64: "DOUBLE", envelope.Text: snowsql.Text, envelope.UUID: snowsql.Text,
	envelope.Bytes: binaryType, envelope.JSON: "VARIANT",
	envelope.Date: "DATE", envelope.Time: "TIME(9)", envelope.Timestamp: "TIMESTAMP_NTZ(9)", envelope.TimestampTZ: "TIMESTAMP_LTZ(9)",
}

func (dialect) SQLType(t warehouse.Type) string {
	if t.Foreign != "" {
		return t.Foreign
	}
	if t.Kind == envelope.Decimal {
		return fmt.Sprintf("NUMBER(%d, %d)", t.Precision, t.Scale)
	}
	return sqlTypes[t.Kind]
}

func (d dialect) ColumnType(t warehouse.Type) string {
	return d.SQLType(t) + snowsql.Collation(d.SQLType(t))
}

func (d dialect) Uncollated(t warehouse.Type, stored string) string {
	return snowsql.Uncollated(d.SQLType(t), stored)
}

func (dialect) Element(t warehouse.Type, index int) string {
	if t.Kind == envelope.Text || t.Kind == envelope.Bytes || t.Kind == envelope.JSON {
		return fmt.Sprintf("vals[%d]::%s", index, snowsql.Text)
	}
	return fmt.Sprintf("vals[%d]::VARCHAR", index)
}

func (dialect) Width() string { return "ARRAY_SIZE(vals)" }

func (dialect) Convert(t warehouse.Type, text string) string {
	// Given text, TO_TIMESTAMP would guess the unit.
	number := text + "::BIGINT"
	finiteOrInfinite := func(highest, lowest, finite string) string {
		return fmt.Sprintf("CASE %s WHEN 'infinity' THEN %s WHEN '-infinity' THEN %s ELSE %s END", text, highest, lowest, finite)
	}
	digits := "6"
	if t.Nanoseconds {
		digits = "9"
	}
	timestamp := func(convert string) string {
		return finiteOrInfinite(convert+"("+snowsql.EndOfTime+", 9)", convert+"("+snowsql.StartOfTime+", 9)", convert+"("+number+", "+digits+")")
	}
	switch t.Kind {
	case envelope.Bool:
		return "(" + text + " = 't')"
	case envelope.Int16, envelope.Int32, envelope.Int64:
		return number
	case envelope.Float32, envelope.Float64:
		return "REPLACE(" + text + ", 'Infinity', 'inf')::DOUBLE"
	case envelope.Decimal:
		return fmt.Sprintf("TO_NUMBER(%s, %d, %d)", text, t.Precision, t.Scale)
	case envelope.Bytes:
		return "TO_BINARY(" + text + ", 'HEX')"
	case envelope.JSON:
		return "PARSE_JSON(" + text + ")"
	case envelope.Date:
		return finiteOrInfinite(snowsql.LastDate, snowsql.FirstDate, "DATEADD(DAY, "+number+", '1970-01-01'::DATE)")
	case envelope.Time:
		return fmt.Sprintf("CASE %s WHEN '86400000000' THEN %s ELSE TO_TIMESTAMP_NTZ(%s, 6)::TIME END", text, snowsql.EndOfDay, number)
	case envelope.Timestamp:
		return timestamp("TO_TIMESTAMP_NTZ")
	case envelope.TimestampTZ:
		return timestamp("TO_TIMESTAMP_LTZ")
	default:
		return text
	}
}

func (dialect) LastKnown(value string) string { return "LAST_VALUE(" + value + ") IGNORE NULLS" }

func (dialect) Ago(d time.Duration) string {
	return fmt.Sprintf("DATEADD(SECOND, -%d, CURRENT_TIMESTAMP)", int64(d.Seconds()))
}

func (d dialect) Rename(kind string, from, to warehouse.Name) []string {
	return []string{"ALTER " + kind + " IF EXISTS " + from.In(d) + " RENAME TO " + to.In(d)}
}

func (d dialect) Clone(from, to warehouse.Name) string {
	return "CREATE TABLE IF NOT EXISTS " + to.In(d) + " CLONE " + from.In(d) + " COPY GRANTS"
}
