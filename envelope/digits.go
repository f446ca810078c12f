package envelope

import "strconv"

// digits spells a number that is mostly the same as in the record before.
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

// orNull is null for 0.
func (d *digits) orNull(dst []byte, n uint64) []byte {
	if n == 0 {
		return append(dst, "null"...)
	}
	return append(dst, d.of(n)...)
}

// stamp spells one time in three units, each of which is the one before and three more digits.
type stamp struct{ millis digits }

func (s *stamp) appendMillis(dst []byte, micros int64) []byte {
	if micros < 1000 {
		return strconv.AppendInt(dst, micros/1000, 10)
	}
	return append(dst, s.millis.of(uint64(micros/1000))...)
}

// appendFine appends the members of the microseconds, and of those with some more nanoseconds.
func (s *stamp) appendFine(dst []byte, micros int64, nanos int) []byte {
	dst = append(dst, `,"ts_us":`...)
	if micros < 1000 {
		return strconv.AppendInt(append(strconv.AppendInt(dst, micros, 10), `,"ts_ns":`...), micros*1000+int64(nanos), 10)
	}
	start := len(dst)
	dst = appendThree(s.appendMillis(dst, micros), int(micros%1000))
	spelt := dst[start:]
	return appendThree(append(append(dst, `,"ts_ns":`...), spelt...), nanos)
}

func appendThree(dst []byte, n int) []byte {
	return append(dst, byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10))
}
