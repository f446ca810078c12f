package schemas

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-faster/jx"
)

// ParseJSON reads a payload of Connect's JSON converter. A null stays nil,
// whatever its default. Maps keep the payload's order. With a nil schema,
// objects are Maps, and a number is an int64, a float64, or a Decimal if it
// would not survive as either. The result shares no memory with the payload.
func ParseJSON(s *Schema, payload []byte) (any, error) {
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(payload)
	v, err := parseValue(d, s)
	if err != nil {
		return nil, err
	}
	if !errors.Is(d.Skip(), io.EOF) {
		return nil, errors.New("more text follows the JSON value")
	}
	return v, nil
}

func parseValue(d *jx.Decoder, s *Schema) (any, error) {
	next := d.Next()
	switch {
	case next == jx.Null:
		if s != nil && !s.Optional && s.Default == nil {
			return nil, errRequired
		}
		return nil, d.Null()
	case s == nil:
		return parseSchemaless(d, next)
	case next == jx.Number && s.Name == DecimalName:
		number, err := d.Num()
		if err != nil {
			return nil, err
		}
		return parseNumeric(s, number)
	}
	v, err := parsePhysical(d, s, next)
	if err != nil {
		return nil, err
	}
	return toLogical(s, v)
}

func parsePhysical(d *jx.Decoder, s *Schema, next jx.Type) (any, error) {
	switch t := s.Type; {
	case next == jx.String && t == TypeString:
		return d.Str()
	case next == jx.Number && t == TypeInt64:
		return d.Int64()
	case next == jx.Number && t == TypeInt32:
		return parseNarrow[int32](d)
	case next == jx.Number && t == TypeInt16:
		return parseNarrow[int16](d)
	case next == jx.Number && t == TypeInt8:
		return parseNarrow[int8](d)
	case next == jx.Bool && t == TypeBoolean:
		return d.Bool()
	case next == jx.Object && t == TypeStruct:
		return parseStruct(d, s)
	case next == jx.Array && t == TypeArray:
		return parseArray(d, s.Value)
	case next == jx.Object && t == TypeMap && s.Key.Type == TypeString:
		return parseObject(d, s.Value)
	case next == jx.Array && t == TypeMap && s.Key.Type != TypeString:
		return parsePairs(d, s)
	case next == jx.String && t == TypeBytes:
		text, err := d.StrBytes()
		if err != nil {
			return nil, err
		}
		return base64.StdEncoding.AppendDecode([]byte{}, text)
	case (next == jx.Number || next == jx.String) && t == TypeFloat64:
		return parseFloat(d, 64)
	case (next == jx.Number || next == jx.String) && t == TypeFloat32:
		f, err := parseFloat(d, 32)
		return float32(f), err
	default:
		return nil, fmt.Errorf("holds a JSON %s, but its schema says %s", next, describe(s))
	}
}

func parseSchemaless(d *jx.Decoder, next jx.Type) (any, error) {
	switch next {
	case jx.String:
		return d.Str()
	case jx.Bool:
		return d.Bool()
	case jx.Array:
		return parseArray(d, nil)
	case jx.Object:
		return parseObject(d, nil)
	}
	number, err := d.Num()
	if err != nil {
		return nil, err
	}
	return parseNumber(number)
}

// parseNarrow parses an integer of fewer than 64 bits. It checks the range itself, since jx lets some overflows wrap
// around.
func parseNarrow[T int8 | int16 | int32](d *jx.Decoder) (T, error) {
	n, err := d.Int64()
	if err == nil && int64(T(n)) != n {
		err = fmt.Errorf("is out of range for %T", T(0))
	}
	return T(n), err
}

// parseFloat parses a float of the given size. It rounds once, straight to that size.
func parseFloat(d *jx.Decoder, bits int) (float64, error) {
	text, err := d.Raw()
	if err != nil {
		return 0, err
	}
	switch text = bytes.TrimSpace(text); string(text) {
	case `"NaN"`, `"Infinity"`, `"-Infinity"`:
		text = text[1 : len(text)-1]
	}
	f, err := strconv.ParseFloat(string(text), bits)
	if err != nil {
		return 0, fmt.Errorf("is not a float of %d bits", bits)
	}
	return f, nil
}

func parseArray(d *jx.Decoder, s *Schema) ([]any, error) {
	items, err := d.ArrIter()
	if err != nil {
		return nil, err
	}
	elements := []any{}
	for items.Next() {
		element, err := parseValue(d, s)
		if err != nil {
			return nil, inElement(len(elements), err)
		}
		elements = append(elements, element)
	}
	return elements, items.Err()
}

func parseObject(d *jx.Decoder, values *Schema) (Map, error) {
	members, err := d.ObjIter()
	if err != nil {
		return nil, err
	}
	m := Map{}
	for members.Next() {
		e := Entry{Key: string(members.Key())}
		if e.Value, err = parseValue(d, values); err != nil {
			return nil, inElement(len(m), err)
		}
		m = append(m, e)
	}
	return m, members.Err()
}

func parsePairs(d *jx.Decoder, s *Schema) (Map, error) {
	pairs, err := d.ArrIter()
	if err != nil {
		return nil, err
	}
	m := Map{}
	for pairs.Next() {
		e, err := parsePair(d, s)
		if err != nil {
			return nil, inElement(len(m), err)
		}
		m = append(m, e)
	}
	return m, pairs.Err()
}

func parsePair(d *jx.Decoder, s *Schema) (e Entry, err error) {
	errNoPair := errors.New("is not an array of a key and a value")
	items, err := d.ArrIter()
	if err != nil || !items.Next() {
		return e, errNoPair
	}
	if e.Key, err = parseValue(d, s.Key); err != nil {
		return e, err
	}
	if !items.Next() {
		return e, errNoPair
	}
	if e.Value, err = parseValue(d, s.Value); err != nil {
		return e, err
	}
	if items.Next() {
		return e, errNoPair
	}
	return e, items.Err()
}

// parseStruct accepts members in any order, but is fastest if they are in the schema's order. A member that is left out
// is null.
func parseStruct(d *jx.Decoder, s *Schema) (*Struct, error) {
	members, err := d.ObjIter()
	if err != nil {
		return nil, err
	}
	values := make([]any, len(s.Fields))
	for i := 0; members.Next(); i++ {
		if name := members.Key(); i >= len(s.Fields) || s.Fields[i].Name != string(name) {
			if i = s.Index(string(name)); i < 0 {
				return nil, inField(string(name), errors.New("is not in the schema"))
			}
		}
		if values[i], err = parseValue(d, s.Fields[i].Schema); err != nil {
			return nil, inField(s.Fields[i].Name, err)
		}
	}
	if err := members.Err(); err != nil {
		return nil, err
	}
	for i, f := range s.Fields {
		if values[i] == nil && !f.Schema.Optional && f.Schema.Default == nil {
			return nil, inField(f.Name, errRequired)
		}
	}
	return &Struct{Schema: s, Values: values}, nil
}
