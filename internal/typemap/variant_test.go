package typemap

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func TestJSON(t *testing.T) {
	nines, deep := strings.Repeat("9", 38), strings.Repeat("[", 300)+strings.Repeat("]", 300)
	document := DocumentEncoder(envelope.Type{Kind: envelope.JSON})
	for text, want := range map[string]string{
		` {"b": [1.50, "x,"],  "a": {}} `:              ` {"b": [1.50, "x,"],  "a": {}} `,
		`{"a": 1, "b": {"k": 1, "k": 2}, "\u0061": 3}`: `{"b":{"k":2},"a":3}`,
		`[1e2, -1.5E-3, 0.05e+1, 12.5e0, 0e0, ","]`:    `[100,-0.0015,0.5,12.5,0,","]`,
		`[1e38, 1e-38, 1e400, 1e99999, 1e37]`:          `["1e38","1e-38","1e400","1e99999",1` + strings.Repeat("0", 37) + `]`,
		"-" + nines:                                    "-" + nines,
		nines + ".5":                                   `"` + nines + `.5"`,
		"0." + nines[1:]:                               "0." + nines[1:],
		"0." + nines:                                   `"0.` + nines + `"`,
		`"\ud83d\ude00 \\ud83d \u0000"`:                `"\ud83d\ude00 \\ud83d \u0000"`,
		`["\ud83d"]`:                                   `"[\"\\ud83d\"]"`,
		`null`:                                         `null`,
		deep:                                           `"` + deep + `"`,
	} {
		if got := string(document([]byte(text))); got != want {
			t.Errorf("%.60s\n got %.99s\nwant %.99s", text, got, want)
		}
	}
}

func TestArrays(t *testing.T) {
	for _, c := range []struct {
		kind                  envelope.Kind
		delimiter, text, want string
	}{
		{envelope.Int32, "", "{{1,NULL},{3,4}}", "[[1,null],[3,4]]"},
		{envelope.Int32, "", "[0:1]={7,8}", `{"bounds":"[0:1]","elements":[7,8]}`},
		{envelope.Bool, "", "{t,f}", "[true,false]"},
		{envelope.Float64, "", "{1e+300,-Infinity,NaN}", `[1e+300,"-Infinity","NaN"]`},
		{envelope.Decimal, "", "{1.50,NaN,1" + strings.Repeat("0", 38) + "}", `[1.50,"NaN","1` + strings.Repeat("0", 38) + `"]`},
		{envelope.Text, "", `{"NULL","a\"\\",""}`, `["NULL","a\"\\",""]`},
		{envelope.Text, ";", "{(1,1),(0,0);NULL}", `["(1,1),(0,0)",null]`},
		{envelope.JSON, "", `{"{\"a\":1,\"a\":2}",5}`, `[{"a":2},5]`},
		{envelope.Date, "", "{}", "[]"},
		{envelope.Int32, "", "{1,", `"{1,"`},
	} {
		if got := string(DocumentEncoder(envelope.Type{Kind: c.kind, Array: true, Delimiter: c.delimiter})([]byte(c.text))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

func FuzzMendedJSONIsValid(f *testing.F) {
	f.Add(`{"a":[1e3,{"a":1,"a":[]}],"a":"\ud800"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := DocumentEncoder(envelope.Type{Kind: envelope.JSON})([]byte(text)); json.Valid([]byte(text)) && !json.Valid(got) {
			t.Errorf("%s became %s", text, got)
		}
	})
}
