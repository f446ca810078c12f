package schemas

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/java"
)

// AppendJavaString appends what Java's String.valueOf makes of a value, on a
// JVM whose time zone is UTC: Struct{id=1,tags=[a, b]}. Bytes are the exception.
// Java prints their address or their length, and this prints them in base64.
func AppendJavaString(dst []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return append(dst, v...)
	case []byte:
		return base64.StdEncoding.AppendEncode(dst, v)
	case time.Time:
		v = v.UTC()
		year, month, day := java.Date(v)
		if year < 1 { // the years BC count upwards
			year = 1 - year
		}
		return fmt.Appendf(dst, "%.3s %.3s %02d %s UTC %d", v.Weekday(), month, day, v.Format(time.TimeOnly), year)
	case []any:
		dst = append(dst, '[')
		for i, element := range v {
			dst = AppendJavaString(separate(dst, i, ", "), element)
		}
		return append(dst, ']')
	case Map:
		dst = append(dst, '{')
		for i, e := range v {
			dst = AppendJavaString(separate(dst, i, ", "), e.Key)
			dst = AppendJavaString(append(dst, '='), e.Value)
		}
		return append(dst, '}')
	case *Struct:
		dst = append(dst, "Struct{"...)
		written := 0
		for i, value := range v.Values {
			if value != nil {
				dst = append(separate(dst, written, ","), v.Schema.Fields[i].Name...)
				dst = AppendJavaString(append(dst, '='), value)
				written++
			}
		}
		return append(dst, '}')
	default:
		return appendJavaScalar(dst, v)
	}
}

// appendJavaScalar appends a null, a boolean or a number.
func appendJavaScalar(dst []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...)
	case bool:
		return strconv.AppendBool(dst, v)
	case int8:
		return strconv.AppendInt(dst, int64(v), 10)
	case int16:
		return strconv.AppendInt(dst, int64(v), 10)
	case int32:
		return strconv.AppendInt(dst, int64(v), 10)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case float32:
		return appendJavaFloat(dst, float64(v), 32)
	case float64:
		return appendJavaFloat(dst, v, 64)
	case Decimal:
		return appendBigDecimal(dst, v)
	default:
		return fmt.Append(dst, v)
	}
}

// appendJavaFloat appends a float as Java 19 and later print it. Earlier releases give some large values more digits
// than they need.
func appendJavaFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	var buf [32]byte
	number := strconv.AppendFloat(buf[:0], f, 'e', -1, bits)
	if bytes.IndexByte(number, '.') < 0 {
		// Java prints two digits in any case, and so takes the nearest two: 4.9E-324, not 5.0E-324.
		number = strconv.AppendFloat(buf[:0], f, 'e', 1, bits)
	}
	return AppendJSONFloat(dst, number)
}

// appendBigDecimal appends a decimal as Java's BigDecimal prints it, which uses an exponent if the scale is negative or
// the value is below a millionth.
func appendBigDecimal(dst []byte, d Decimal) []byte {
	start := len(dst)
	dst = d.Unscaled.Append(dst, 10)
	if dst[start] == '-' {
		start++
	}
	digits := len(dst) - start
	exponent := digits - 1 - d.Scale
	if d.Scale >= 0 && exponent >= -6 {
		return insertPoint(dst, start, d.Scale)
	}
	if digits > 1 {
		dst = slices.Insert(dst, start+1, '.')
	}
	return fmt.Appendf(dst, "E%+d", exponent)
}
