package envelope

import (
	"bytes"
	"math/bits"
	"strconv"

	"github.com/tailrace-cdc/tailrace/schemas"
)

func doubleVectorCodec() codec { return vectorCodec("data.DoubleVector", schemas.TypeFloat64) }

func floatVectorCodec() codec { return vectorCodec("data.FloatVector", schemas.TypeFloat32) }

func vectorCodec(name string, element schemas.Type) codec {
	schema := logical(schemas.TypeArray, name)
	schema.Value = &schemas.Schema{Type: element}
	return codec{schema: schema, zero: "[]", encode: func(dst, text []byte) ([]byte, fidelity) {
		separator := byte('[')
		for number := range bytes.SplitSeq(bytes.Trim(text, "[]"), []byte(",")) {
			if number = bytes.TrimSpace(number); !isNumber(number) {
				return dst, lost
			}
			dst, separator = schemas.AppendJSONFloat(append(dst, separator), number), ','
		}
		return append(dst, ']'), mapped
	}}
}

// sparseVectorCodec writes a sparse vector as a map. The map's keys are not strings, so its JSON is an array of pairs.
func sparseVectorCodec() codec {
	schema := logical(schemas.TypeStruct, "data.SparseDoubleVector",
		schemas.Required("dimensions", schemas.TypeInt16),
		schemas.Field{Name: "vector", Schema: new(mapSchema(schemas.TypeInt16, schemas.TypeFloat64))})
	schema.Doc = "Sparse double vector"
	var members []member
	var pairs []byte
	return codec{schema: schema, encode: func(dst, text []byte) ([]byte, fidelity) {
		entries, dimensions, _ := bytes.Cut(text, []byte("/"))
		size, err := strconv.ParseInt(string(dimensions), 10, 16)
		if err != nil {
			return dst, lost
		}
		members, pairs = members[:0], pairs[:0]
		for entry := range bytes.SplitSeq(bytes.Trim(entries, "{}"), []byte(",")) {
			if len(entry) == 0 {
				continue
			}
			index, number, _ := bytes.Cut(entry, []byte(":"))
			n, err := strconv.ParseInt(string(index), 10, 16)
			if err != nil || !isNumber(number) {
				return dst, lost
			}
			start := len(pairs)
			pairs = append(strconv.AppendInt(append(pairs, '['), n, 10), ',')
			pairs = append(schemas.AppendJSONFloat(pairs, number), ']')
			members = append(members, member{int32(n), pairs[start:]})
		}
		dst = append(strconv.AppendInt(append(dst, `{"dimensions":`...), size, 10), `,"vector":[`...)
		return append(appendMembers(dst, members, 1<<bits.Len(uint(max(1, len(members))-1))), "]}"...), mapped
	}}.withZero("{}/0")
}
