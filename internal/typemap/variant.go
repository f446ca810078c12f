// Package typemap decides which type a column has in a target. It also writes JSON and arrays as documents that
// Snowflake's PARSE_JSON neither rejects nor rounds.
package typemap

import (
	"bytes"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/pgarray"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// DocumentEncoder returns a function that converts a value of a JSON or array type to a document. The document is valid
// until the next call.
func DocumentEncoder(t envelope.Type) func(text []byte) []byte {
	if !t.Array {
		return new(normalizer).normalize
	}
	w := pgarray.Writer{Delimiter: t.ArrayDelimiter(), Element: elementWriter(t.Kind)}
	var document []byte
	return func(text []byte) []byte {
		bounds, elements := pgarray.Split(text)
		var ok bool
		if len(bounds) == 0 {
			document, ok = w.Append(document[:0], elements)
		} else {
			document = schemas.AppendPlainJSONString(append(document[:0], `{"bounds":`...), bounds)
			document, ok = w.Append(append(document, `,"elements":`...), elements)
			document = append(document, '}')
		}
		if !ok {
			document = schemas.AppendPlainJSONString(document[:0], text)
		}
		return document
	}
}

func elementWriter(kind envelope.Kind) func(dst, text []byte) ([]byte, bool) {
	var n normalizer
	return func(dst, text []byte) ([]byte, bool) {
		finite := !bytes.HasSuffix(text, []byte("NaN")) && !bytes.HasSuffix(text, []byte("Infinity"))
		switch {
		case kind == envelope.Bool && string(text) == "t":
			return append(dst, "true"...), true
		case kind == envelope.Bool:
			return append(dst, "false"...), true
		case kind == envelope.JSON:
			return append(dst, n.normalize(text)...), true
		case kind == envelope.Decimal && finite:
			return appendNumber(dst, text), true
		case kind == envelope.Int16, kind == envelope.Int32, kind == envelope.Int64, (kind == envelope.Float32 || kind == envelope.Float64) && finite:
			return append(dst, text...), true // Snowflake parses an exponent as a DOUBLE, which is right for a float.
		default:
			return schemas.AppendPlainJSONString(dst, text), true
		}
	}
}
