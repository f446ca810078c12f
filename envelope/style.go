package envelope

import (
	"cmp"
	"strconv"
	"strings"
)

// Style holds Debezium's settings that decide how values are written. Each mode is written as in the value of its
// property. The zero Style has Debezium's defaults.
type Style struct {
	Release Release
	// Decimal is one of DecimalModes, and Time one of TimeModes.
	Decimal, Time string
	// Interval is numeric or string.
	Interval string
	// Binary is bytes, base64, base64-url-safe or hex.
	Binary string
	// Unsigned is long or precise.
	Unsigned string
	// Hstore is json or map.
	Hstore string
	// MoneyDigits is the scale of money, or nil for 2.
	MoneyDigits *int
	// KeepUnknown writes the text of an Unknown type as binary. Otherwise the column is left out.
	KeepUnknown bool
	// Placeholder stands for an Absent value.
	Placeholder string
	// Strict is set for records that are read by their schema. An array that does not fit its schema, such as one of
	// two dimensions, then counts as a Loss.
	Strict bool
}

// DecimalModes and TimeModes list the values of decimal.handling.mode and time.precision.mode. The first of each is
// Debezium's default.
var (
	DecimalModes = []string{"precise", "double", "string"}
	TimeModes    = []string{"adaptive", "adaptive_time_microseconds", "connect", "isostring", "microseconds", "nanoseconds", "structured"}
)

const defaultPlaceholder = "__debezium_unavailable_value"

func (s *Style) placeholder() string { return cmp.Or(s.Placeholder, defaultPlaceholder) }

// Release is the Debezium release whose layout is written. The zero Release is 3.7.
type Release string

// The releases.
const (
	Release19 Release = "1.9"
	Release27 Release = "2.7"
	Release37 Release = "3.7"
)

// Since reports whether the release is major.minor or later.
func (r Release) Since(major, minor int) bool {
	first, rest, _ := strings.Cut(string(cmp.Or(r, Release37)), ".")
	second, _, _ := strings.Cut(rest, ".")
	ownMajor, _ := strconv.Atoi(first)
	ownMinor, _ := strconv.Atoi(second)
	return ownMajor > major || (ownMajor == major && ownMinor >= minor)
}

// Before is the opposite of Since.
func (r Release) Before(major, minor int) bool { return !r.Since(major, minor) }

// version returns the full version of the release against which the layout is tested.
func (r Release) version() string {
	switch r {
	case Release19:
		return "1.9.7.Final"
	case Release27:
		return "2.7.3.Final"
	default:
		return "3.7.1.Final"
	}
}
