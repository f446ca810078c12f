package typemap

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A ConvertFunc turns a value into the text form of another type. Its result may share memory with the value, which it
// does not change. It fails if the other type cannot hold the value.
type ConvertFunc func(text []byte) ([]byte, error)

var errUnfit = errors.New("the value does not fit the column's type in the target")

// Converter returns the conversion from a column's Type to its TargetType, or nil if the column is not mapped. Only a
// conversion to a float rounds.
func Converter(c envelope.Column) ConvertFunc {
	if c.Mapped == nil {
		return nil
	}
	from, to := c.Type, c.Mapped.Type
	switch {
	case c.Mapped.Rule == "":
		return trimNumber
	case to.Native == seconds:
		return intervalToSeconds
	case from.Kind == envelope.Bool && !from.Array && to.Kind == envelope.Text:
		return func(text []byte) ([]byte, error) { return strconv.AppendBool(nil, string(text) == "t"), nil }
	case from.Kind == envelope.Bool && !from.Array:
		return func(text []byte) ([]byte, error) { return converterTo(to)(boolToDigit(text)) }
	default:
		return converterTo(to)
	}
}

func converterTo(to envelope.Type) ConvertFunc {
	switch to.Kind {
	case envelope.Int32:
		return toInteger(32)
	case envelope.Int64:
		return toInteger(64)
	case envelope.Decimal:
		return func(text []byte) ([]byte, error) { return toDecimal(text, to.Precision, to.Scale) }
	case envelope.Float64:
		return toDouble
	case envelope.Bool:
		return toBool
	case envelope.JSON:
		return toJSON
	case envelope.Timestamp:
		return func(text []byte) ([]byte, error) { return bytes.Replace(text, []byte("+00"), nil, 1), nil }
	case envelope.TimestampTZ:
		return toUTC
	default:
		return func(text []byte) ([]byte, error) { return text, nil }
	}
}

// Digits returns how many digits a Decimal needs before and after its point. It reports false for NaN and the
// infinities.
func Digits(text []byte) (whole, scale int, ok bool) {
	before, after, _ := bytes.Cut(bytes.TrimLeft(text, "-0"), []byte("."))
	return len(before), len(bytes.TrimRight(after, "0")), len(before) == 0 || before[0] <= '9'
}

// trimNumber trims a Decimal's scale, since zeros may take it past the digits that a warehouse parses.
func trimNumber(text []byte) ([]byte, error) {
	if _, _, ok := Digits(text); !ok {
		return nil, errUnfit
	}
	return TrimScale(text), nil
}

// TrimScale returns a Decimal without the zeros at the end of its fraction.
func TrimScale(text []byte) []byte {
	if bytes.IndexByte(text, '.') < 0 {
		return text
	}
	return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
}

func toDecimal(text []byte, precision, scale int) ([]byte, error) {
	// maxExponent keeps a value such as 1e999999999 from being written out.
	const maxExponent = 20_000
	number, err := decimal.NewFromString(string(bytes.TrimSpace(text)))
	if err != nil || number.Exponent() > maxExponent || number.Exponent() < -maxExponent {
		return nil, errUnfit
	}
	if needsWhole, needsScale, _ := Digits([]byte(number.String())); needsWhole > precision-scale || needsScale > scale {
		return nil, errUnfit
	}
	return []byte(number.StringFixed(int32(scale))), nil
}

func toInteger(bits int) ConvertFunc {
	return func(text []byte) ([]byte, error) {
		whole, _ := toDecimal(text, maxDigits, 0) // After a failure there is nothing to parse.
		if _, err := strconv.ParseInt(string(whole), 10, bits); err != nil {
			return nil, errUnfit
		}
		return whole, nil
	}
}

func toDouble(text []byte) ([]byte, error) {
	number, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	switch {
	case err != nil:
		return nil, errUnfit
	case math.IsInf(number, 1):
		return []byte("Infinity"), nil
	case math.IsInf(number, -1):
		return []byte("-Infinity"), nil
	}
	return strconv.AppendFloat(nil, number, 'g', -1, 64), nil
}

func boolToDigit(text []byte) []byte {
	if string(text) == "t" {
		return []byte("1")
	}
	return []byte("0")
}

func toBool(text []byte) ([]byte, error) {
	switch strings.ToLower(strings.TrimSpace(string(text))) {
	case "1", "t", "true", "y", "yes", "on":
		return []byte("t"), nil
	case "0", "f", "false", "n", "no", "off":
		return []byte("f"), nil
	}
	return nil, errUnfit
}

func toJSON(text []byte) ([]byte, error) {
	if !json.Valid(text) {
		return nil, errUnfit
	}
	return text, nil
}

// toUTC reads a timestamp without a zone as UTC.
func toUTC(text []byte) ([]byte, error) {
	if bytes.Contains(text, []byte("+00")) || bytes.HasSuffix(text, []byte("infinity")) {
		return text, nil
	}
	moment := bytes.TrimSuffix(text, []byte(" BC"))
	return bytes.Join([][]byte{moment, text[len(moment):]}, []byte("+00")), nil
}

// intervalToSeconds counts as Postgres's extract(epoch FROM interval) does: a year has 365.25 days, and a month 30.
func intervalToSeconds(text []byte) ([]byte, error) {
	const day, month, year = 86_400, 30 * 86_400, 31_557_600
	months, days, micros, ok := envelope.IntervalParts(text)
	if !ok {
		return nil, errUnfit
	}
	whole := decimal.NewFromInt(months/12*year + months%12*month + days*day)
	return []byte(whole.Add(decimal.New(micros, -6)).StringFixed(6)), nil
}
