package duckdb

import (
	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
)

// VerifyEngine is the SQL with which verify reads a table in DuckDB, whether from a file or from an Iceberg changelog.
var VerifyEngine = &verify.Engine{
	Digest: "md5(@)", Printed: "CAST(@ AS VARCHAR)", Number: "CAST('0x' || @ AS BIGINT)", Ordered: "@",
	Double: "CAST(CAST(@ AS VARCHAR) AS DOUBLE)", Document: "CAST(@ AS VARCHAR)",
	Kinds: map[envelope.Kind]string{
		envelope.Bytes:       "lower(hex(@))",
		envelope.Decimal:     verify.DecimalText,
		envelope.Date:        verify.Bounded("'infinity'", verify.LastDay, "'-infinity'", verify.FirstDay, "@ - DATE '1970-01-01'"),
		envelope.Time:        "CAST(CASE WHEN @ = TIME '24:00:00' THEN " + verify.LastOfDay + " ELSE epoch_us(@) END AS VARCHAR)",
		envelope.Timestamp:   verify.Bounded("'infinity'", verify.LastMicros, "'-infinity'", verify.FirstMicros, "epoch_us(@)"),
		envelope.TimestampTZ: verify.Bounded("'infinity'", verify.LastMicros, "'-infinity'", verify.FirstMicros, "epoch_us(@)"),
	},
	Literal: dialect{}.Literal, Bytewise: "@",
	Constants: map[envelope.Kind]string{
		envelope.Bytes: "unhex(@)", envelope.Date: "(DATE '1970-01-01' + @)", envelope.Time: "make_timestamp(@)::TIME",
		envelope.Timestamp: "make_timestamp(@)", envelope.TimestampTZ: "make_timestamptz(@)",
	},
	IsEnd: map[envelope.Kind]string{
		envelope.Date: "isinf(@)", envelope.Time: "@ = TIME '24:00:00'", envelope.Timestamp: "isinf(@)", envelope.TimestampTZ: "isinf(@)",
	},
}
