package column

import (
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium/event"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const maxExactFloat = 1 << 53

// ErrUnrepresentable says that a column cannot hold a value exactly.
var ErrUnrepresentable = errors.New("does not fit")

// Append appends a value that is not null, in the text form of a column's Kind. A Text column holds any value.
func Append(dst []byte, to envelope.Type, s *schemas.Schema, v any) ([]byte, error) {
	e, start := EncodingOf(s), len(dst)
	number := e.Kind == envelope.Int64 || e.Kind == envelope.Decimal
	fits := to.Kind == e.Kind || to.Kind == envelope.Text
	var ok bool
	switch {
	case number && to.Kind == envelope.Decimal && to.Precision == 0:
		dst, ok = appendPlain(dst, s, v)
		fits = true
	case number && (to.Kind == envelope.Decimal || (to.Kind == envelope.Int64 && e.Kind != to.Kind)):
		dst, fits = appendScaled(dst, to, v)
		ok = true
	case e.Kind == envelope.Int64 && to.Kind == envelope.Float64:
		n, _ := integer(v)
		dst, ok, fits = strconv.AppendInt(dst, n, 10), true, -maxExactFloat <= n && n <= maxExactFloat
	case e.Kind == envelope.Date, e.Kind == envelope.Time, e.Kind == envelope.Timestamp, e.Kind == envelope.TimestampTZ:
		dst, ok = appendTemporal(dst, to, e, v)
	default:
		dst, ok = appendPlain(dst, s, v)
	}
	switch text := dst[start:]; {
	case to.Kind == envelope.JSON && (fits || e.Kind == envelope.Text):
		fits = jx.Valid(text)
	case to.Kind == envelope.UUID && (fits || e.Kind == envelope.Text):
		id, err := uuid.ParseBytes(text)
		dst, fits = append(dst[:start], id.String()...), err == nil
	}
	if !ok || !fits {
		return dst[:start], ErrUnrepresentable
	}
	return dst, nil
}

func integer(v any) (int64, bool) {
	switch v := v.(type) {
	case int8:
		return int64(v), true
	case int16:
		return int64(v), true
	case int32:
		return int64(v), true
	default:
		n, ok := v.(int64)
		return n, ok
	}
}

func decimal(v any) (schemas.Decimal, bool) {
	if n, ok := integer(v); ok {
		return schemas.Decimal{Unscaled: big.NewInt(n)}, true
	}
	if unscaled := event.Get[[]byte](v, "value"); len(unscaled) > 0 {
		n := new(big.Int).SetBytes(unscaled)
		if int8(unscaled[0]) < 0 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		return schemas.Decimal{Unscaled: n, Scale: int(event.Get[int32](v, "scale"))}, true
	}
	d, ok := v.(schemas.Decimal)
	return d, ok
}

// ScaleOf returns the digits that a decimal has after the point, or 0 for any other value.
func ScaleOf(v any) int {
	d, _ := decimal(v)
	return d.Scale
}

func appendScaled(dst []byte, to envelope.Type, v any) ([]byte, bool) {
	d, ok := decimal(v)
	if ok {
		d, ok = d.Rescale(to.Scale)
	}
	if !ok {
		return dst, false
	}
	if to.Kind == envelope.Int64 {
		return append(dst, d.String()...), d.Unscaled.IsInt64()
	}
	return append(dst, d.String()...), len(strings.TrimPrefix(d.Unscaled.String(), "-")) <= to.Precision
}

func appendPlain(dst []byte, s *schemas.Schema, v any) ([]byte, bool) {
	if n, ok := integer(v); ok {
		return strconv.AppendInt(dst, n, 10), true
	}
	switch v := v.(type) {
	case string:
		return append(dst, v...), true
	case bool:
		return append(dst, strconv.FormatBool(v)[0]), true
	case float32:
		return appendFloat(dst, float64(v), 32), true
	case float64:
		return appendFloat(dst, v, 64), true
	case []byte:
		return hex.AppendEncode(append(dst, `\x`...), v), true
	}
	if EncodingOf(s).Kind != envelope.Decimal {
		return appendDocument(dst, s, v)
	}
	d, ok := decimal(v)
	if !ok {
		return dst, false
	}
	return append(dst, d.String()...), true
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	default:
		return strconv.AppendFloat(dst, f, 'g', -1, bits)
	}
}

// appendDocument appends an array, a map or a struct as JSON. A part for which JSON has no type is written as a string.
func appendDocument(dst []byte, s *schemas.Schema, v any) (_ []byte, ok bool) {
	ok, first := true, len(dst)+1
	part := func(name string, of *schemas.Schema, v any) {
		if len(dst) > first {
			dst = append(dst, ',')
		}
		if s.Type != schemas.TypeArray {
			dst = append(schemas.AppendPlainJSONString(dst, []byte(name)), ':')
		}
		var fits bool
		dst, fits = appendPart(dst, of, v)
		ok = ok && fits
	}
	switch v := v.(type) {
	case []any:
		dst = append(dst, '[')
		for _, element := range v {
			part("", s.Value, element)
		}
		return append(dst, ']'), ok
	case schemas.Map:
		dst = append(dst, '{')
		for _, e := range v {
			part(string(schemas.AppendJavaString(nil, e.Key)), s.Value, e.Value)
		}
	case *schemas.Struct:
		dst = append(dst, '{')
		for i, f := range v.Schema.Fields {
			part(f.Name, f.Schema, v.Values[i])
		}
	default:
		return dst, false
	}
	return append(dst, '}'), ok
}

func appendPart(dst []byte, s *schemas.Schema, v any) ([]byte, bool) {
	if truth, isBool := v.(bool); isBool {
		return strconv.AppendBool(dst, truth), true
	} else if v == nil {
		return append(dst, "null"...), true
	}
	text, err := Append(nil, envelope.Type{Kind: envelope.Text}, s, v)
	return appendText(dst, EncodingOf(s).Kind, text), err == nil
}
