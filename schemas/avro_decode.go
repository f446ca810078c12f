package schemas

import (
	"encoding/binary"
	"errors"
	"math"
	"unicode/utf8"
)

// An avroDecoder reads a value in Avro's binary encoding.
type avroDecoder func(*avroInput) (any, error)

type avroInput struct{ rest []byte }

var (
	errShort      = errors.New("ends early")
	errOutOfRange = errors.New("is out of range")
)

func (in *avroInput) long() (int64, error) {
	n, size := binary.Varint(in.rest)
	if size <= 0 {
		return 0, errShort
	}
	in.rest = in.rest[size:]
	return n, nil
}

func (in *avroInput) take(size int64) (taken []byte, err error) {
	if size < 0 || size > int64(len(in.rest)) {
		return nil, errShort
	}
	taken, in.rest = in.rest[:size], in.rest[size:]
	return taken, nil
}

func (in *avroInput) bytes() ([]byte, error) {
	size, err := in.long()
	if err != nil {
		return nil, err
	}
	return in.take(size)
}

func (in *avroInput) text() (string, error) {
	text, err := in.bytes()
	if err == nil && !utf8.Valid(text) {
		err = errors.New("is not UTF-8")
	}
	return string(text), err
}

// index reads the index of a union's branch, or of an enum's symbol.
func (in *avroInput) index(among int) (int64, error) {
	i, err := in.long()
	if err == nil && (i < 0 || i >= int64(among)) {
		err = errOutOfRange
	}
	return i, err
}

// blocks reads the items of an array or a map.
func blocks[T any](in *avroInput, item func() (T, error)) ([]T, error) {
	items := []T{}
	for {
		count, err := in.long()
		if count < 0 { // the block's size follows
			count = -count
			_, err = in.long()
		}
		if err != nil || count == 0 {
			return items, err
		}
		if count > int64(len(in.rest)) {
			return nil, errShort
		}
		for range count {
			v, err := item()
			if err != nil {
				return nil, inElement(len(items), err)
			}
			items = append(items, v)
		}
	}
}

func decodeInteger[T int8 | int16 | int32 | int64](in *avroInput) (any, error) {
	n, err := in.long()
	if int64(T(n)) != n {
		err = errOutOfRange
	}
	return T(n), err
}

func decodeSized(size int64, convert func([]byte) any) avroDecoder {
	return func(in *avroInput) (any, error) {
		b, err := in.take(size)
		if err != nil {
			return nil, err
		}
		return convert(b), nil
	}
}

var avroDecoders = map[Type]avroDecoder{
	TypeInt8: decodeInteger[int8], TypeInt16: decodeInteger[int16], TypeInt32: decodeInteger[int32], TypeInt64: decodeInteger[int64],
	TypeBoolean: decodeSized(1, func(b []byte) any { return b[0] != 0 }),
	TypeFloat32: decodeSized(4, func(b []byte) any { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }),
	TypeFloat64: decodeSized(8, func(b []byte) any { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }),
	TypeString:  func(in *avroInput) (any, error) { return in.text() },
	TypeBytes: func(in *avroInput) (any, error) {
		b, err := in.bytes()
		return append([]byte{}, b...), err
	},
}

// decodeLogical wraps a decoder so that it returns the Go value of the schema's logical type, if it has one.
func decodeLogical(s *Schema, decode avroDecoder) avroDecoder {
	return func(in *avroInput) (any, error) {
		v, err := decode(in)
		if err != nil {
			return nil, err
		}
		return toLogical(s, v)
	}
}

func decodePrimitive(s *Schema) avroDecoder { return decodeLogical(s, avroDecoders[s.Type]) }

func decodeFixed(s *Schema, size int64) avroDecoder {
	return decodeLogical(s, decodeSized(size, func(b []byte) any { return append([]byte{}, b...) }))
}

func decodeEnum(symbols []any) avroDecoder {
	return func(in *avroInput) (any, error) {
		i, err := in.index(len(symbols))
		if err != nil {
			return nil, err
		}
		symbol, _ := symbols[i].(string)
		return symbol, nil
	}
}

func decodeUnion(branches []avroDecoder) avroDecoder {
	return func(in *avroInput) (any, error) {
		i, err := in.index(len(branches))
		if err != nil || branches[i] == nil {
			return nil, err
		}
		return branches[i](in)
	}
}

func decodeBranch(union *Schema, field int, decode avroDecoder) avroDecoder {
	return func(in *avroInput) (_ any, err error) {
		v := &Struct{Schema: union, Values: make([]any, len(union.Fields))}
		v.Values[field], err = decode(in)
		return v, err
	}
}

func decodeStruct(s *Schema, fields []avroDecoder) avroDecoder {
	return func(in *avroInput) (_ any, err error) {
		v := &Struct{Schema: s, Values: make([]any, len(fields))}
		for i, decode := range fields {
			if v.Values[i], err = decode(in); err != nil {
				return nil, inField(s.Fields[i].Name, err)
			}
		}
		return v, nil
	}
}

func decodeArray(element avroDecoder) avroDecoder {
	return func(in *avroInput) (any, error) { return blocks(in, func() (any, error) { return element(in) }) }
}

func decodeMap(value avroDecoder) avroDecoder {
	return func(in *avroInput) (any, error) {
		entries, err := blocks(in, func() (e Entry, err error) {
			if e.Key, err = in.text(); err == nil {
				e.Value, err = value(in)
			}
			return e, err
		})
		return Map(entries), err
	}
}

// decodeEntries reads a map that was written as an array of records.
func decodeEntries(entry avroDecoder) avroDecoder {
	return func(in *avroInput) (any, error) {
		entries, err := blocks(in, func() (Entry, error) {
			v, err := entry(in)
			if pair, ok := v.(*Struct); ok {
				return Entry{pair.Values[0], pair.Values[1]}, err
			}
			return Entry{}, errors.Join(err, errors.New("is not a key and a value"))
		})
		return Map(entries), err
	}
}
