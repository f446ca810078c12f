package stage

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// A valueEncoder appends a value as a JSON string. It reports false for a value that no warehouse column can hold.
type valueEncoder func(dst, text []byte) ([]byte, bool)

// lastDay is the last day that a timestamp can have, in days since 1970.
const lastDay = math.MaxInt64 / 86_400_000_000

func appendNanoseconds(dst, text []byte) ([]byte, bool) {
	t, err := time.Parse(time.DateTime, string(text))
	if err != nil {
		return quoted(dst, text), bytes.HasSuffix(text, []byte("infinity"))
	}
	return append(strconv.AppendInt(append(dst, '"'), t.UnixNano(), 10), '"'), time.Unix(0, t.UnixNano()).Equal(t)
}

// newColumnEncoder returns the encoder of a column's values, which converts them to the column's type in the target.
func newColumnEncoder(c envelope.Column, inKey bool) valueEncoder {
	convert, encode := typemap.Converter(c), newValueEncoder(c.TargetType(), inKey)
	if convert == nil {
		return encode
	}
	return func(dst, text []byte) ([]byte, bool) {
		converted, err := convert(text)
		if err != nil {
			return dst, false
		}
		return encode(dst, converted)
	}
}

func newValueEncoder(t envelope.Type, inKey bool) valueEncoder {
	if typemap.InNanoseconds(t) {
		return appendNanoseconds
	}
	switch kind := typemap.StagedKind(t, inKey); kind {
	case envelope.Text:
		return func(dst, text []byte) ([]byte, bool) { return schemas.AppendPlainJSONString(dst, text), true }
	case envelope.JSON:
		document := typemap.DocumentEncoder(t)
		return func(dst, text []byte) ([]byte, bool) { return schemas.AppendPlainJSONString(dst, document(text)), true }
	case envelope.Bytes:
		return func(dst, text []byte) ([]byte, bool) { return quoted(dst, bytes.TrimPrefix(text, []byte(`\x`))), true }
	case envelope.Decimal:
		return func(dst, text []byte) ([]byte, bool) { return quoted(dst, text), string(text) != "NaN" }
	case envelope.Date, envelope.Time, envelope.Timestamp, envelope.TimestampTZ:
		// Snowflake stores an infinite date as a finite date, which could be another row's key.
		mayBeInfinite := kind != envelope.Date || !inKey
		return func(dst, text []byte) ([]byte, bool) {
			if n, ok := kind.Epoch(text); ok {
				return append(strconv.AppendInt(append(dst, '"'), n, 10), '"'), kind != envelope.Date || n <= lastDay
			}
			return quoted(dst, text), mayBeInfinite && bytes.HasSuffix(text, []byte("infinity"))
		}
	default:
		return func(dst, text []byte) ([]byte, bool) { return quoted(dst, text), true }
	}
}

// quoted appends text that needs no escapes as a JSON string.
func quoted(dst, text []byte) []byte { return append(append(append(dst, '"'), text...), '"') }
