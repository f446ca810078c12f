package s3

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/plugin"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
)

const day = 24 * time.Hour

// timePartitioning chooses a record's folder by time, as Confluent's time-based partitioners do.
type timePartitioning struct {
	zone   *time.Location
	span   time.Duration
	format *java.JodaFormat
	// extract returns a record's time. It is nil if the wall clock is used.
	extract func(*plugin.Consumed) (time.Time, error)
}

func readTimePartitioning(v properties.Values, zone *time.Location) *timePartitioning {
	c, between := &timePartitioning{zone: zone, span: day}, "'"+strings.ReplaceAll(v.Text("directory.delim"), "'", "''")
	pattern := "'year='YYYY" + between + "month='MM" + between + "day='dd"
	switch v.Text("partitioner.class") {
	case hourlyPartitioner:
		c.span, pattern = time.Hour, pattern+between+"hour='HH"
	case timePartitioner:
		c.span = v.MillisAtLeast("partition.duration.ms", 1)
		if pattern = strings.TrimSuffix(v.Text("path.format"), v.Text("directory.delim")); pattern == "" {
			v.Fail("path.format", "is required with TimeBasedPartitioner").WithFix("write one such as 'year'=YYYY/'month'=MM")
		}
	}
	var err error
	if c.format, err = java.NewJodaFormat(pattern); err != nil {
		v.Fail("path.format", "%w", err)
	}
	if locale := strings.ToLower(v.Text("locale")); c.format.HasWords() && !strings.HasPrefix(locale, "en") && locale != "us" {
		v.Fail("locale", "must be English, such as en-US, for the words of path.format").WithFix("change it, or write the pattern in numbers")
	}
	if v.Text("timezone") == "" {
		v.Fail("timezone", "is required with a time partitioner").WithFix("set it, for example to UTC")
	}
	switch field := v.Text("timestamp.field"); v.Text("timestamp.extractor") {
	case "Record":
		c.extract = func(r *plugin.Consumed) (time.Time, error) { return r.Timestamp, nil }
	case "RecordField":
		c.extract = func(r *plugin.Consumed) (at time.Time, err error) {
			d, err := lookUp(r.Value, field)
			if err == nil {
				at, err = asTime(d)
			}
			if err != nil {
				return at, fmt.Errorf("timestamp.field %s: %w", field, err)
			}
			return at, nil
		}
	}
	return c
}

// start returns the start of the span that a time lies in, as the zone's clocks show it.
func (c *timePartitioning) start(t time.Time) time.Time {
	_, east := t.In(c.zone).Zone()
	local, span := t.UnixMilli()+int64(east)*1000, c.span.Milliseconds()
	return time.UnixMilli(local - (local%span+span)%span).UTC()
}

func (c *timePartitioning) folder(t time.Time) string { return c.format.Format(c.start(t)) }

// asTime converts a field's value to a time. A number is in milliseconds, unless the name of its Debezium type says
// otherwise.
func asTime(d record.Datum) (time.Time, error) {
	var n int64
	switch v := d.Value.(type) {
	case time.Time:
		return v, nil
	case int32:
		n = int64(v)
	case int64:
		n = v
	case string:
		if millis, err := strconv.ParseInt(v, 10, 64); err == nil {
			return time.UnixMilli(millis), nil
		}
		for _, form := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
			if t, err := time.Parse(form, v); err == nil {
				return t, nil
			}
		}
		return time.Time{}, fmt.Errorf("it is text, but not a time such as %s", time.RFC3339)
	default:
		return time.Time{}, check.Errorf("it holds %s", smt.Describe(v)).WithFix("name a field that always has a time, such as ts_ms")
	}
	switch {
	case d.Schema == nil:
	case d.Schema.Name == "io.debezium.time.MicroTimestamp":
		return time.UnixMicro(n), nil
	case d.Schema.Name == "io.debezium.time.NanoTimestamp":
		return time.Unix(0, n), nil
	case d.Schema.Name == "io.debezium.time.Date":
		return time.UnixMilli(n * day.Milliseconds()), nil
	}
	return time.UnixMilli(n), nil
}
