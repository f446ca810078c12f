package schemas

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tailrace-cdc/tailrace/internal/java"
)

// An avroEncoder appends a value in Avro's binary encoding. Avro's integers are
// the zigzag varints of encoding/binary.
type avroEncoder func(dst []byte, v any) ([]byte, error)

// The bits of Java's NaNs. Go's have a payload.
const (
	javaNaN32 = 0x7FC00000
	javaNaN64 = 0x7FF8000000000000
)

func encodeRequired(encode avroEncoder) avroEncoder {
	return func(dst []byte, v any) ([]byte, error) {
		if v == nil {
			return dst, errRequired
		}
		return encode(dst, v)
	}
}

// encodeUnion returns the encoder of a union of null and one other type. null is the index of the null branch.
func encodeUnion(encode avroEncoder, null int64) avroEncoder {
	return func(dst []byte, v any) ([]byte, error) {
		if v == nil {
			return binary.AppendVarint(dst, null), nil
		}
		return encode(binary.AppendVarint(dst, 1-null), v)
	}
}

func encodePrimitive(s *Schema) avroEncoder {
	return func(dst []byte, v any) ([]byte, error) {
		v, err := physical(s, v)
		switch v := v.(type) {
		case bool:
			if v {
				return append(dst, 1), nil
			}
			return append(dst, 0), nil
		case int8:
			return binary.AppendVarint(dst, int64(v)), nil
		case int16:
			return binary.AppendVarint(dst, int64(v)), nil
		case int32:
			return binary.AppendVarint(dst, int64(v)), nil
		case int64:
			return binary.AppendVarint(dst, v), nil
		case float32:
			if math.IsNaN(float64(v)) {
				return binary.LittleEndian.AppendUint32(dst, javaNaN32), nil
			}
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(v)), nil
		case float64:
			if math.IsNaN(v) {
				return binary.LittleEndian.AppendUint64(dst, javaNaN64), nil
			}
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v)), nil
		case string:
			return appendSized(dst, v), nil
		case []byte:
			return appendSized(dst, v), nil
		default:
			return dst, err
		}
	}
}

// appendSized appends a string or bytes, which Avro encodes as a length and the content.
func appendSized[T string | []byte](dst []byte, content T) []byte {
	return append(binary.AppendVarint(dst, int64(len(content))), content...)
}

// encodeBare returns the encoder of bytes that are the whole message, and so have no length.
func encodeBare(s *Schema) avroEncoder {
	return encodeRequired(func(dst []byte, v any) ([]byte, error) {
		v, err := physical(s, v)
		content, _ := v.([]byte)
		return append(dst, content...), err
	})
}

func encodeStruct(s *Schema, fields []avroEncoder, keepNulls bool) avroEncoder {
	return func(dst []byte, v any) (_ []byte, err error) {
		record, ok := v.(*Struct)
		if !ok || !record.fits(s) {
			return dst, typeMismatch(s, v)
		}
		for i, value := range record.Values {
			if !keepNulls {
				value = orDefault(s.Fields[i].Schema, value)
			}
			if dst, err = fields[i](dst, value); err != nil {
				return dst, inField(s.Fields[i].Name, err)
			}
		}
		return dst, nil
	}
}

func encodeArray(s *Schema, encode avroEncoder) avroEncoder {
	return func(dst []byte, v any) ([]byte, error) {
		elements, ok := v.([]any)
		if !ok {
			return dst, typeMismatch(s, v)
		}
		return appendBlock(dst, elements, encode)
	}
}

// encodeMap returns the encoder of a map. It also serves for an array of entries, which has the same encoding.
func encodeMap(s *Schema, key, value avroEncoder) avroEncoder {
	encodeEntry := func(dst []byte, e Entry) ([]byte, error) {
		dst, err := key(dst, e.Key)
		if err != nil {
			return dst, err
		}
		return value(dst, e.Value)
	}
	return func(dst []byte, v any) ([]byte, error) {
		m, ok := v.(Map)
		if !ok {
			return dst, typeMismatch(s, v)
		}
		if hasNativeKeys(s) && len(m) > 1 {
			// Confluent's converter copies such a map into a HashMap.
			m = slices.Clone(m)
			java.HashOrder(m, func(e Entry) string {
				name, _ := e.Key.(string)
				return name
			})
		}
		return appendBlock(dst, m, encodeEntry)
	}
}

// appendBlock appends all items as one block, and then the empty block that ends them.
func appendBlock[T any](dst []byte, items []T, encode func([]byte, T) ([]byte, error)) (_ []byte, err error) {
	if len(items) > 0 {
		dst = binary.AppendVarint(dst, int64(len(items)))
	}
	for i, item := range items {
		if dst, err = encode(dst, item); err != nil {
			return dst, inElement(i, err)
		}
	}
	return append(dst, 0), nil
}
