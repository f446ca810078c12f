package envelope

import (
	"math"
	"strconv"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// A part is one field of a structured date or time, with the function that writes its value.
type part struct {
	field schemas.Field
	write func(dst []byte, m moment) []byte
}

// numberPart returns a part whose value is a number, or null for an infinity.
func numberPart(name string, t schemas.Type, number func(moment) int64) part {
	return part{schemas.Optional(name, t), func(dst []byte, m moment) []byte {
		if m.infinite != 0 {
			return append(dst, "null"...)
		}
		return strconv.AppendInt(dst, number(m), 10)
	}}
}

// choicePart returns a part with three fixed JSON values: for -infinity, for any finite value and for infinity.
func choicePart(name string, t schemas.Type, choices ...string) part {
	return part{schemas.Optional(name, t), func(dst []byte, m moment) []byte { return append(dst, choices[1+m.infinite]...) }}
}

// structuredCodec writes a struct with a field for each part of a date, time or interval.
func structuredCodec(k Kind, digits int) codec {
	if k == Interval {
		return structuredSpanCodec(digits)
	}
	var parts []part
	if k != Time && k != TimeTZ {
		parts = append(parts,
			numberPart("year", schemas.TypeInt32, func(m moment) int64 { return int64(m.time().Year()) }),
			numberPart("month", schemas.TypeInt8, func(m moment) int64 { return int64(m.time().Month()) }),
			numberPart("day", schemas.TypeInt8, func(m moment) int64 { return int64(m.time().Day()) }))
	}
	if k != Date {
		parts = append(parts,
			numberPart("hour", schemas.TypeInt8, func(m moment) int64 { return m.clock / microsPerHour }),
			numberPart("minute", schemas.TypeInt8, func(m moment) int64 { return m.clock / microsPerMinute % 60 }),
			numberPart("second", schemas.TypeInt8, func(m moment) int64 { return m.clock / microsPerSecond % 60 }),
			numberPart("nanos", schemas.TypeInt32, func(m moment) int64 { return m.clock % microsPerSecond * 1000 }))
	}
	if k == TimeTZ || k == TimestampTZ {
		parts = append(parts, numberPart("offsetSeconds", schemas.TypeInt32, func(m moment) int64 { return m.zone / microsPerSecond }))
	}
	if k == TimestampTZ {
		parts = append(parts, choicePart("zoneId", schemas.TypeString, "null", `"Z"`, "null"))
	}
	if k != Time && k != TimeTZ {
		parts = append(parts, choicePart("specialValue", schemas.TypeString, `"NEGATIVE_INFINITY"`, "null", `"POSITIVE_INFINITY"`))
	}
	if precision := strconv.Itoa(digits); k != Date {
		parts = append(parts, choicePart("precision", schemas.TypeInt32, precision, precision, precision))
	}

	names := map[Kind]string{Date: "Date", Time: "Time", TimeTZ: "ZonedTime", Timestamp: "Timestamp", TimestampTZ: "ZonedTimestamp"}
	schema := logical(schemas.TypeStruct, "time.Structured"+names[k])
	for _, p := range parts {
		schema.Fields = append(schema.Fields, p.field)
	}
	return momentCodec(k, schema, func(dst []byte, m moment) []byte {
		for i, p := range parts {
			dst = p.write(appendName(dst, i, p.field.Name), m)
		}
		return append(dst, '}')
	})
}

func structuredSpanCodec(digits int) codec {
	schema := logical(schemas.TypeStruct, "time.StructuredDuration")
	for _, name := range []string{"years", "months", "days", "hours", "minutes", "seconds", "nanos", "precision"} {
		schema.Fields = append(schema.Fields, schemas.Optional(name, schemas.TypeInt32))
	}
	schema.Fields[schema.Index("seconds")].Schema.Type = schemas.TypeInt64
	return spanCodec(schema, func(dst []byte, p span) ([]byte, fidelity) {
		hours := p.micros / microsPerHour
		if hours < math.MinInt32 || hours > math.MaxInt32 {
			return dst, lost
		}
		for i, n := range [...]int64{
			p.months / 12, p.months % 12, p.days, hours, p.micros / microsPerMinute % 60,
			p.micros / microsPerSecond % 60, p.micros % microsPerSecond * 1000, int64(digits),
		} {
			dst = strconv.AppendInt(appendName(dst, i, schema.Fields[i].Name), n, 10)
		}
		return append(dst, '}'), mapped
	})
}

// appendName starts the i-th member of an object. The name must need no escapes.
func appendName(dst []byte, i int, name string) []byte {
	return append(append(append(dst, "{,"[min(i, 1)], '"'), name...), `":`...)
}
