package typemap

import (
	"bytes"
	"strconv"
)

// maxDigits and maxScale are the bounds of Snowflake's NUMBER. Snowflake parses a number as a DOUBLE if it exceeds
// them, or has an exponent.
const maxDigits, maxScale = 38, 37

// appendNumber appends a JSON number without an exponent, or as a string if
// NUMBER cannot hold it.
func appendNumber(dst, number []byte) []byte {
	asString := func() []byte { return append(append(append(dst, '"'), number...), '"') }
	mantissa, shift := number, 0
	if e := bytes.IndexAny(number, "eE"); e >= 0 {
		exponent, err := strconv.ParseInt(string(number[e+1:]), 10, 16)
		if err != nil {
			return asString()
		}
		mantissa, shift = number[:e], int(exponent)
	}
	unsigned := bytes.TrimPrefix(mantissa, []byte("-"))
	whole, fraction, _ := bytes.Cut(unsigned, []byte("."))
	point, scale := len(whole)+shift, max(0, len(fraction)-shift)
	if scale > maxScale || max(0, len(bytes.TrimPrefix(whole, []byte("0")))+shift)+scale > maxDigits {
		return asString()
	}
	if len(mantissa) == len(number) {
		return append(dst, number...)
	}

	zeros := func(n int) []byte { return bytes.Repeat([]byte("0"), max(0, n)) }
	digits := bytes.Join([][]byte{zeros(-point), whole, fraction, zeros(shift - len(fraction))}, nil)
	whole, fraction = bytes.TrimLeft(digits[:max(0, point)], "0"), digits[max(0, point):]
	dst = append(append(append(dst, mantissa[:len(mantissa)-len(unsigned)]...), zeros(1-len(whole))...), whole...)
	if len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst
}
