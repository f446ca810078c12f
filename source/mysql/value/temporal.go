package value

import (
	"bytes"
	"fmt"
	"time"
)

const (
	// zeroDate stands for 0000-00-00, which sorts before every other date.
	zeroDate = "-infinity"
	utc      = "+00"
)

// fraction returns the microseconds of a time's last bytes, each of which has two digits' worth.
func fraction(raw []byte) uint64 {
	return bigEndian(raw) * [...]uint64{0, 10_000, 100, 1}[min(3, len(raw))]
}

// unpackTime returns a TIME as hours, minutes and seconds in bit fields, above 24 bits of microseconds, and negated if it is negative.
func unpackTime(raw []byte) int64 {
	n, size := int64(bigEndian(raw))-1<<(8*len(raw)-1), 8*(len(raw)-3)
	sign := int64(either(n < 0, -1, 1))
	n *= sign
	return sign * (n>>size<<24 | n&(1<<size-1)*int64(fraction([]byte{0, 0, 1}[3-min(3, size/8):])))
}

// appendTime appends a packed TIME with the given number of digits after the second, as the server prints it.
func appendTime(dst []byte, packed int64, digits int) []byte {
	if packed < 0 {
		dst, packed = append(dst, '-'), -packed
	}
	n := uint64(packed)
	dst = appendClock(dst, n>>36&1023, n>>30&63, n>>24&63)
	if digits == 0 {
		return dst
	}
	return appendDigits(append(dst, '.'), n&(1<<24-1), 6)[:len(dst)+1+min(6, digits)]
}

func appendClock(dst []byte, hour, minute, second uint64) []byte {
	dst = appendDigits(dst, hour, either(hour > 99, 3, 2))
	return appendDigits(append(appendDigits(append(dst, ':'), minute, 2), ':'), second, 2)
}

func appendDate(dst []byte, year, month, day uint64) []byte {
	return appendDigits(append(appendDigits(append(appendDigits(dst, year, 4), '-'), month, 2), '-'), day, 2)
}

// appendDatetime appends a packed DATETIME. Its highest bit field counts months, 13 to a year.
func appendDatetime(dst []byte, n uint64) []byte {
	dst = appendDate(dst, n>>46/13, n>>46%13, n>>41&31)
	return appendTime(append(dst, ' '), int64(n&(1<<41-1)), 6)
}

func appendTimestamp(dst []byte, seconds, micros uint64) []byte {
	if seconds == 0 && micros == 0 {
		return append(dst, zeroDate...)
	}
	at := time.Unix(int64(seconds), 0).UTC()
	year, month, day := at.Date()
	dst = append(appendDate(dst, uint64(year), uint64(month), uint64(day)), ' ')
	dst = appendDigits(append(appendClock(dst, seconds/3600%24, seconds/60%60, seconds%60), '.'), micros, 6)
	return append(trimFraction(dst), utc...)
}

func trimFraction(text []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
}

// finishDateTime validates the date or timestamp in dst[start:], which is as the server prints it, and rewrites it in
// the form of its Kind.
func (r *Reader) finishDateTime(dst []byte, start int, zoned bool) ([]byte, error) {
	text := dst[start:]
	if len(text) < len(time.DateOnly) {
		return dst, errTruncated
	}
	number := func(at int) int { return int(text[at]-'0')*10 + int(text[at+1]-'0') }
	year, month, day := number(0)*100+number(2), number(5), number(8)
	if month == 0 || month > 12 || day == 0 || (day > 28 && time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() != day) {
		if r.opts.Debezium || len(bytes.Trim(text, "0-: .")) == 0 {
			return append(dst[:start], zeroDate...), nil
		}
		return dst, valueError{fmt.Errorf("holds %s, which no calendar has", text[:min(len(text), len(time.DateTime))])}
	}
	if len(text) > len(time.DateTime) {
		dst = trimFraction(dst)
	}
	if zoned {
		dst = append(dst, utc...)
	}
	return dst, nil
}
