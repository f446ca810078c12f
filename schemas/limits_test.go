package schemas

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func TestWhatIsPastALimitIsRejectedInFewWords(t *testing.T) {
	nested := func(before, core, after string, depth int) string {
		return strings.Repeat(before, depth) + core + strings.Repeat(after, depth)
	}
	listed := func(count int, format string) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i+1, i)
		}
		return strings.Join(items, ",")
	}
	value := func(s *Schema) func(string) error {
		return func(text string) error { _, err := ParseJSON(s, []byte(text)); return err }
	}
	schema := func(text string) error { _, err := ParseJSONSchema([]byte(text)); return err }
	avro := func(text string) error { _, err := ParseAvro(text); return err }

	for name, c := range map[string]struct {
		parse        func(string) error
		text         func(size int) string
		within, past int
		want         string
	}{
		"a value's nesting": {value(nil), func(n int) string { return nested("[", "1", "]", n) }, 10_000, 10_001, "depth"},
		"an exponent":       {value(nil), func(n int) string { return fmt.Sprint("1e", n) }, 200_000, 200_001, "more than 200000 digits"},
		"a decimal's bytes": {value(&Schema{Type: TypeBytes, Name: DecimalName, Parameters: []Parameter{{"scale", "0"}}}), func(n int) string {
			return `"` + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("a", n))) + `"`
		}, 100_000, 100_001, "more than 200000 digits"},
		"a schema's nesting": {schema, func(n int) string { return nested(`{"type":"array","items":`, `{"type":"int8"}`, "}", n) }, 100, 101, "more than 100 deep"},
		"a struct's fields": {schema, func(n int) string {
			return `{"type":"struct","fields":[` + listed(n, `{"type":"int8","field":"f%[1]d"}`) + "]}"
		}, 4096, 10_001, "more than 10000 fields"},
		"Avro's nesting": {avro, func(n int) string { return nested(`{"type":"array","items":`, `"int"`, "}", n) }, 100, 101, "more than 100 deep"},
		"Avro's names": {avro, func(n int) string {
			return `[{"type":"record","name":"r0"},` + listed(n, `{"type":"record","name":"r%d","fields":[{"name":"a","type":"r%d"},{"name":"b","type":"r%[2]d"}]}`) + "]"
		}, 10, 100, "more than 1000000 types"},
	} {
		if err := c.parse(c.text(c.within)); err != nil {
			t.Errorf("%s, at %d: %v", name, c.within, err)
		}
		if err := c.parse(c.text(c.past)); err == nil || !strings.Contains(err.Error(), c.want) || len(err.Error()) > 1000 {
			t.Errorf("%s, at %d: %.2000v", name, c.past, err)
		}
	}
}
