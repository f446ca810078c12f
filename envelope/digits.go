package envelope

import "strconv"

// digits caches the decimal text of a number that is usually the same as in the previous record.
type digits struct {
	number uint64
	text   []byte
}

func (d *digits) of(n uint64) []byte {
	if n != d.number || d.text == nil {
		d.number, d.text = n, strconv.AppendUint(d.text[:0], n, 10)
	}
	return d.text
}

// orNull appends the number, or null if it is 0.
func (d *digits) orNull(dst []byte, n uint64) []byte {
	if n == 0 {
		return append(dst, "null"...)
	}
	return append(dst, d.of(n)...)
}

// A timeWriter writes one time in milliseconds, microseconds and nanoseconds. The text in each unit is the text in the
// previous unit and three more digits.
type timeWriter struct{ millis digits }

func (s *timeWriter) appendMillis(dst []byte, micros int64) []byte {
	if micros < 1000 {
		return strconv.AppendInt(dst, micros/1000, 10)
	}
	return append(dst, s.millis.of(uint64(micros/1000))...)
}

// appendFine appends the members ts_us and ts_ns. nanos is the number of nanoseconds past the microsecond.
func (s *timeWriter) appendFine(dst []byte, micros int64, nanos int) []byte {
	dst = append(dst, `,"ts_us":`...)
	if micros < 1000 {
		return strconv.AppendInt(append(strconv.AppendInt(dst, micros, 10), `,"ts_ns":`...), micros*1000+int64(nanos), 10)
	}
	start := len(dst)
	dst = appendThree(s.appendMillis(dst, micros), int(micros%1000))
	microsText := dst[start:]
	return appendThree(append(append(dst, `,"ts_ns":`...), microsText...), nanos)
}

func appendThree(dst []byte, n int) []byte {
	return append(dst, byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10))
}
