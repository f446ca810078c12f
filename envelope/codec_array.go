package envelope

import (
	"bytes"
	"crypto/md5"
	"strconv"

	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/internal/pgarray"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// arrayCodec writes an array as a JSON array of its elements, nested as deep
// as the array has dimensions. JSON has no place for lower bounds, so no
// array counts as exact.
func (s *Style) arrayCodec(t Type, hints Hints) codec {
	t.Array = false
	if !s.Release.Since(3, 0) && t.Kind == Time {
		t.Precision = 6
	}
	element := s.codecFor(t, hints)
	if s.knows(hints.Format) && !formats[hints.Format].requiredInArrays {
		element.schema.Optional = true
	}
	w := pgarray.Writer{Delimiter: t.ArrayDelimiter(), NoNulls: s.Strict && !element.schema.Optional}
	var worst fidelity // among the elements of the current array
	w.Element = func(dst, text []byte) ([]byte, bool) {
		dst, outcome := element.encode(dst, text)
		worst = max(worst, outcome)
		return dst, outcome != lost
	}
	encode := func(dst, text []byte) ([]byte, fidelity) {
		bounds, elements := pgarray.Split(text)
		nested := bytes.HasPrefix(elements, []byte("{{"))
		if s.Strict && nested {
			return dst, lost
		}
		worst = exact
		if out, ok := w.Append(dst, elements); ok {
			return out, inexactIf(nested || len(bounds) > 0 || worst == inexact)
		}
		return dst, lost
	}
	return codec{
		schema: schemas.Schema{Type: schemas.TypeArray, Value: &element.schema},
		encode: encode, absent: s.absentArray(t.Kind, &element), zero: "[]",
	}
}

// absentArray returns the placeholder for an absent array, in a form that fits the element's schema. It returns "" if
// there is no such form.
func (s *Style) absentArray(k Kind, element *codec) string {
	switch {
	case k == UUID:
		id := uuid.UUID(md5.Sum([]byte(s.placeholder()))) // as Java's nameUUIDFromBytes
		id[6], id[8] = id[6]&0x0F|0x30, id[8]&0x3F|0x80
		return `["` + id.String() + `"]`
	case k == Int32 || k == Int64 || (k == Date && element.schema.Name == "io.debezium.time.Date"):
		var codes []byte
		for _, b := range []byte(s.placeholder()) {
			codes = strconv.AppendInt(append(codes, ','), int64(int8(b)), 10)
		}
		return "[" + string(codes[1:]) + "]"
	case element.absent != "":
		return "[" + element.absent + "]"
	default:
		return ""
	}
}
