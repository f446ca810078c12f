package kafka

import (
	"math"
	"time"

	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/connect/record"
	"github.com/tailrace-cdc/tailrace/internal/connect/transform/smt"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/internal/properties"
	"github.com/tailrace-cdc/tailrace/schemas"
)

const day = 24 * time.Hour

var timestampConverter = smt.Class{
	Name:  javaPackage + "TimestampConverter",
	Sides: smt.KeyOrValue,
	Definitions: properties.Definitions{
		{Name: "field"},
		{Name: "target.type", Required: true, Choices: []string{"string", "unix", "Date", "Time", "Timestamp"}},
		{
			Name: "format",
			Note: "Month and day names are in English. Week fields (Y, w, W, F), and time zone names other than " +
				"UTC and GMT, can be formatted but not parsed.",
		},
		{Name: "unix.precision", Default: "milliseconds", Choices: []string{"seconds", "milliseconds", "microseconds", "nanoseconds"}},
		smt.NullOption,
	},
	New: newTimeConverter,
}

// timeSchemas has the schema of each target.type.
var timeSchemas = map[string]schemas.Schema{
	"string":    {Type: schemas.TypeString},
	"unix":      {Type: schemas.TypeInt64},
	"Date":      {Type: schemas.TypeInt32, Name: schemas.DateName, Version: 1},
	"Time":      {Type: schemas.TypeInt32, Name: schemas.TimeName, Version: 1},
	"Timestamp": {Type: schemas.TypeInt64, Name: schemas.TimestampName, Version: 1},
}

var unixUnits = map[string]time.Duration{
	"seconds": time.Second, "milliseconds": time.Millisecond, "microseconds": time.Microsecond, "nanoseconds": time.Nanosecond,
}

type timeConverter struct {
	target string
	// format is nil if the option of that name is unset.
	format             *java.DateFormat
	unit               time.Duration
	required, optional schemas.Schema
}

func newTimeConverter(c smt.Config) smt.Func {
	t := &timeConverter{target: c.Text("target.type"), unit: unixUnits[c.Text("unix.precision")]}
	t.required, t.optional = timeSchemas[t.target], timeSchemas[t.target]
	t.optional.Optional = true
	if c.Text("format") != "" {
		t.format = dateFormat(c, "format")
	} else if t.target == "string" {
		c.Fail("format", "is required to make strings").WithFix("set a pattern such as yyyy-MM-dd'T'HH:mm:ss.SSSX")
	}
	apply := t.whole
	if field := c.Text("field"); field != "" {
		apply = (&fieldEditor{names: []string{field}, nulls: c.Nulls(), value: t.value, schema: t.schema}).apply
	}
	return func(r *record.Record) error { return apply(c.Side.Of(r)) }
}

func dateFormat(c smt.Config, option string) *java.DateFormat {
	format, err := java.NewDateFormat(c.Text(option))
	if err != nil {
		c.Fail(option, "%w", err)
	}
	return format
}

func (t *timeConverter) whole(d *record.Datum) (err error) {
	if d.Value != nil {
		d.Value, err = t.value("", *d)
	}
	if err == nil && d.Schema != nil {
		d.Schema, err = t.schema("", d.Schema)
	}
	return err
}

func (t *timeConverter) schema(_ string, old *schemas.Schema) (*schemas.Schema, error) {
	if old.Optional {
		return &t.optional, nil
	}
	return &t.required, nil
}

func (t *timeConverter) value(_ string, d record.Datum) (any, error) {
	instant, err := t.read(d.Value)
	if err != nil {
		return nil, err
	}
	switch midnight := instant.Truncate(day); t.target {
	case "string":
		return t.format.Format(instant), nil
	case "unix":
		return rescale(instant.UnixMilli(), time.Millisecond, t.unit), nil
	case "Date":
		return midnight, nil
	case "Time":
		return time.UnixMilli(instant.Sub(midnight).Milliseconds()).UTC(), nil
	default:
		return instant, nil
	}
}

func (t *timeConverter) read(v any) (time.Time, error) {
	switch v := v.(type) {
	case time.Time:
		return v, nil
	case int64:
		return time.UnixMilli(rescale(v, t.unit, time.Millisecond)).UTC(), nil
	case string:
		if t.format == nil {
			return time.Time{}, check.Errorf("a string cannot be read without a pattern").WithFix("set format")
		}
		return t.format.Parse(v)
	default:
		return time.Time{}, check.Errorf("%s is not a time", smt.Describe(v)).
			WithFix("convert an int64, a string or one of Connect's times, which time.precision.mode=connect gives")
	}
}

// rescale converts a number from one unit to another as Java's TimeUnit does: it rounds toward zero, and saturates.
func rescale(n int64, from, to time.Duration) int64 {
	if from <= to {
		return n / int64(to/from)
	}
	switch factor := int64(from / to); {
	case n > math.MaxInt64/factor:
		return math.MaxInt64
	case n < math.MinInt64/factor:
		return math.MinInt64
	default:
		return n * factor
	}
}
