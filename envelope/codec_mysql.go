package envelope

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/schemas"
)

func tinyIntCodec() codec {
	return codec{schema: schemas.Schema{Type: schemas.TypeInt8}, encode: encodeInt, zero: "0"}
}

func yearCodec() codec {
	return codec{schema: logical(schemas.TypeInt32, "time.Year"), encode: encodeInt, zero: "0"}
}

func floatAsDoubleCodec() codec {
	return codec{schema: schemas.Schema{Type: schemas.TypeFloat64}, zero: "0.0", encode: func(dst, text []byte) ([]byte, fidelity) {
		var buf [32]byte
		f, _ := strconv.ParseFloat(string(text), 32)
		return schemas.AppendJSONFloat(dst, strconv.AppendFloat(buf[:0], f, 'e', -1, 64)), mapped
	}}
}

func (s *Style) enumSetCodec(_ Type, hints Hints) codec {
	schema := logical(schemas.TypeString, "data.EnumSet")
	schema.Parameters = []schemas.Parameter{{Name: "allowed", Value: strings.Join(hints.Labels, ",")}}
	return s.textCodec(schema)
}

func integerBoolCodec() codec {
	return codec{schema: schemas.Schema{Type: schemas.TypeBoolean}, zero: "false", encode: func(dst, text []byte) ([]byte, fidelity) {
		return strconv.AppendBool(dst, string(text) != "0"), inexactIf(string(text) != "0" && string(text) != "1")
	}}
}

// unsignedCodec writes an unsigned BIGINT as an int64, which wraps around above the highest int64. If the style's
// Unsigned mode is precise, it writes a decimal.
func (s *Style) unsignedCodec(t Type, _ Hints) codec {
	if s.Unsigned == "precise" {
		return new(Style).decimalCodec(t)
	}
	return codec{schema: schemas.Schema{Type: schemas.TypeInt64}, zero: "0", encode: func(dst, text []byte) ([]byte, fidelity) {
		n, _ := strconv.ParseUint(string(text), 10, 64)
		return strconv.AppendInt(dst, int64(n), 10), inexactIf(n > math.MaxInt64)
	}}
}

func bitFieldCodec(size int) codec {
	if size == 1 {
		return integerBoolCodec()
	}
	c := bitsCodec(size)
	c.encode = func(dst, text []byte) ([]byte, fidelity) {
		var packed [8]byte
		n, _ := strconv.ParseUint(string(text), 10, 64)
		binary.LittleEndian.PutUint64(packed[:], n)
		return appendBase64(dst, packed[:(size+7)/8]), mapped
	}
	return c
}

// zeroDateCodec writes a zero date as null, or in a NOT NULL column as the start of 1970.
func (s *Style) zeroDateCodec(t Type, hints Hints) codec {
	c, zero := s.temporalCodec(t, hints), "null"
	if hints.Required {
		zero = c.zero
	}
	encode := c.encode
	c.encode = func(dst, text []byte) ([]byte, fidelity) {
		if string(text) == "-infinity" {
			return append(dst, zero...), inexact
		}
		return encode(dst, text)
	}
	return c
}

// durationTimeCodec writes MySQL's TIME, which is a duration, in the unit that the style uses for a Time. Connect's own Time
// type holds at most one day.
func (s *Style) durationTimeCodec(Type, Hints) codec {
	schema := s.countCodec(Type{Kind: Time, Precision: 6}).schema
	return spanCodec(schema, func(dst []byte, p span) ([]byte, fidelity) {
		switch {
		case s.Time == "nanoseconds":
			p.micros *= 1000
		case s.Time == "connect" && (p.micros < 0 || p.micros > microsPerDay):
			return dst, lost
		case s.Time == "connect":
			p.micros /= 1000
		}
		return strconv.AppendInt(dst, p.micros, 10), mapped
	}).withZero("00:00:00")
}

// storedCodec returns the codec of a Bytes column whose bytes have a structure, which write converts to JSON.
func storedCodec(schema schemas.Schema, write func(dst, stored []byte) ([]byte, fidelity)) codec {
	var stored []byte
	return codec{schema: schema, zero: "null", encode: func(dst, text []byte) ([]byte, fidelity) {
		stored, _ = hex.AppendDecode(stored[:0], bytes.TrimPrefix(text, []byte(`\x`)))
		return write(dst, stored)
	}}
}

func packedVectorCodec() codec {
	return storedCodec(floatVectorCodec().schema, func(dst, stored []byte) ([]byte, fidelity) {
		var buf [32]byte
		for dst = append(dst, '['); len(stored) >= 4; stored = stored[4:] {
			f := math.Float32frombits(binary.LittleEndian.Uint32(stored))
			dst, _ = encodeFloat(dst, strconv.AppendFloat(buf[:0], float64(f), 'e', -1, 32))
			if len(stored) >= 8 {
				dst = append(dst, ',')
			}
		}
		return append(dst, ']'), mapped
	})
}

func (s *Style) mysqlGeometryCodec(_ Type, hints Hints) codec {
	const sridSize, pointSize = 4, 4 + 1 + 4 + 16
	point := hints.Format == MySQLPoint
	extensions := s.Release.Since(3, 7) && !point
	schema := (&geometryWriter{extensions: extensions}).schema("Geometry")
	if point {
		schema = pointSchema()
	}
	return storedCodec(schema, func(dst, stored []byte) ([]byte, fidelity) {
		if len(stored) <= sridSize || (point && len(stored) != pointSize) {
			return dst, lost
		}
		dst = append(dst, '{')
		for i := 0; point && i < 2; i++ {
			var buf [32]byte
			f := math.Float64frombits(binary.LittleEndian.Uint64(stored[pointSize-16+8*i:]))
			dst, _ = encodeFloat(append(dst, '"', "xy"[i], '"', ':'), strconv.AppendFloat(buf[:0], f, 'e', -1, 64))
			dst = append(dst, ',')
		}
		dst = appendKnown(appendBase64(append(dst, `"wkb":`...), stored[sridSize:]), `,"srid":`, uint64(binary.LittleEndian.Uint32(stored)))
		if extensions {
			dst = append(dst, `,"extensions":null`...)
		}
		return append(dst, '}'), mapped
	})
}
