package typemap

import (
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func TestConversionsAreExactOrFail(t *testing.T) {
	const fails = "fails"
	for _, c := range []struct {
		from           envelope.Kind
		to, text, want string
	}{
		{envelope.Decimal, "numeric(5,2)", "-999.990", "-999.99"},
		{envelope.Decimal, "numeric(5,2)", "1000", fails},
		{envelope.Decimal, "numeric(5,2)", "0.005", fails},
		{envelope.Decimal, "numeric(2,2)", "0.5", "0.50"},
		{envelope.Decimal, "numeric(5,2)", "NaN", fails},
		{envelope.Decimal, "double", "-Infinity", "-Infinity"},
		{envelope.Decimal, "double", "1e400", fails},
		{envelope.Float64, "numeric(10,8)", "1e-07", "0.00000010"},
		{envelope.Text, "numeric(38,0)", "1e999999999", fails},
		{envelope.Text, "bigint", "9223372036854775808", fails},
		{envelope.Text, "bigint", "1.5", fails},
		{envelope.Text, "integer", "", fails},
		{envelope.Text, "json", "{", fails},
		{envelope.Int16, "boolean", "2", fails},
		{envelope.Bool, "text", "f", "false"},
		{envelope.Interval, "seconds", "-1 years -2 mons +00:00:00.5", "-36741599.500000"},
		{envelope.Interval, "seconds", "infinity", fails},
		{envelope.Timestamp, "timestamptz", "0044-03-15 12:00:00 BC", "0044-03-15 12:00:00+00 BC"},
		{envelope.TimestampTZ, "timestamp", "0044-03-15 12:00:00+00 BC", "0044-03-15 12:00:00 BC"},
	} {
		to, err := ParseOverride(c.to)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Converter(envelope.Column{Type: envelope.Type{Kind: c.from}, Mapped: &envelope.Mapping{Type: to, Rule: "c=" + c.to}})([]byte(c.text))
		if err != nil {
			got = []byte(fails)
		}
		if string(got) != c.want {
			t.Errorf("the %s %q as %s is %q, want %q", c.from, c.text, c.to, got, c.want)
		}
	}
}

func TestDigits(t *testing.T) {
	for text, want := range map[string][2]int{"0": {0, 0}, "0.000": {0, 0}, "-0.0010": {0, 3}, "1500": {4, 0}, "-10.50": {2, 1}} {
		if whole, scale, ok := Digits([]byte(text)); !ok || [2]int{whole, scale} != want {
			t.Errorf("%s needs %d and %d digits, want %d", text, whole, scale, want)
		}
	}
}
