package kafka

import (
	"math"
	"math/big"
	"regexp"
	"strconv"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// castNumber converts an int64, a float64 or a Decimal as Java's casts do. A float saturates at the range of a long if
// the target is int64, and otherwise at the range of an int. An integer wraps around.
func castNumber(n any, to schemas.Type) any {
	var whole int64
	switch n := n.(type) {
	case int64:
		whole = n
	case float64:
		whole = saturate(n)
		if to != schemas.TypeInt64 {
			whole = min(max(whole, math.MinInt32), math.MaxInt32)
		}
	case schemas.Decimal:
		integer, _ := truncate(n)
		whole = int64(integer.And(integer, new(big.Int).SetUint64(math.MaxUint64)).Uint64())
	}
	switch to {
	case schemas.TypeBoolean:
		return whole != 0
	case schemas.TypeInt8:
		return int8(whole)
	case schemas.TypeInt16:
		return int16(whole)
	case schemas.TypeInt32:
		return int32(whole)
	case schemas.TypeFloat32:
		return float32(floatOf(n, 32))
	case schemas.TypeFloat64:
		return floatOf(n, 64)
	default:
		return whole
	}
}

func saturate(f float64) int64 {
	switch {
	case math.IsNaN(f):
		return 0
	case f >= math.MaxInt64:
		return math.MaxInt64
	default:
		return int64(max(f, math.MinInt64))
	}
}

// floatOf rounds an int64 or a Decimal to a float of the given size, in one step. It returns a float64 unchanged.
func floatOf(n any, bits int) float64 {
	f, ok := n.(float64)
	if !ok {
		f, _ = strconv.ParseFloat(string(schemas.AppendJavaString(nil, n)), bits) // An overflow gives infinity, as in Java.
	}
	return f
}

// truncate returns a decimal's integer part, and reports whether its fraction is zero.
func truncate(d schemas.Decimal) (whole *big.Int, exact bool) {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(d.Scale, -d.Scale))), nil)
	if d.Scale < 0 {
		return power.Mul(power, d.Unscaled), true
	}
	whole, fraction := new(big.Int).QuoRem(d.Unscaled, power, new(big.Int))
	return whole, fraction.Sign() == 0
}

var decimalText = regexp.MustCompile(`^([+-]?\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,5}))?$`)

// parseDecimal parses a number as Java's BigDecimal does, except that it rejects an exponent of more than five digits.
func parseDecimal(text string) (d schemas.Decimal, ok bool) {
	m := decimalText.FindStringSubmatch(text)
	if m == nil {
		return d, false
	}
	exponent, _ := strconv.Atoi(m[3])
	d.Scale = len(m[2]) - exponent
	d.Unscaled, ok = new(big.Int).SetString(m[1]+m[2], 10)
	return d, ok
}
