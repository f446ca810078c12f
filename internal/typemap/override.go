package typemap

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
)

// seconds is the name of the type that holds the length of an interval.
const seconds = "seconds"

// overrides has the types that --column-types takes, apart from numeric(P,S), by each of their names.
var overrides = map[string]envelope.Type{
	"text": {Kind: envelope.Text}, "varchar": {Kind: envelope.Text}, "string": {Kind: envelope.Text},
	"bigint": {Kind: envelope.Int64}, "integer": {Kind: envelope.Int32}, "int": {Kind: envelope.Int32},
	"double": {Kind: envelope.Float64}, "double precision": {Kind: envelope.Float64}, "float": {Kind: envelope.Float64},
	"boolean": {Kind: envelope.Bool}, "bool": {Kind: envelope.Bool},
	"json": {Kind: envelope.JSON}, "variant": {Kind: envelope.JSON},
	"timestamp": {Kind: envelope.Timestamp, Precision: 6}, "timestamptz": {Kind: envelope.TimestampTZ, Precision: 6},
	seconds: {Kind: envelope.Decimal, Precision: maxDigits, Scale: 6},
}

var decimalName = regexp.MustCompile(`^(?:numeric|decimal|number) ?\( ?(\d{1,3}) ?(?:, ?(\d{1,3}) ?)?\)$`)

// ParseOverride returns the type that a rule of --column-types names.
func ParseOverride(name string) (envelope.Type, error) {
	name = strings.ToLower(strings.Join(strings.Fields(name), " "))
	t, known := overrides[name]
	if digits := decimalName.FindStringSubmatch(name); digits != nil {
		t.Kind, known = envelope.Decimal, true
		t.Precision, _ = strconv.Atoi(digits[1])
		t.Scale, _ = strconv.Atoi(digits[2]) // A scale that is left out is 0.
		if StagedKind(t, false) != envelope.Decimal {
			return t, check.Errorf("no warehouse has the type %s", name).
				WithFix("give 1 to %d digits, and at most %d of them after the point", maxDigits, maxScale)
		}
	}
	if !known {
		return t, check.Errorf("%.80q is not a type that a column can be given", name).
			WithFix("give text, numeric(P,S), bigint, integer, double, boolean, json, timestamp, timestamptz or seconds")
	}
	t.Native = name
	return t, nil
}

// CheckOverride fails unless the values of one type can be stored as another. In a key, two values that differ must
// also stay apart.
func CheckOverride(from, to envelope.Type, inKey bool) error {
	isFrom := func(kinds ...envelope.Kind) bool { return !from.Array && slices.Contains(kinds, from.Kind) }
	exact := isFrom(envelope.Int16, envelope.Int32, envelope.Int64, envelope.Decimal)
	var possible, distinct bool
	switch {
	case to.Kind == envelope.Text:
		return nil
	case from.IsHashed():
	case to.Native == seconds:
		possible = isFrom(envelope.Interval)
	case to.Kind == envelope.JSON:
		possible = isFrom(envelope.Text)
	case to.Kind == envelope.Timestamp || to.Kind == envelope.TimestampTZ:
		possible, distinct = isFrom(envelope.Timestamp, envelope.TimestampTZ) && !InNanoseconds(from), true
	case to.Kind == envelope.Bool:
		possible, distinct = exact || isFrom(envelope.Bool, envelope.Text), !isFrom(envelope.Text)
	default:
		possible = exact || isFrom(envelope.Float32, envelope.Float64, envelope.Bool, envelope.Text)
		distinct = exact && to.Kind != envelope.Float64
	}
	switch {
	case !possible:
		return fmt.Errorf("its type, %s, cannot be stored as %s", from.Native, to.Native)
	case inKey && !distinct:
		return fmt.Errorf("it is in the key, and two of its values could be equal as %s", to.Native)
	}
	return nil
}
