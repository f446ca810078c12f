package envelope

import (
	"bytes"
	"math/big"
	"slices"
)

// moneyCodec writes amounts in a currency that has the given number of digits after the point.
func (s *Style) moneyCodec(digits int) codec {
	scale := 2
	if s.MoneyDigits != nil {
		scale = *s.MoneyDigits
	}
	precise := s.Decimal != "double" && s.Decimal != "string"
	c := fixedDecimalCodec(scale)
	if !precise {
		c = s.decimalCodec(Type{Scale: scale})
	}
	encodeNumber := c.encode
	var amount []byte
	c.encode = func(dst, text []byte) ([]byte, fidelity) {
		amount = AppendAmount(amount[:0], text, digits)
		rounded := precise && scale < digits && len(bytes.TrimRight(amount, "0")) > len(amount)-(digits-max(scale, 0))
		if precise && scale != digits {
			amount = rescale(amount[:0], amount, scale)
		}
		dst, _ = encodeNumber(dst, amount)
		if rounded {
			return dst, inexact
		}
		return dst, exactIf(digits == 2 && scale == 2)
	}
	return c
}

// AppendAmount appends an amount of money as a plain number, with the given number of digits after the point. For
// example, -$1,234.50 becomes -1234.50 with two digits, and -123450 with none.
func AppendAmount(dst, text []byte, digits int) []byte {
	if bytes.HasPrefix(text, []byte("-")) {
		dst = append(dst, '-')
	}
	start := len(dst)
	for _, c := range text {
		if '1' <= c && c <= '9' || c == '0' && len(dst) > start {
			dst = append(dst, c)
		}
	}
	for len(dst)-start <= digits {
		dst = slices.Insert(dst, start, '0')
	}
	if digits == 0 {
		return dst
	}
	return slices.Insert(dst, len(dst)-digits, '.')
}

// rescale appends a valid number with scale digits after the point, and rounds halves away from zero. dst may overlap
// number.
func rescale(dst, number []byte, scale int) []byte {
	value, _ := new(big.Rat).SetString(string(number))
	return append(dst, value.FloatString(scale)...)
}
