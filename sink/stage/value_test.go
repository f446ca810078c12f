package stage

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// staged returns a value as a warehouse reads it from its line, or "refused". Admit must foretell which.
func staged(t *testing.T, typ envelope.Type, text string) string {
	t.Helper()
	c := &envelope.Change{
		Table: &envelope.Table{Columns: []envelope.Column{{ID: 1, Type: typ}}},
		Op:    envelope.Create, After: envelope.Row{{State: envelope.Present, Text: []byte(text)}},
	}
	line, _, err := newRowEncoder(c.Table).appendChange(nil, c, 0)
	if admitted := Admit(c.Table)(c); (admitted == nil) != (err == nil) {
		t.Errorf("%v %q: Admit says %v, and the writer %v", typ, text, admitted, err)
	}
	if err != nil {
		return "refused"
	}
	var read struct{ V [1]string }
	if err := json.Unmarshal(line, &read); err != nil || strings.Count(string(line), "\n") != 1 || len(line) > 100+maxGrowth*len(text) {
		t.Fatalf("%v %q is staged as %q: %v", typ, text, line, err)
	}
	return read.V[0]
}

func FuzzStagedText(f *testing.F) {
	f.Add("")
	f.Add("\"\\\n\x01é𝄞\u2028")
	f.Add(`{"a": [1.50, null]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := staged(t, envelope.Type{Kind: envelope.Bytes}, fmt.Sprintf(`\x%x`, text)); got != fmt.Sprintf("%x", text) {
			t.Errorf("%q is staged as %s", text, got)
		}
		text = strings.ToValidUTF8(text, "")
		if got := staged(t, envelope.Type{Kind: envelope.Text}, text); got != text {
			t.Errorf("%q is staged as %q", text, got)
		}
		var elements []string
		array := `{"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(text) + `"}`
		if got := staged(t, envelope.Type{Kind: envelope.Text, Array: true}, array); json.Unmarshal([]byte(got), &elements) != nil || elements[0] != text {
			t.Errorf("%s is staged as %s", array, got)
		}
	})
}

// FuzzStagedNumberInADocument checks that a number in a document keeps its value, as a number or as a string.
func FuzzStagedNumberInADocument(f *testing.F) {
	f.Add(int64(-15), uint64(50), int8(-3))
	f.Add(int64(0), uint64(5), int8(37))
	f.Fuzz(func(t *testing.T, whole int64, fraction uint64, exponent int8) {
		text := fmt.Sprintf("%d.%03de%d", whole, fraction, exponent)
		got := staged(t, envelope.Type{Kind: envelope.JSON}, text)
		want, _ := new(big.Rat).SetString(text)
		if value, ok := new(big.Rat).SetString(got); got != strconv.Quote(text) && (!ok || value.Cmp(want) != 0 || !json.Valid([]byte(got))) {
			t.Errorf("%s is staged as %s", text, got)
		}
	})
}

func FuzzStagedMoments(f *testing.F) {
	const first, last = -210_866_803_200, 9_224_318_015_999 // Postgres's, in seconds
	for _, seconds := range []int64{first, -62_135_596_801, -30_000_000_000, -1, 253_402_300_800, math.MaxInt64 / 1_000_000, last} {
		f.Add(seconds, uint32(999_999_999))
	}
	f.Fuzz(func(t *testing.T, seconds int64, nanos uint32) {
		at := time.Unix(min(max(seconds, first), last), int64(nanos%1e9)).UTC()
		mustBe := func(typ envelope.Type, layout string, want int64, fits, mayRefuse bool) {
			t.Helper()
			text := fmt.Sprintf("%04d%s", at.Year(), at.Format(layout))
			if at.Year() < 1 {
				text = fmt.Sprintf("%04d%s BC", 1-at.Year(), at.Format(layout))
			}
			if got := staged(t, typ, text); (!fits || got != fmt.Sprint(want)) && (!mayRefuse || got != "refused") {
				t.Errorf("%s is staged as %s", text, got)
			}
		}
		late, inMicros, inNanos := at.Year() > 294246, at.Before(time.UnixMicro(math.MaxInt64)), time.Unix(0, at.UnixNano()).Equal(at)
		mustBe(envelope.Type{Kind: envelope.Date}, "-01-02", at.Truncate(24*time.Hour).Unix()/86_400, true, late)
		mustBe(envelope.Type{Kind: envelope.Timestamp, Precision: 6}, "-01-02 15:04:05.999999", at.UnixMicro(), inMicros, late)
		mustBe(envelope.Type{Kind: envelope.TimestampTZ}, "-01-02 15:04:05.999999-07", at.UnixMicro(), inMicros, late)
		mustBe(envelope.Type{Kind: envelope.Timestamp, Precision: 9}, "-01-02 15:04:05.999999999", at.UnixNano(), inNanos, !inNanos)
	})
}
