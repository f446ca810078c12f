package schemas

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

const upperHex = "0123456789ABCDEF"

// An escapes table holds, for each byte that starts something to be escaped,
// the letter that follows the backslash.
type escapes [256]byte

var plainEscapes, connectEscapes = func() (plain, connect escapes) {
	for c := range 0x20 {
		plain[c] = 'u'
	}
	plain['"'], plain['\\'] = '"', '\\'
	plain['\b'], plain['\t'], plain['\n'], plain['\f'], plain['\r'] = 'b', 't', 'n', 'f', 'r'
	connect = plain
	for c := 0xF0; c <= 0xF4; c++ {
		connect[c] = 'u'
	}
	return plain, connect
}()

// AppendJSONString appends UTF-8 text as Connect's JSON converter quotes it. A character past U+FFFF becomes two
// escapes. That matters in a key, whose bytes decide the partition.
func AppendJSONString(dst, text []byte) []byte { return connectEscapes.quote(dst, text) }

// AppendPlainJSONString appends UTF-8 text as a JSON string, and escapes only what JSON requires.
func AppendPlainJSONString(dst, text []byte) []byte { return plainEscapes.quote(dst, text) }

func appendQuoted(dst []byte, text string) []byte { return connectEscapes.quote(dst, []byte(text)) }

func (table *escapes) quote(dst, text []byte) []byte {
	dst = append(dst, '"')
	start := 0
	for i, c := range text {
		letter := table[c]
		if letter == 0 {
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		dst, start = append(dst, text[start:i]...), i+size
		switch {
		case letter != 'u':
			dst = append(dst, '\\', letter)
		case size == utf8.UTFMax:
			high, low := utf16.EncodeRune(r)
			dst = appendEscape(appendEscape(dst, high), low)
		default:
			dst = appendEscape(dst, r)
		}
	}
	dst = append(dst, text[start:]...)
	return append(dst, '"')
}

func appendEscape(dst []byte, unit rune) []byte {
	return append(dst, '\\', 'u', upperHex[unit>>12], upperHex[unit>>8&0xF], upperHex[unit>>4&0xF], upperHex[unit&0xF])
}

// AppendJSONFloat appends a finite number, given in decimal or exponent
// notation, in Java's notation: 1.0, 0.001, 1.0E7. The digits are moved, never
// parsed, so none can change.
func AppendJSONFloat(dst, number []byte) []byte {
	if rest, negative := bytes.CutPrefix(number, []byte("-")); negative {
		dst, number = append(dst, '-'), rest
	}
	exponent := 0
	if i := bytes.IndexAny(number, "eE"); i >= 0 {
		exponent, _ = strconv.Atoi(string(number[i+1:]))
		number = number[:i]
	}
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	var buf [32]byte
	padded := append(append(buf[:0], whole...), fraction...)
	digits := bytes.TrimLeft(padded, "0")
	point := len(whole) + exponent - (len(padded) - len(digits)) // digits left of the decimal point
	digits = bytes.TrimRight(digits, "0")

	switch {
	case len(digits) == 0:
		return append(dst, "0.0"...)
	case point < -2 || point > 7:
		dst = append(appendPointed(dst, digits, 1), 'E')
		return strconv.AppendInt(dst, int64(point-1), 10)
	case point <= 0:
		return append(append(dst, "0.00"[:2-point]...), digits...)
	default:
		return appendPointed(dst, digits, point)
	}
}

// appendPointed appends digits with a point after the first n, padded with
// zeros so that a digit stands on either side of it.
func appendPointed(dst, digits []byte, n int) []byte {
	if len(digits) > n {
		return append(append(append(dst, digits[:n]...), '.'), digits[n:]...)
	}
	dst = append(dst, digits...)
	for range n - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, ".0"...)
}
