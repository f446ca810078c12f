package column

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A date with at least InfiniteDays, or a timestamp with a count of at least InfiniteCount, is Debezium's way to write
// infinity.
const (
	InfiniteDays  = 2146033979
	InfiniteCount = 9223372036825200000
)

const secondsPerDay = 24 * 60 * 60

// appendTemporal appends a date, a time or a timestamp. It reports false if the column would lose fractional digits, or
// if the value is out of the column's range.
func appendTemporal(dst []byte, to envelope.Type, e Encoding, v any) ([]byte, bool) {
	if text, isText := v.(string); isText {
		if to.Kind == envelope.Text || strings.HasSuffix(text, "infinity") {
			return append(dst, text...), true
		}
		t, ok := parseInstant(text)
		return appendTimestamp(dst, t, "+00"), ok && t.Nanosecond()%1000 == 0
	}
	n, ok := integer(v)
	if t, isTime := v.(time.Time); isTime {
		n, ok = t.UnixMilli(), true
		if e.Kind == envelope.Date {
			n = t.Unix() / secondsPerDay
		}
	}
	perSecond, limit := int64(math.Pow10(e.Digits)), int64(InfiniteCount)
	t := time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)).UTC()
	if e.Kind == envelope.Date {
		limit = InfiniteDays
	}
	switch fine := t.Nanosecond()%1000 != 0; {
	case e.Kind == envelope.Time:
		return appendClock(dst, t), ok && (to.Kind == envelope.Text || (!fine && n >= 0 && n <= secondsPerDay*perSecond))
	case n >= limit:
		return append(dst, "infinity"...), ok
	case n <= -limit:
		return append(dst, "-infinity"...), ok
	case e.Kind == envelope.Date:
		t = time.Unix(n*secondsPerDay, 0).UTC()
		return appendEra(appendDate(dst, t), t), ok
	case to.Kind == envelope.Timestamp && to.Precision > 6:
		return appendTimestamp(dst, t, ""), ok && time.Unix(0, t.UnixNano()).Equal(t)
	default:
		return appendTimestamp(dst, t, ""), ok && (to.Kind == envelope.Text || !fine)
	}
}

// parseInstant reads an ISO 8601 instant. Unlike time.Parse, it accepts years that have a sign.
func parseInstant(text string) (time.Time, bool) {
	dash := 1 + strings.IndexByte(text[min(1, len(text)):], '-')
	year, err := strconv.Atoi(text[:min(dash, len(text))])
	if err != nil {
		return time.Time{}, false
	}
	const cycle = 400 // The calendar repeats after this many years.
	substitute := 2000 + (year%cycle+cycle)%cycle
	t, err := time.Parse(time.RFC3339Nano, strconv.Itoa(substitute)+text[dash:])
	return t.UTC().AddDate(year-substitute, 0, 0), err == nil
}

func appendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	return fmt.Appendf(dst, "%04d-%02d-%02d", max(year, 1-year), month, day)
}

func appendEra(dst []byte, t time.Time) []byte {
	if t.Year() < 1 {
		return append(dst, " BC"...)
	}
	return dst
}

func appendTimestamp(dst []byte, t time.Time, zone string) []byte {
	return appendEra(append(t.AppendFormat(appendDate(dst, t), " 15:04:05.999999999"), zone...), t)
}

// appendClock appends the time since 1970 as a time of day. MySQL's TIME may be negative, or last for days.
func appendClock(dst []byte, t time.Time) []byte {
	since := t.Sub(time.Unix(0, 0))
	if since < 0 {
		dst, since = append(dst, '-'), -since
	}
	return time.Unix(0, int64(since)).UTC().AppendFormat(fmt.Appendf(dst, "%02d", since/time.Hour), ":04:05.999999999")
}
