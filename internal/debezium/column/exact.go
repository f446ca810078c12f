package column

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/pgarray"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// Corrects reports whether the source's text, from envelope.ExactHeader, replaces a field's value that is not null. It
// does for numbers, dates and arrays. An interval, a zoned time or a bit string stays in Debezium's form, which the
// column's other values have.
func Corrects(s *schemas.Schema, text string) bool {
	switch EncodingOf(s).Kind {
	case envelope.Int64, envelope.Decimal:
		_, isNumber := parseDecimal(text)
		return isNumber
	case envelope.Date, envelope.Timestamp, envelope.TimestampTZ:
		return true
	default:
		return s.Type == schemas.TypeArray
	}
}

// AppendExact is Append for the source's text of a value that its field could not hold.
func AppendExact(dst []byte, to envelope.Type, s *schemas.Schema, text string) ([]byte, error) {
	switch {
	case s.Type == schemas.TypeArray && (to.Kind == envelope.JSON || to.Kind == envelope.Text):
		return appendArray(dst, s.Value, []byte(text)), nil
	case to.Kind == envelope.Text, to.Kind == envelope.Decimal && to.Precision == 0 && EncodingOf(s).Kind == envelope.Decimal:
		return append(dst, text...), nil
	case to.Kind == envelope.JSON:
		return schemas.AppendPlainJSONString(dst, []byte(text)), nil
	case to.Kind == envelope.Int64 || to.Kind == envelope.Decimal:
		if number, ok := parseDecimal(text); ok {
			if scaled, fits := appendScaled(dst, to, number); fits {
				return scaled, nil
			}
		}
	case to.Kind == envelope.Date || to.Kind == envelope.Timestamp || to.Kind == envelope.TimestampTZ:
		if _, finite := to.Kind.Epoch([]byte(text)); finite || text == "infinity" || text == "-infinity" {
			return append(dst, text...), nil
		}
	}
	return dst, ErrUnrepresentable
}

func parseDecimal(text string) (schemas.Decimal, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	unscaled, ok := new(big.Int).SetString(whole+fraction, 10)
	return schemas.Decimal{Unscaled: unscaled, Scale: len(fraction)}, ok
}

// appendArray appends the text of an array as the JSON document that a mirror of Postgres has. An array of geometries
// becomes a string, since the record does not give its delimiter.
func appendArray(dst []byte, element *schemas.Schema, text []byte) []byte {
	kind := EncodingOf(element).Kind
	w := pgarray.Writer{Delimiter: ',', Element: func(dst, text []byte) ([]byte, bool) {
		if kind == envelope.Bool {
			return strconv.AppendBool(dst, string(text) == "t" || string(text) == "1"), true
		}
		return appendText(dst, kind, text), true
	}}
	bounds, elements := pgarray.Split(text)
	document, ok := w.Append(nil, elements)
	switch {
	case !ok || strings.HasPrefix(element.Name, debezium+"data.geometry."):
		return schemas.AppendPlainJSONString(dst, text)
	case len(bounds) == 0:
		return append(dst, document...)
	default:
		dst = schemas.AppendPlainJSONString(append(dst, `{"bounds":`...), bounds)
		return append(append(append(dst, `,"elements":`...), document...), '}')
	}
}

// appendText appends a value's text as a part of a document.
func appendText(dst []byte, kind envelope.Kind, text []byte) []byte {
	switch kind {
	case envelope.Int64, envelope.Float64, envelope.Decimal, envelope.JSON:
		if jx.Valid(text) {
			return append(dst, text...)
		}
	}
	return schemas.AppendPlainJSONString(dst, text)
}
