package envelope

import (
	"bytes"
	"math"
	"time"
)

const (
	microsPerSecond = 1_000_000
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = 24 * microsPerHour
	secondsPerDay   = microsPerDay / microsPerSecond
)

// Epoch returns a Date as days since 1970, a Time as microseconds since
// midnight, and a Timestamp or TimestampTZ as microseconds since 1970. It
// reports false for other kinds, for infinities, and for the last years of
// Postgres's range, which overflow 64 bits.
func (k Kind) Epoch(text []byte) (n int64, ok bool) {
	m, ok := k.parseMoment(text)
	switch {
	case !ok || m.infinite != 0 || k == TimeTZ:
		return 0, false
	case k == Date:
		return m.days, true
	default:
		return m.in(1)
	}
}

// A moment is a date, a time of day, or both. It has room for all of Postgres's range.
type moment struct {
	infinite int   // 1 or -1 for an infinity, which leaves the rest 0
	days     int64 // since 1970
	clock    int64 // microseconds since midnight, up to and including 24:00
	zone     int64 // microseconds east of UTC, of a TimeTZ
}

func (k Kind) parseMoment(text []byte) (m moment, ok bool) {
	switch k {
	case Timestamp:
		m, ok = parseUsualTimestamp(text, "")
	case TimestampTZ:
		m, ok = parseUsualTimestamp(text, "+00")
	}
	if ok {
		return m, true
	}
	switch string(text) {
	case "infinity":
		return moment{infinite: 1}, true
	case "-infinity":
		return moment{infinite: -1}, true
	}
	text, bc := bytes.CutSuffix(text, []byte(" BC"))
	s := scanner{rest: text}
	switch k {
	case Date:
		m.days = s.days(bc)
	case Time:
		m.clock = s.clock()
	case TimeTZ:
		m.clock, m.zone = s.clock(), s.zone()
	case Timestamp, TimestampTZ:
		m.days = s.days(bc)
		s.expect(' ')
		m.clock = s.clock()
		if k == TimestampTZ {
			m.clock -= s.zone()
		}
	default:
		return m, false
	}
	return m, s.done()
}

// in returns the moment as a count of units, rounded down. The unit is given in microseconds.
func (m moment) in(unit int64) (n int64, fits bool) {
	perDay := microsPerDay / unit
	return m.days*perDay + m.clock/unit, m.days < math.MaxInt64/perDay
}

func (m moment) time() time.Time {
	return time.Unix(m.days*secondsPerDay+m.clock/microsPerSecond, m.clock%microsPerSecond*1000).UTC()
}

// A span is an Interval, in the three parts that Postgres keeps.
type span struct{ months, days, micros int64 }

func parseSpan(text []byte) (p span, ok bool) {
	s := scanner{rest: text}
	for len(s.rest) > 0 && !s.failed {
		sign := s.sign()
		if !bytes.ContainsRune(s.rest, ' ') {
			p.micros = sign * s.clock()
			break
		}
		count := sign * s.number()
		s.expect(' ')
		var unit []byte
		unit, s.rest, _ = bytes.Cut(s.rest, []byte(" "))
		switch string(bytes.TrimSuffix(unit, []byte("s"))) {
		case "year":
			p.months += 12 * count
		case "mon":
			p.months += count
		case "day":
			p.days = count
		default:
			return p, false
		}
	}
	return p, s.done()
}

// length returns the span in microseconds, with Debezium's months of 365.25/12 days.
func (p span) length() (micros int64, fits bool) {
	const microsPerMonth = microsPerDay * 36525 / 1200
	estimate := float64(p.months)*microsPerMonth + float64(p.days)*microsPerDay + float64(p.micros)
	return p.months*microsPerMonth + p.days*microsPerDay + p.micros, math.Abs(estimate) < math.MaxInt64
}

// appendEpoch is the inverse of Epoch, for the years 1 to 9999 and times
// before 24:00.
func (k Kind) appendEpoch(dst []byte, n int64) []byte {
	switch k {
	case Date:
		return time.UnixMicro(n*microsPerDay).UTC().AppendFormat(dst, time.DateOnly)
	case Time:
		return time.UnixMicro(n).UTC().AppendFormat(dst, "15:04:05.999999")
	default:
		return time.UnixMicro(n).UTC().AppendFormat(dst, "2006-01-02 15:04:05.999999")
	}
}

// ordinaryYear reports whether a date or timestamp lies in the years 1 to 9999.
func ordinaryYear(text []byte) bool {
	return len(text) >= len(time.DateOnly) && text[4] == '-' && text[len(text)-1] != 'C'
}

// scanner reads the parts of a date or time. After a mismatch it keeps
// going with zeros, so callers check once, with done.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) done() bool { return !s.failed && len(s.rest) == 0 }

func (s *scanner) accept(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) expect(c byte) {
	if !s.accept(c) {
		s.failed = true
	}
}

func (s *scanner) sign() int64 {
	if s.accept('-') {
		return -1
	}
	s.accept('+')
	return 1
}

func (s *scanner) number() (n int64) {
	i := 0
	for ; i < len(s.rest) && s.rest[i]-'0' <= 9; i++ {
		n = n*10 + int64(s.rest[i]-'0')
	}
	s.failed = s.failed || i == 0
	s.rest = s.rest[i:]
	return n
}

func (s *scanner) days(bc bool) int64 {
	year := s.number()
	s.expect('-')
	month := s.number()
	s.expect('-')
	day := s.number()
	if bc {
		year = 1 - year
	}
	return time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

// clock reads HH[:MM[:SS[.ffffff]]] as microseconds.
func (s *scanner) clock() int64 {
	micros := s.number() * microsPerHour
	if s.accept(':') {
		micros += s.number() * microsPerMinute
	}
	if s.accept(':') {
		micros += s.number() * microsPerSecond
	}
	if s.accept('.') {
		before := len(s.rest)
		fraction := s.number()
		for digits := before - len(s.rest); digits < 6; digits++ {
			fraction *= 10
		}
		micros += fraction
	}
	return micros
}

func (s *scanner) zone() int64 { return s.sign() * s.clock() }
