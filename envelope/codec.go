package envelope

import (
	"strconv"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// A codec converts the text of one type to Debezium's JSON, and back.
type codec struct {
	// schema is the schema of a NOT NULL column of the type.
	schema schemas.Schema
	encode func(dst, text []byte) ([]byte, fidelity)
	// decode reads what the zero Style wrote. It has to work whatever the column's hints were, since a reader does not
	// have them. It is nil for a type whose values are never exact.
	decode func(dst []byte, d *jx.Decoder) ([]byte, error)
	// absent is the JSON of an unchanged value that the source left out, or ""
	// if the schema has no room for a placeholder.
	absent string
	// zero is the JSON that fills a NOT NULL column of an old row that holds
	// only its key.
	zero string
}

// fidelity says how much of a value its JSON preserves.
type fidelity byte

const (
	exact   fidelity = iota // decode restores the value
	mapped                  // the value is written as the manual says, in a form that decode does not read
	inexact                 // the value is rounded, or lacks a part that tells it from other values
	lost                    // the schema cannot represent the value, and whatever was appended must be discarded
)

func exactIf(condition bool) fidelity {
	if condition {
		return exact
	}
	return mapped
}

func inexactIf(condition bool) fidelity {
	if condition {
		return inexact
	}
	return mapped
}

// codecFor returns the codec of a column.
func (s *Style) codecFor(t Type, hints Hints) codec {
	switch {
	case t.Array:
		return s.arrayCodec(t, hints)
	case !s.knows(hints.Format):
		return s.unknownCodec(t, hints)
	default:
		return formats[hints.Format].newCodec(s, t, hints)
	}
}

// unknownCodec returns the codec of a type that the release does not map. It writes the value's text.
func (s *Style) unknownCodec(Type, Hints) codec {
	if s.KeepUnknown {
		return s.binaryCodec(appendRaw)
	}
	return s.textCodec(schemas.Schema{Type: schemas.TypeString})
}

// kindCodec returns the default codec of a type's Kind.
func (s *Style) kindCodec(t Type, hints Hints) codec {
	switch t.Kind {
	case Bool:
		return codec{schema: schemas.Schema{Type: schemas.TypeBoolean}, encode: encodeBool, decode: decodeBool, zero: "false"}
	case Int16, Int32, Int64:
		return codec{schema: schemas.Schema{Type: schemas.Type(t.Kind)}, encode: encodeInt, decode: decodeNumber, zero: "0"}
	case Float32:
		return floatCodec(schemas.TypeFloat32)
	case Float64:
		return floatCodec(schemas.TypeFloat64)
	case Decimal:
		return s.decimalCodec(t)
	case Bytes:
		return s.bytesCodec()
	case UUID:
		return s.textCodec(logical(schemas.TypeString, "data.Uuid"))
	case JSON:
		return s.textCodec(logical(schemas.TypeString, "data.Json"))
	case Date, Time, TimeTZ, Timestamp, TimestampTZ, Interval:
		return s.temporalCodec(t, hints)
	default:
		return s.textCodec(schemas.Schema{Type: schemas.TypeString})
	}
}

func (s *Style) enumCodec(_ Type, hints Hints) codec { return s.textCodec(enumSchema(hints.Labels)) }

// withZero returns the codec with its zero set to the JSON of a value's text.
func (c codec) withZero(text string) codec {
	zero, _ := c.encode(nil, []byte(text))
	c.zero = string(zero)
	return c
}

func (s *Style) textCodec(schema schemas.Schema) codec {
	return codec{schema: schema, encode: encodeText, decode: decodeText, absent: quote(s.placeholder()), zero: `""`}
}

func quote(s string) string { return string(schemas.AppendJSONString(nil, []byte(s))) }

func encodeText(dst, text []byte) ([]byte, fidelity) {
	return schemas.AppendJSONString(dst, text), exact
}

func decodeText(dst []byte, d *jx.Decoder) ([]byte, error) { return d.StrAppend(dst) }

func encodeBool(dst, text []byte) ([]byte, fidelity) {
	return strconv.AppendBool(dst, string(text) == "t"), exact
}

func decodeBool(dst []byte, d *jx.Decoder) ([]byte, error) {
	value, err := d.Bool()
	if value {
		return append(dst, 't'), err
	}
	return append(dst, 'f'), err
}
