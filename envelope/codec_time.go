package envelope

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// infinity is what Debezium writes for infinity and for -infinity, in one unit.
type infinity struct{ positive, negative int64 }

var (
	infiniteDays   = infinity{2146033979, -2147472691}
	infiniteMillis = infinity{9223372036825200000, -9223372036832400000}
	infiniteFiner  = infinity{math.MaxInt64, math.MinInt64}
)

func (i infinity) of(m moment) int64 {
	if m.infinite < 0 {
		return i.negative
	}
	return i.positive
}

// epochs holds the text of the zero value of each temporal kind.
var epochs = map[Kind]string{
	Date: "1970-01-01", Time: "00:00:00", TimeTZ: "00:00:00+00", Interval: "00:00:00",
	Timestamp: "1970-01-01 00:00:00", TimestampTZ: "1970-01-01 00:00:00+00",
}

func (s *Style) temporalCodec(t Type, hints Hints) codec {
	var c codec
	switch {
	case s.Time == "structured":
		c = structuredCodec(t.Kind, max(t.Precision, hints.Size)).withZero(epochs[t.Kind])
		c.zero = strings.Replace(c.zero, `"zoneId":"Z"`, `"zoneId":null`, 1) // Debezium's zero names no zone
		return c
	case t.Kind == TimestampTZ && s.Release.Since(2, 7):
		return timestampTZCodec(hints.Size)
	case t.Kind == TimestampTZ:
		return timestampTZCodec(0)
	case t.Kind == TimeTZ:
		c = zonedTimeCodec()
	case t.Kind == Interval:
		c = s.intervalCodec()
	case s.Time == "isostring":
		c = isoCodec(t.Kind)
	case t.Kind == Date:
		c = s.daysCodec()
	default:
		c = s.countCodec(t)
	}
	return c.withZero(epochs[t.Kind])
}

func momentCodec(k Kind, schema schemas.Schema, write func(dst []byte, m moment) []byte) codec {
	return codec{schema: schema, encode: func(dst, text []byte) ([]byte, fidelity) {
		m, ok := k.parseMoment(text)
		if !ok {
			return dst, lost
		}
		return write(dst, m), mapped
	}}
}

// zonedTimeCodec writes a time in UTC, which loses its offset.
func zonedTimeCodec() codec {
	return codec{schema: logical(schemas.TypeString, "time.ZonedTime"), encode: func(dst, text []byte) ([]byte, fidelity) {
		m, ok := TimeTZ.parseMoment(text)
		if !ok {
			return dst, lost
		}
		return appendISOTime(dst, m), inexactIf(m.zone != 0)
	}}
}

func (s *Style) daysCodec() codec {
	schema := logical(schemas.TypeInt32, "time.Date")
	if s.Time == "connect" {
		schema.Name = schemas.DateName
	}
	return epochCodec(Date, schema, infiniteDays, 1, func(m moment) (int64, bool) { return m.days, true })
}

// countCodec writes a Time or a Timestamp as a number of milli-, micro- or nanoseconds.
func (s *Style) countCodec(t Type) codec {
	name := map[Kind]string{Time: "Time", Timestamp: "Timestamp"}[t.Kind]
	fine := t.Precision > 3 || s.Time == "microseconds" || (s.Time == "adaptive_time_microseconds" && t.Kind == Time)
	switch {
	case s.Time == "nanoseconds":
		return epochCodec(t.Kind, logical(schemas.TypeInt64, "time.Nano"+name), infiniteFiner, 0, func(m moment) (int64, bool) {
			micros, fits := m.in(1)
			return micros * 1000, fits && math.MinInt64/1000 <= micros && micros <= math.MaxInt64/1000
		})
	case fine && s.Time != "connect":
		return epochCodec(t.Kind, logical(schemas.TypeInt64, "time.Micro"+name), infiniteFiner, 1, func(m moment) (int64, bool) { return m.in(1) })
	}
	schema := logical(schemas.TypeInt64, "time."+name)
	if t.Kind == Time {
		schema.Type = schemas.TypeInt32
	}
	if s.Time == "connect" {
		schema.Name = "org.apache.kafka.connect.data." + name
	}
	return epochCodec(t.Kind, schema, infiniteMillis, 1000, func(m moment) (int64, bool) { return m.in(1000) })
}

// epochCodec writes a date or a time as the number that count returns. To decode the number, it multiplies it by unit,
// which gives the unit of Kind.Epoch.
func epochCodec(k Kind, schema schemas.Schema, infinite infinity, unit int64, count func(moment) (n int64, fits bool)) codec {
	return codec{
		schema: schema,
		encode: func(dst, text []byte) ([]byte, fidelity) {
			m, ok := k.parseMoment(text)
			n, fits := count(m)
			switch {
			case !ok || !fits:
				return dst, lost
			case m.infinite != 0:
				return strconv.AppendInt(dst, infinite.of(m), 10), mapped
			case k == Time:
				return strconv.AppendInt(dst, n, 10), exactIf(m.clock < microsPerDay)
			default:
				return strconv.AppendInt(dst, n, 10), exactIf(ordinaryYear(text))
			}
		},
		decode: func(dst []byte, d *jx.Decoder) ([]byte, error) {
			n, err := d.Int64()
			return k.appendEpoch(dst, n*unit), err
		},
	}
}

