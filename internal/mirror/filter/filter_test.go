package filter

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// The meaning of conditions is compared with Postgres's in e2e/mirror.

var columns = []envelope.Column{
	{Name: "n", Type: envelope.Type{Kind: envelope.Int32, Native: "integer"}},
	{Name: "s", Type: envelope.Type{Kind: envelope.Text, Native: "text"}},
	{Name: "d", Type: envelope.Type{Kind: envelope.Date, Native: "date"}},
	{Name: "j", Type: envelope.Type{Kind: envelope.JSON, Native: "jsonb"}},
	{Name: "h", Type: envelope.Type{Kind: envelope.Text, Native: "hash of text", HashKey: "k"}},
}

func compile(text string) (Predicate, error) {
	c, err := Parse(text)
	if err != nil {
		return nil, err
	}
	indexes := map[Name]int{}
	for i, column := range columns {
		indexes[Name{Text: column.Name}] = i
	}
	return c.Compile(columns, indexes)
}

func TestBadConditionsNameTheirFault(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "ends where a column's name should be",
		"s = EU":                            "has EU where a number",
		"s = 'EU":                           "has ' where a number",
		`s = "EU"`:                          "single quotes",
		"n = NULL":                          "has NULL where",
		"(n = 1":                            "ends where ) should be",
		"n = 1 n = 2":                       "AND, OR or the end",
		"n + 1 = 2":                         "has + where",
		"d > now()":                         "has now where",
		"n IN ()":                           "has ) where",
		"n NOT 1":                           "IN, LIKE or BETWEEN",
		strings.Repeat("(", 101) + "n = 1":  "nested more than 100 deep",
		strings.Repeat("n = 1 OR ", 10_000): "longer than 64 KiB",
		"n = '1e999999999'":                 "is not such a value",
		"d = '2024-02-30'":                  "is not such a value",
		"s < 'b'":                           "whose order only the source knows",
		"n LIKE '1%'":                       "LIKE is for text",
		"s":                                 "needs a comparison",
		"j = '{}'":                          "only with IS NULL",
		"h = 'x'":                           "sees only the hash",
	} {
		if _, err := compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gives %v, want %q", text, err, want)
		}
	}
}

func FuzzConditionAndItsNegationDisagree(f *testing.F) {
	f.Add("n BETWEEN 1 AND 2.5 OR NOT (s LIKE 'a\\_%' AND d <> '2024-01-01')")
	f.Add("j IS NOT NULL AND n NOT IN (1, -2)")
	row := envelope.Row{{State: envelope.Present, Text: []byte("2")}, {State: envelope.Present, Text: []byte("a_b")}, {}, {}, {}}
	f.Fuzz(func(t *testing.T, text string) {
		plain, err := compile(text)
		negated, tooDeep := compile("NOT (" + text + ")")
		if err == nil && tooDeep == nil && plain(row) != -negated(row) {
			t.Errorf("%s is %d, and its negation %d", text, plain(row), negated(row))
		}
	})
}
