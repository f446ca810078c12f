package schemas

import (
	"encoding/base64"
	"math"
	"slices"
)

// JSONFormat holds the settings of Connect's JSON converter. The zero value
// has its defaults.
type JSONFormat struct {
	// NumericDecimals is decimal.format=NUMERIC.
	NumericDecimals bool
	// KeepNulls is replace.null.with.default=false.
	KeepNulls bool
}

// AppendValue appends the converter's "payload". With a nil schema, the value
// may hold anything but structs and times.
func (f JSONFormat) AppendValue(dst []byte, s *Schema, v any) ([]byte, error) {
	if v == nil {
		switch {
		case s != nil && s.Default != nil && !f.KeepNulls:
			v = s.Default
		case s == nil || s.Optional:
			return append(dst, "null"...), nil
		default:
			return dst, errRequired
		}
	}
	var keys, values *Schema
	if s != nil {
		if d, ok := v.(Decimal); ok && f.NumericDecimals && s.Name == DecimalName {
			return appendBigDecimal(dst, d), nil
		}
		var err error
		if v, err = physical(s, v); err != nil {
			return dst, err
		}
		keys, values = s.Key, s.Value
	}

	switch v := v.(type) {
	case bool, int8, int16, int32, int64:
		return appendJavaScalar(dst, v), nil
	case Decimal: // The value has no schema, since physical would have converted it.
		return appendBigDecimal(dst, v), nil
	case float32:
		return appendJacksonFloat(dst, float64(v), 32), nil
	case float64:
		return appendJacksonFloat(dst, v, 64), nil
	case string:
		return appendQuoted(dst, v), nil
	case []byte:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v), '"'), nil
	case []any:
		return f.appendArray(dst, values, v)
	case Map:
		return f.appendMap(dst, keys, values, v)
	case *Struct:
		if s != nil && v.fits(s) {
			return f.appendStruct(dst, s, v)
		}
	}
	return dst, typeMismatch(s, v)
}

func (f JSONFormat) appendArray(dst []byte, s *Schema, elements []any) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, element := range elements {
		if dst, err = f.AppendValue(separate(dst, i, ","), s, element); err != nil {
			return dst, inElement(i, err)
		}
	}
	return append(dst, ']'), nil
}

// mapMarks are the punctuation of a map, and of each entry in it.
type mapMarks struct{ open, before, between, after, end string }

var (
	asObject = mapMarks{"{", "", ":", "", "}"}
	asPairs  = mapMarks{"[", "[", ",", "]", "]"}
)

// appendMap writes an object if the keys are strings, and otherwise an array of pairs.
func (f JSONFormat) appendMap(dst []byte, keys, values *Schema, m Map) (_ []byte, err error) {
	object := keys != nil && keys.Type == TypeString ||
		keys == nil && !slices.ContainsFunc(m, func(e Entry) bool { return typeOf(e.Key) != TypeString })
	marks := asPairs
	if object {
		marks = asObject
	}
	dst = append(dst, marks.open...)
	for i, e := range m {
		dst = append(separate(dst, i, ","), marks.before...)
		start := len(dst)
		if dst, err = f.AppendValue(dst, keys, e.Key); err != nil {
			return dst, inElement(i, err)
		}
		if object && dst[start] != '"' {
			dst = append(dst[:start], `"null"`...)
		}
		if dst, err = f.AppendValue(append(dst, marks.between...), values, e.Value); err != nil {
			return dst, inElement(i, err)
		}
		dst = append(dst, marks.after...)
	}
	return append(dst, marks.end...), nil
}

func (f JSONFormat) appendStruct(dst []byte, s *Schema, v *Struct) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, field := range s.Fields {
		dst = append(appendQuoted(separate(dst, i, ","), field.Name), ':')
		if dst, err = f.AppendValue(dst, field.Schema, v.Values[i]); err != nil {
			return dst, inField(field.Name, err)
		}
	}
	return append(dst, '}'), nil
}

// appendJacksonFloat quotes the values for which JSON has no number.
func appendJacksonFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(appendJavaFloat(append(dst, '"'), f, bits), '"')
	}
	return appendJavaFloat(dst, f, bits)
}

// separate appends what goes before item i of a list.
func separate(dst []byte, i int, separator string) []byte {
	if i == 0 {
		return dst
	}
	return append(dst, separator...)
}