const isoTimestamp = "2006-01-02T15:04:05"

func isoCodec(k Kind) codec {
	switch k {
	case Date:
		return momentCodec(k, logical(schemas.TypeString, "time.IsoDate"), func(dst []byte, m moment) []byte {
			if m.infinite != 0 {
				m.days = infiniteDays.of(m)
			}
			return appendISO(dst, m.time(), time.DateOnly)
		})
	case Time:
		return momentCodec(k, logical(schemas.TypeString, "time.IsoTime"), appendISOTime)
	default:
		return momentCodec(k, logical(schemas.TypeString, "time.IsoTimestamp"), func(dst []byte, m moment) []byte {
			instant := m.time()
			if m.infinite != 0 {
				instant = time.UnixMilli(infiniteMillis.of(m)).UTC()
			}
			return appendISO(dst, instant, isoTimestamp+".999999")
		})
	}
}

func appendISO(dst []byte, instant time.Time, layout string) []byte {
	dst = append(dst, '"')
	if instant.Year() > 9999 {
		dst = append(dst, '+')
	}
	return append(instant.AppendFormat(dst, layout), `Z"`...)
}

func appendISOTime(dst []byte, m moment) []byte {
	if m.clock == microsPerDay && m.zone == 0 {
		return append(dst, `"24:00:00Z"`...)
	}
	return appendISO(dst, time.UnixMicro(m.clock-m.zone).UTC(), "15:04:05.999999")
}

// timestampTZCodec writes ISO text in UTC, with a fixed number of digits after the second. If digits is 0, it writes as
// many as the value has.
func timestampTZCodec(digits int) codec {
	const seconds = len(time.DateTime)
	padding, layout := "", isoTimestamp+".999999"
	if digits > 0 {
		padding = ".000000"[:1+digits]
		layout = isoTimestamp + padding
	}
	encode := func(dst, text []byte) ([]byte, fidelity) {
		clock, utc := bytes.CutSuffix(text, []byte("+00"))
		if utc && ordinaryYear(text) && len(clock) >= seconds && len(clock) <= seconds+len(padding) {
			dst = append(append(dst, '"'), clock...)
			dst[len(dst)-len(clock)+len(time.DateOnly)] = 'T'
			return append(append(dst, padding[len(clock)-seconds:]...), `Z"`...), exact
		}
		switch m, ok := TimestampTZ.parseMoment(text); {
		case !ok:
			return dst, lost
		case m.infinite != 0:
			return schemas.AppendJSONString(dst, text), mapped
		default:
			return appendISO(dst, m.time(), layout), mapped
		}
	}
	return codec{schema: logical(schemas.TypeString, "time.ZonedTimestamp"), encode: encode, decode: decodeTimestampTZ, zero: `"1970-01-01T00:00:00Z"`}
}

func decodeTimestampTZ(dst []byte, d *jx.Decoder) ([]byte, error) {
	iso, err := d.StrBytes()
	iso, utc := bytes.CutSuffix(iso, []byte("Z"))
	if err != nil || !utc || len(iso) < len(time.DateTime) {
		return dst, errors.Join(errors.New("not an ISO timestamp"), err)
	}
	if len(iso) > len(time.DateTime) {
		iso = bytes.TrimSuffix(bytes.TrimRight(iso, "0"), []byte("."))
	}
	dst = append(append(dst, iso[:len(time.DateOnly)]...), ' ')
	return append(append(dst, iso[len(time.DateOnly)+1:]...), "+00"...), nil
}

func (s *Style) intervalCodec() codec {
	if s.Interval == "string" {
		return spanCodec(logical(schemas.TypeString, "time.Interval"), appendISOSpan)
	}
	return spanCodec(logical(schemas.TypeInt64, "time.MicroDuration"), func(dst []byte, p span) ([]byte, fidelity) {
		micros, fits := p.length()
		if !fits {
			return dst, lost
		}
		return strconv.AppendInt(dst, micros, 10), inexactIf(p.months != 0)
	})
}

func spanCodec(schema schemas.Schema, write func(dst []byte, p span) ([]byte, fidelity)) codec {
	return codec{schema: schema, encode: func(dst, text []byte) ([]byte, fidelity) {
		p, ok := parseSpan(text)
		if !ok {
			return dst, lost
		}
		return write(dst, p)
	}}
}

// appendISOSpan writes every part, each with its own sign: P1Y2M3DT-4H-5M-6.5S.
func appendISOSpan(dst []byte, p span) ([]byte, fidelity) {
	dst = append(dst, `"P`...)
	for i, n := range [...]int64{p.months / 12, p.months % 12, p.days, p.micros / microsPerHour, p.micros / microsPerMinute % 60} {
		dst = append(strconv.AppendInt(dst, n, 10), [...]string{"Y", "M", "DT", "H", "M"}[i]...)
	}
	seconds := float64(p.micros%microsPerMinute) / microsPerSecond // a float holds these eight digits exactly
	return append(strconv.AppendFloat(dst, seconds, 'f', -1, 64), `S"`...), mapped
}
