package schemas

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"time"
)

const millisPerDay = 24 * 60 * 60 * 1000

// fromLogical turns a value of one of Connect's logical types into the bytes or the number that represents it. It
// leaves a value of any other type alone.
func fromLogical(s *Schema, v any) (any, error) {
	switch s.Name {
	case DecimalName:
		if d, ok := v.(Decimal); ok {
			if scale := s.Parameter("scale"); scale != strconv.Itoa(d.Scale) {
				return nil, fmt.Errorf("holds a decimal of scale %d, but its schema says %q", d.Scale, scale)
			}
			return twosComplement(d.Unscaled), nil
		}
	case DateName:
		if t, ok := v.(time.Time); ok {
			if t.UnixMilli()%millisPerDay != 0 {
				return nil, errors.New("holds a time of day, but its schema says Date")
			}
			return int32(t.UnixMilli() / millisPerDay), nil
		}
	case TimeName:
		if t, ok := v.(time.Time); ok {
			if t.UnixMilli() < 0 || t.UnixMilli() > millisPerDay {
				return nil, errors.New("holds a date, but its schema says Time")
			}
			return int32(t.UnixMilli()), nil
		}
	case TimestampName:
		if t, ok := v.(time.Time); ok {
			return t.UnixMilli(), nil
		}
	default:
		return v, nil
	}
	return nil, typeMismatch(s, v)
}

// toLogical is the inverse of fromLogical.
func toLogical(s *Schema, v any) (any, error) {
	switch s.Name {
	case DecimalName:
		unscaled, _ := v.([]byte)
		scale, err := strconv.Atoi(s.Parameter("scale"))
		if err != nil || len(unscaled) == 0 {
			return nil, errors.New("is not a Decimal, which has at least one byte and a scale")
		}
		if len(unscaled) > maxDecimalBytes {
			return nil, errTooManyDigits
		}
		return Decimal{fromTwosComplement(unscaled), scale}, nil
	case DateName:
		if days, ok := v.(int32); ok {
			return time.UnixMilli(int64(days) * millisPerDay).UTC(), nil
		}
	case TimeName:
		if millis, ok := v.(int32); ok {
			return time.UnixMilli(int64(millis)).UTC(), nil
		}
	case TimestampName:
		if millis, ok := v.(int64); ok {
			return time.UnixMilli(millis).UTC(), nil
		}
	default:
		return v, nil
	}
	return nil, typeMismatch(s, v)
}

// twosComplement returns an integer big-endian, in the fewest bytes that keep its sign.
func twosComplement(n *big.Int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	encoded := twosComplement(new(big.Int).Not(n))
	for i := range encoded {
		encoded[i] = ^encoded[i]
	}
	return encoded
}

func fromTwosComplement(encoded []byte) *big.Int {
	n := new(big.Int).SetBytes(encoded)
	if int8(encoded[0]) < 0 {
		n.Sub(n, modulus(len(encoded)))
	}
	return n
}

// typeOf returns the Type whose values have the Go type of v, or "".
func typeOf(v any) Type {
	switch v.(type) {
	case bool:
		return TypeBoolean
	case int8:
		return TypeInt8
	case int16:
		return TypeInt16
	case int32:
		return TypeInt32
	case int64:
		return TypeInt64
	case float32:
		return TypeFloat32
	case float64:
		return TypeFloat64
	case string:
		return TypeString
	case []byte:
		return TypeBytes
	case []any:
		return TypeArray
	case Map:
		return TypeMap
	case *Struct:
		return TypeStruct
	default:
		return ""
	}
}

// physical converts a value that is not null with fromLogical, and checks the result against its schema's type.
func physical(s *Schema, v any) (any, error) {
	converted, err := fromLogical(s, v)
	if err == nil && typeOf(converted) != s.Type {
		return nil, typeMismatch(s, v)
	}
	return converted, err
}

// orDefault reads a field as Java's Struct.get does.
func orDefault(s *Schema, v any) any {
	if v == nil {
		return s.Default
	}
	return v
}
