package schemas

import (
	"strings"
	"testing"
)

func TestTranscodingChecksItsPayload(t *testing.T) {
	defaulted := Field{Name: "d", Schema: &Schema{Type: TypeString, Optional: true, Default: "x"}}
	transcoder, err := NewAvroTranscoder(record("R", Required("n", TypeInt16), defaulted, Optional("b", TypeBytes)))
	if err != nil {
		t.Fatal(err)
	}
	for payload, want := range map[string]string{
		`{"n":-1,"d":null,"b":null}`:      "\x01\x02\x00",
		`{"n":1,"d":"\u00e9","b":"/w=="}`: "\x02\x00\x04é\x02\x02\xff",
	} {
		if got, err := transcoder.Append(nil, []byte(payload)); err != nil || string(got) != want {
			t.Errorf("%s becomes %q, %v", payload, got, err)
		}
	}
	for payload, want := range map[string]string{
		`{"n":null,"d":null,"b":null}`:        "field n: is null",
		`{"n":32768,"d":null,"b":null}`:       "field n: is out of range",
		`{"n":1,"b":null,"d":null}`:           "field d: is missing",
		`{"n":1,"d":null,"b":null,"x":1}`:     `the member "x"`,
		`{"n":1,"d":null,"b":"?"}`:            "field b: illegal base64",
		"{\"n\":1,\"d\":\"\xff\",\"b\":null}": "field d: is not UTF-8",
	} {
		if _, err := transcoder.Append(nil, []byte(payload)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", payload, err, want)
		}
	}
}
