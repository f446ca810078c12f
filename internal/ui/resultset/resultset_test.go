package resultset

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/internal/check"
)

func printed(t *testing.T, format string, columns []Column, rows [][]*string) string {
	t.Helper()
	var out strings.Builder
	p, err := NewPrinter(format, &out)
	if err == nil {
		err = p.Columns(columns)
	}
	for i := 0; err == nil && i < len(rows); i++ {
		err = p.Row(rows[i])
	}
	if err == nil {
		err = p.End()
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestFormats(t *testing.T) {
	columns := []Column{{"n", Number}, {"ok", Bool}, {"note", Text}}
	rows := [][]*string{
		{new("12345678901234567890.5"), new("true"), new("é, \"b\"\n")},
		{new("NaN"), new("false"), new("")},
		{new("7"), nil, new("7")},
		{nil, nil, nil},
	}
	for _, c := range []struct{ format, want, wantEmpty string }{
		{"table", `                     n  ok     note
----------------------  -----  ------------
12345678901234567890.5  true   "é, \"b\"\n"
                   NaN  false  ` + `
                     7  NULL   7
                  NULL  NULL   NULL
(4 rows)
`, "n  ok  note\n-  --  ----\n(0 rows)\n"},
		{"csv", `n,ok,note
12345678901234567890.5,true,"é, ""b""
"
NaN,false,""
7,,7
,,
`, "n,ok,note\n"},
		{"json", `[
{"n":12345678901234567890.5,"ok":true,"note":"é, \"b\"\n"},
{"n":"NaN","ok":false,"note":""},
{"n":7,"ok":null,"note":"7"},
{"n":null,"ok":null,"note":null}
]
`, "[\n]\n"},
	} {
		if got := printed(t, c.format, columns, rows); got != c.want {
			t.Errorf("%s:\n%s\nwant:\n%s", c.format, got, c.want)
		}
		if got := printed(t, c.format, columns, nil); got != c.wantEmpty {
			t.Errorf("%s without rows is %q, want %q", c.format, got, c.wantEmpty)
		}
	}
}

func TestRowsAfterTheMeasuredOnesOverflowTheirColumn(t *testing.T) {
	var rows [][]*string
	for range measuredRows {
		rows = append(rows, []*string{new("1")})
	}
	got := printed(t, "table", []Column{{"n", Number}}, append(rows, []*string{new("1000")}))
	if want := "n\n-\n" + strings.Repeat("1\n", measuredRows) + "1000\n(1001 rows)\n"; got != want {
		t.Errorf("the table starts with %.12q and ends with %q", got, got[max(0, len(got)-24):])
	}
}

func TestAnUnknownFormatNamesTheKnownOnes(t *testing.T) {
	_, err := NewPrinter("xml", nil)
	if err == nil || check.Split(err).Fix != "choose table, csv or json" {
		t.Errorf("got %v", err)
	}
}
