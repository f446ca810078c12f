// Package column maps the fields of Debezium's records to the column types of a mirror, and converts their values to
// those types.
package column

import (
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const (
	debezium        = "io.debezium."
	variableDecimal = debezium + "data.VariableScaleDecimal"
	// MaxDigits is the greatest precision of a warehouse's number.
	MaxDigits = 38
)

// Encoding is what the values of a field mean.
type Encoding struct {
	Kind envelope.Kind
	// Digits is the number of fractional digits of a Time or a Timestamp. Scale is the scale of a Decimal, unless that
	// Varies.
	Digits, Scale int
	Varies        bool
}

var named = map[string]Encoding{
	schemas.DateName:                 {Kind: envelope.Date},
	schemas.TimeName:                 {Kind: envelope.Time, Digits: 3},
	schemas.TimestampName:            {Kind: envelope.Timestamp, Digits: 3},
	debezium + "time.Date":           {Kind: envelope.Date},
	debezium + "time.Time":           {Kind: envelope.Time, Digits: 3},
	debezium + "time.MicroTime":      {Kind: envelope.Time, Digits: 6},
	debezium + "time.NanoTime":       {Kind: envelope.Time, Digits: 9},
	debezium + "time.Timestamp":      {Kind: envelope.Timestamp, Digits: 3},
	debezium + "time.MicroTimestamp": {Kind: envelope.Timestamp, Digits: 6},
	debezium + "time.NanoTimestamp":  {Kind: envelope.Timestamp, Digits: 9},
	debezium + "time.ZonedTimestamp": {Kind: envelope.TimestampTZ},
	debezium + "data.Uuid":           {Kind: envelope.UUID},
	debezium + "data.Json":           {Kind: envelope.JSON},
	variableDecimal:                  {Kind: envelope.Decimal, Varies: true},
}

var plain = map[schemas.Type]envelope.Kind{
	schemas.TypeBoolean: envelope.Bool, schemas.TypeString: envelope.Text, schemas.TypeBytes: envelope.Bytes,
	schemas.TypeInt8: envelope.Int64, schemas.TypeInt16: envelope.Int64, schemas.TypeInt32: envelope.Int64, schemas.TypeInt64: envelope.Int64,
	schemas.TypeFloat32: envelope.Float64, schemas.TypeFloat64: envelope.Float64,
	schemas.TypeArray: envelope.JSON, schemas.TypeMap: envelope.JSON, schemas.TypeStruct: envelope.JSON,
}

// EncodingOf returns the Encoding of a field's schema.
func EncodingOf(s *schemas.Schema) Encoding {
	if e, known := named[s.Name]; known {
		return e
	}
	if s.Name == schemas.DecimalName {
		scale, _ := strconv.Atoi(s.Parameter("scale"))
		return Encoding{Kind: envelope.Decimal, Scale: scale}
	}
	return Encoding{Kind: plain[s.Type]}
}

// TypeOf returns the type that holds every value of a field exactly. A topic allows no re-snapshot, so the type is the
// widest of its kind, and survives a widening in the source. connector is the connector's name in the source block.
func TypeOf(s *schemas.Schema, connector string) envelope.Type {
	e := EncodingOf(s)
	precision, _ := strconv.Atoi(s.Parameter("connect.decimal.precision"))
	switch microseconds := connector == "postgresql" || connector == "mysql" || connector == "mariadb"; {
	case e.Kind == envelope.Decimal && (e.Varies || precision == 0 || precision > MaxDigits || e.Scale < 0 || e.Scale >= MaxDigits),
		e.Kind == envelope.Time && e.Digits > 6,
		e.Kind == envelope.TimestampTZ && !microseconds:
		return envelope.Type{Kind: envelope.Text}
	case e.Kind == envelope.Decimal:
		return envelope.Type{Kind: e.Kind, Precision: MaxDigits, Scale: e.Scale}
	case e.Kind == envelope.Timestamp:
		return envelope.Type{Kind: e.Kind, Precision: max(e.Digits, 6)}
	default:
		return envelope.Type{Kind: e.Kind}
	}
}

// Describe names a type, for a message.
func Describe(t envelope.Type) string {
	switch t.Kind {
	case envelope.Decimal:
		if t.Precision == 0 {
			return "numeric"
		}
		return "numeric(" + strconv.Itoa(t.Precision) + "," + strconv.Itoa(t.Scale) + ")"
	case envelope.Timestamp:
		return "timestamp(" + strconv.Itoa(t.Precision) + ")"
	default:
		return strings.NewReplacer("int64", "bigint", "float64", "double precision").Replace(string(t.Kind))
	}
}
