package value

import (
	"bytes"
	"errors"
	"slices"
)

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// packedSize returns how many bytes hold the given number of digits: four for each nine, and as few as possible for the
// rest.
func packedSize(digits int) int {
	digits = max(0, digits)
	return digits/9*4 + [...]int{0, 1, 1, 2, 2, 3, 3, 4, 4}[digits%9]
}

var errDamagedDecimal error = valueError{errors.New("holds a damaged decimal")}

// appendDecimal appends the text of a packed DECIMAL, which is big-endian groups of up to nine digits. The first bit is
// set unless the number is negative, and then all the other bits are inverted.
func appendDecimal(dst, raw []byte, digits, scale int) (_ []byte, err error) {
	if len(raw) == 0 {
		return append(dst, '0'), nil
	}
	negative, first := raw[0]&0x80 == 0, true
	if negative {
		dst = append(dst, '-')
	}
	group := func(count int) {
		var n uint64
		for _, b := range raw[:packedSize(count)] {
			if first {
				b, first = b^0x80, false
			}
			n = n<<8 | uint64(b^byte(either(negative, 0xFF, 0)))
		}
		if n >= powersOfTen[count] {
			err = errDamagedDecimal
		}
		dst, raw = appendDigits(dst, n, count), raw[packedSize(count):]
	}
	start, whole := len(dst), max(0, digits-scale)
	dst = append(dst, '0')
	for group(whole % 9); whole >= 9; whole -= 9 {
		group(9)
	}
	zeros := len(dst) - 1 - start - len(bytes.TrimLeft(dst[start:len(dst)-1], "0"))
	dst = slices.Delete(dst, start, start+zeros)
	if scale > 0 {
		dst = append(dst, '.')
	}
	for ; scale > 0; scale -= 9 {
		group(min(9, scale))
	}
	return dst, err
}

// appendDigits appends exactly count digits of n, padded with leading zeros.
func appendDigits(dst []byte, n uint64, count int) []byte {
	dst = append(dst, "000000000"[:count]...)
	for i := len(dst) - 1; i >= len(dst)-count; i, n = i-1, n/10 {
		dst[i] = byte('0' + n%10)
	}
	return dst
}
