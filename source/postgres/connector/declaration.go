package connector

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// unbounded is the length that the JDBC driver gives a type that has none.
const unbounded = math.MaxInt32

var (
	serials = map[string]string{"int2": "smallserial", "int4": "serial", "int8": "bigserial"}
	// lengths has the JDBC length of each type of fixed size, not counting fractional seconds.
	lengths = map[string]int{
		"bool": 1, "char": 1, "int2": 5, "int4": 10, "oid": 10, "int8": 19, "float4": 8, "float8": 17,
		"date": 13, "time": 8, "timetz": 14, "timestamp": 22, "timestamptz": 28, "interval": 49,
	}
)

// declare describes a column as the JDBC driver does to Debezium.
func declare(a pg.Attribute, streamed bool) debezium.Declaration {
	t, modifier := a.Type, int(a.Type.BaseModifier)
	d := debezium.Declaration{TypeName: t.Name, Length: cmp.Or(lengths[t.BaseName], unbounded)}
	if serial := serials[t.Name]; serial != "" && strings.Contains(a.Default, "nextval(") {
		d.TypeName = serial
	}
	switch t.BaseName {
	case "float4", "float8":
		d.Scale = d.Length
	case "numeric":
		column := a.Column().Type
		d.Length, d.Scale = column.Precision, column.Scale
		if d.Length == 0 && (streamed || t.Array) {
			d.Length = 131089
		} else if d.Length == 0 {
			d.Scale = -1
		}
	case "varchar", "bpchar":
		d.Character = true
		if modifier >= 4 {
			d.Length = modifier - 4
		}
	case "bit", "varbit":
		if modifier >= 0 {
			d.Length = modifier
		}
	case "vector", "halfvec", "sparsevec":
		d.Length = modifier
	case "time", "timetz", "timestamp", "timestamptz":
		if d.Scale = t.SecondDigits(); d.Scale > 0 {
			d.Length += 1 + max(2, d.Scale)
		}
	case "interval":
		d.Scale = t.SecondDigits()
	}
	// Debezium masks neither citext nor an array, and does not warn of that.
	d.Character = !t.Array && (d.Character || t.Enum || slices.Contains([]string{"text", "char", "name", "citext"}, t.BaseName))
	return d
}
