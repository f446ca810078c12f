package debezium

import (
	"regexp"
	"strconv"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/schemas"
)

// timestampUnits has the unit of each of Debezium's timestamps without a zone.
var timestampUnits = map[string]time.Duration{
	"io.debezium.time.Timestamp":      time.Millisecond,
	"io.debezium.time.MicroTimestamp": time.Microsecond,
	"io.debezium.time.NanoTimestamp":  time.Nanosecond,
}

// clockUnits has the unit of each of the source block's times.
var clockUnits = map[string]time.Duration{"ts_ms": time.Millisecond, "ts_us": time.Microsecond, "ts_ns": time.Nanosecond}

// Debezium writes these numbers for an infinite timestamp, whatever the unit.
const (
	positiveInfinity = 9223372036825200000
	negativeInfinity = -9223372036832400000
)

// zone converts times of every kind to one time zone.
type zone struct{ *time.Location }

func loadZone(name string) (zone, error) {
	location, err := java.Zone(name)
	return zone{location}, err
}

func (z zone) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(z.Location).Zone()
	return time.Duration(seconds) * time.Second
}

// localOffset returns the zone's offset at the local time that t shows in UTC. If a change of offset skips or repeats
// that local time, localOffset returns the offset before the change.
func (z zone) localOffset(t time.Time) time.Duration {
	dayBefore := t.Add(-24 * time.Hour).In(z.Location)
	before := z.offsetAt(dayBefore)
	if _, change := dayBefore.ZoneBounds(); !change.IsZero() {
		if after := z.offsetAt(change); !t.Before(change.Add(max(before, after))) {
			return after
		}
	}
	return before
}

func instant(n int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(n/perSecond, n%perSecond*int64(unit))
}

// wallClock adds the zone's offset to an instant, which gives the time that the zone's clocks showed then.
func (z zone) wallClock(v any, unit time.Duration) any {
	if n, ok := v.(int64); ok {
		return n + int64(z.offsetAt(instant(n, unit))/unit)
	}
	return v
}

// convert converts one field. A time that has an offset is rewritten with the zone's offset, and a timestamp without
// an offset is read as the zone's local time. Infinities and other values are unchanged.
func (z zone) convert(s *schemas.Schema, v any) any {
	switch v := v.(type) {
	case int64:
		if unit, ok := timestampUnits[s.Name]; ok && v != positiveInfinity && v != negativeInfinity {
			return v - int64(z.localOffset(instant(v, unit))/unit)
		}
	case time.Time:
		if n := v.UnixMilli(); s.Name == schemas.TimestampName && n != positiveInfinity && n != negativeInfinity {
			return v.Add(-z.localOffset(v))
		}
	case string:
		switch s.Name {
		case "io.debezium.time.ZonedTimestamp":
			return z.zonedTimestamp(v)
		case "io.debezium.time.ZonedTime":
			if t, err := time.Parse("15:04:05Z07:00", v); err == nil {
				return isoTime(t, z.offsetAt(time.Now()), "")
			}
		}
	}
	return v
}

var zonedTimestampText = regexp.MustCompile(`^([+-]?\d{4,9})(-.*)$`)

// zonedTimestamp rewrites a ZonedTimestamp with the zone's offset. Like Debezium, it chooses the offset by the text's
// local time.
func (z zone) zonedTimestamp(text string) string {
	m := zonedTimestampText.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	// Go parses only four-digit years. The calendar repeats every 400 years, so an equivalent year is parsed instead.
	year, _ := strconv.Atoi(m[1])
	equivalentYear := 2000 + year%400
	t, err := time.Parse(time.RFC3339Nano, strconv.Itoa(equivalentYear)+m[2])
	if err != nil {
		return text
	}
	t = t.AddDate(year-equivalentYear, 0, 0)
	_, own := t.Zone()
	offset := z.localOffset(t.Add(time.Duration(own) * time.Second))
	layout := "2006-01-02T"
	if t.UTC().Add(offset).Year() > 9999 {
		layout = "+" + layout
	}
	return isoTime(t, offset, layout)
}

// isoTime writes a time as Java's ISO formatters do, after a date in the given layout.
func isoTime(t time.Time, offset time.Duration, date string) string {
	layout := date + "15:04:05.999999999Z07:00"
	if offset%time.Minute != 0 {
		layout += ":00"
	}
	return t.In(time.FixedZone("", int(offset.Seconds()))).Format(layout)
}
