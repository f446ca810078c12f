// Package value decodes the column values of MySQL and MariaDB into the text of an envelope.Kind. A value has the same
// text whether it comes from a query or from the binlog. Its Go API is not promised.
package value

import (
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// Describe returns the envelope.Column of a column, with a type that holds all its values, and the hints that
// Debezium's encoding of it needs.
func Describe(c *ddl.Column) envelope.Column {
	column := envelope.Column{ID: c.ID, Name: c.Name, Hints: envelope.Hints{Required: c.NotNull}}
	column.Type, column.Hints.Format = typeOf(c)
	column.Type.Native = c.Type
	if c.Unsigned {
		column.Type.Native += " unsigned"
	}
	switch c.Type {
	case "bit", "time", "timestamp":
		column.Hints.Size = max(0, c.Length)
	case "enum", "set":
		for _, label := range c.Labels {
			column.Hints.Labels = append(column.Hints.Labels, strings.ReplaceAll(label, ",", `\,`))
		}
	}
	if text, known := defaultText(c); known {
		column.Hints.Default = envelope.Value{State: envelope.Present, Text: []byte(text)}
	}
	return column
}

func typeOf(c *ddl.Column) (envelope.Type, envelope.Format) {
	of := func(kind envelope.Kind) envelope.Type { return envelope.Type{Kind: kind} }
	wider := func(signed, unsigned envelope.Kind) envelope.Type {
		if c.Unsigned {
			return of(unsigned)
		}
		return of(signed)
	}
	unsigned64 := envelope.Type{Kind: envelope.Decimal, Precision: 20}
	switch t := c.Type; {
	case strings.HasPrefix(c.Declared, "BOOL"):
		return of(envelope.Int16), envelope.IntegerBool
	case t == "tinyint" && !c.Unsigned:
		return of(envelope.Int16), envelope.TinyInt
	case t == "tinyint":
		return of(envelope.Int16), envelope.OfKind
	case t == "smallint":
		return wider(envelope.Int16, envelope.Int32), envelope.OfKind
	case t == "mediumint":
		return of(envelope.Int32), envelope.OfKind
	case t == "int":
		return wider(envelope.Int32, envelope.Int64), envelope.OfKind
	case t == "bigint" && c.Unsigned:
		return unsigned64, envelope.Unsigned
	case t == "bigint":
		return of(envelope.Int64), envelope.OfKind
	case t == "bit" && c.Length == 64:
		return unsigned64, envelope.BitField
	case t == "bit":
		return of(envelope.Int64), envelope.BitField
	case t == "year":
		return of(envelope.Int32), envelope.Year
	case t == "decimal":
		return envelope.Type{Kind: envelope.Decimal, Precision: c.Length, Scale: c.Scale}, envelope.OfKind
	case t == "float" && c.Scale >= 0:
		return of(envelope.Float32), envelope.FloatAsDouble
	case t == "float":
		return of(envelope.Float32), envelope.OfKind
	case t == "double":
		return of(envelope.Float64), envelope.OfKind
	case t == "date":
		return of(envelope.Date), envelope.ZeroDate
	case t == "datetime":
		return envelope.Type{Kind: envelope.Timestamp, Precision: max(0, c.Length)}, envelope.ZeroDate
	case t == "timestamp":
		return of(envelope.TimestampTZ), envelope.ZeroDate
	case t == "time":
		return of(envelope.Interval), envelope.DurationTime
	case t == "json":
		return of(envelope.JSON), envelope.OfKind
	case t == "enum":
		return of(envelope.Text), envelope.Enum
	case t == "set":
		return of(envelope.Text), envelope.EnumSet
	case t == "uuid":
		return of(envelope.UUID), envelope.OfKind
	case t == "point":
		return of(envelope.Bytes), envelope.MySQLPoint
	case c.IsSpatial():
		return of(envelope.Bytes), envelope.MySQLGeometry
	case t == "vector":
		return of(envelope.Bytes), envelope.PackedVector
	case c.HoldsText() || strings.HasPrefix(t, "inet"):
		return of(envelope.Text), envelope.OfKind
	default:
		return of(envelope.Bytes), envelope.OfKind
	}
}
