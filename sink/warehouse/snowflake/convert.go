package snowflake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/sqlgen/snowsql"
	"github.com/tailrace-cdc/tailrace/sink/warehouse"
)

func (d dialect) Assign(table warehouse.Name, assignments ...warehouse.Assignment) []string {
	if len(assignments) == 0 {
		return nil
	}
	set := make([]string, len(assignments))
	for i, a := range assignments {
		set[i] = d.Quote(a.Column) + " = " + a.Value
	}
	return []string{"UPDATE " + table.In(d) + " SET " + strings.Join(set, ", ")}
}

// Retype only lengthens text that has no collation. Snowflake cannot change a column's scale, or its kind of type.
func (d dialect) Retype(table warehouse.Name, a warehouse.Assignment, from warehouse.Type) string {
	if d.SQLType(a.Type) != snowsql.Text || !strings.HasPrefix(from.Foreign, "VARCHAR(") {
		return ""
	}
	return "ALTER TABLE " + table.In(d) + " ALTER COLUMN " + d.Quote(a.Column) + " SET DATA TYPE " + snowsql.Text
}

func (d dialect) DeleteWhere(table warehouse.Name, condition string) string {
	return "DELETE FROM " + table.In(d) + " WHERE " + condition
}

// AllowNulls leaves the key as it is, since no row has NULL there.
func (d dialect) AllowNulls(table warehouse.Name, required []warehouse.Column) (statements []string) {
	for _, c := range required {
		if !c.Key {
			statements = append(statements, "ALTER TABLE "+table.In(d)+" ALTER COLUMN "+d.Quote(c.Name)+" DROP NOT NULL")
		}
	}
	return statements
}

// These kinds convert to each other through text, without a format that the session chooses.
var plainKinds = []envelope.Kind{
	envelope.Bool, envelope.Int16, envelope.Int32, envelope.Int64, envelope.Float32, envelope.Float64, envelope.Decimal, envelope.Text, envelope.UUID,
}

// TryCast goes through text, which is all that Snowflake's TRY_CAST takes.
func (d dialect) TryCast(value string, from, to warehouse.Type) string {
	both := func(kinds ...envelope.Kind) bool {
		return slices.Contains(kinds, from.Kind) && slices.Contains(kinds, to.Kind)
	}
	switch target := d.SQLType(to); {
	case both(envelope.Text, envelope.UUID):
		return "CAST(" + snowsql.Uncollated(snowsql.Text, value) + " AS " + target + ")"
	case both(plainKinds...):
		return "TRY_CAST(CAST(" + value + " AS VARCHAR) AS " + target + ")"
	case from.Kind == envelope.Text && to.Kind == envelope.JSON:
		return "TRY_PARSE_JSON(" + value + ")"
	case both(envelope.Date, envelope.Timestamp), both(envelope.TimestampTZ), both(envelope.Time), both(envelope.Bytes), both(envelope.JSON):
		return "CAST(" + value + " AS " + target + ")"
	default:
		return "NULL"
	}
}

// foundKinds has the kinds of the types whose names in information_schema are complete.
var foundKinds = map[string]envelope.Kind{
	"BOOLEAN": envelope.Bool, "DATE": envelope.Date, "VARIANT": envelope.JSON, "OBJECT": envelope.JSON, "ARRAY": envelope.JSON,
}

// timeKinds has the kinds of the types that take a number of digits after the second.
var timeKinds = map[string]envelope.Kind{
	"TIME": envelope.Time, "TIMESTAMP_NTZ": envelope.Timestamp, "TIMESTAMP_LTZ": envelope.TimestampTZ, "TIMESTAMP_TZ": envelope.TimestampTZ,
}

func (dialect) TypeOf(c warehouse.FoundColumn, wanted warehouse.Type) warehouse.Type {
	foreign := func(kind envelope.Kind, name string, size int) warehouse.Type {
		return warehouse.Type{Kind: kind, Foreign: fmt.Sprintf("%s(%d)", name, size)}
	}
	switch {
	case c.DataType == "NUMBER" && c.Precision == 38 && c.Scale == 0 && wanted.Kind != envelope.Decimal:
		return warehouse.Type{Kind: envelope.Int64}
	case c.DataType == "NUMBER":
		return warehouse.Type{Kind: envelope.Decimal, Foreign: fmt.Sprintf("NUMBER(%d, %d)", c.Precision, c.Scale)}
	case c.DataType == "FLOAT":
		return warehouse.Type{Kind: envelope.Float64}
	case c.DataType == "TEXT" && c.Collation != "": // The other name of the type keeps Retype away.
		return foreign(envelope.Text, "TEXT", c.Length)
	case c.DataType == "TEXT":
		return foreign(envelope.Text, "VARCHAR", c.Length)
	case c.DataType == "BINARY":
		return foreign(envelope.Bytes, "BINARY", max(c.Length, 8<<20))
	case timeKinds[c.DataType] != "":
		return foreign(timeKinds[c.DataType], c.DataType, c.SecondsDigits)
	default:
		return warehouse.Type{Kind: foundKinds[c.DataType], Foreign: c.DataType}
	}
}
