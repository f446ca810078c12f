package column

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/schemas"
)

func TestValueFitsExactlyOrNotAtAll(t *testing.T) {
	const unrepresentable = "unrepresentable"
	for _, c := range [][4]string{ // Each case has the written type, the column's type, the JSON and the wanted text.
		{"numeric(5,2)", "numeric(6,3)", `"/38="`, "-1.290"},
		{"numeric(5,2)", "numeric(5,1)", `"/38="`, unrepresentable},
		{"numeric(50,0)", "numeric(38,0)", "1" + strings.Repeat("0", 38), unrepresentable},
		{"numeric", "bigint", `{"scale":-2,"value":"Bw=="}`, "700"},
		{"numeric", "bigint", `{"scale":1,"value":"Bw=="}`, unrepresentable},
		{"int", "numeric(5,2)", "7", "7.00"},
		{"bigint", "double", "5", "5"},
		{"bigint", "double", "9007199254740993", unrepresentable},
		{"double", "bigint", "7.0", unrepresentable},
		{"text", "bigint", `"7"`, unrepresentable},
		{"text", "jsonb", `"{"`, unrepresentable},
		{"text", "uuid", `"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"`, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"timestamp(3)", "timestamp", "-1", "1969-12-31 23:59:59.999"},
		{"timestamp(7)", "timestamp", "100", unrepresentable},
		{"timestamp(7)", "text", "100", "1970-01-01 00:00:00.0000001"},
		{"timestamp", "timestamp(9)", "99999999999999999", unrepresentable},
		{"timestamp", "date", "0", unrepresentable},
		{"timestamptz", "timestamptz", `"-0043-03-15T12:00:00+01:00"`, "0044-03-15 11:00:00+00 BC"},
		{"timestamptz", "timestamptz", `"2024-01-01T00:00:00.0000001Z"`, unrepresentable},
		{"timestamptz", "timestamptz", `""`, unrepresentable},
		{"time", "time", "86400000000", "24:00:00"},
		{"time", "time", "-3020399000000", unrepresentable},
		{"time", "text", "-3020399000000", "-838:59:59"},
		{"date[]", "json", "[0,null]", `["1970-01-01",null]`},
		{"real[]", "json", `[0.1,"NaN"]`, `[0.1,"NaN"]`},
	} {
		written, _ := declare(c[0])
		column, _ := declare(c[1])
		v, err := schemas.ParseJSON(written.Schema, []byte(c[2]))
		if err != nil {
			t.Fatal(c, err)
		}
		if got, err := Append(nil, column.Type, written.Schema, v); (err != nil) != (c[3] == unrepresentable) || (err == nil && string(got) != c[3]) {
			t.Errorf("%q: %s, %v", c, got, err)
		}
	}
}

func TestDeclaredTypesThatAreRejected(t *testing.T) {
	for content, want := range map[string]string{
		"s.t,a,int\ns.t,b,mood":  `line 2: type "mood"`,
		"t,a,int":                "line 1: write the table as SCHEMA.TABLE",
		"s.t,a":                  "line 1: write SCHEMA.TABLE,COLUMN,TYPE",
		"s.t,a,int\ns.t,a,jsonb": "line 2: column a of s.t has another type",
	} {
		if _, err := ParseDeclared([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", content, err)
		}
	}
}
