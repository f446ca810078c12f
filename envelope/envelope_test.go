package envelope

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var (
	null   = Value{}
	absent = Value{State: Absent}

	orders = &Table{ID: "1", Database: "shop", Schema: "public", Name: "orders", Key: []int{0}, Columns: []Column{
		{Name: "id", Type: Type{Kind: Int32}},
		{Name: "note", Type: Type{Kind: Text}},
		{Name: "total", Type: Type{Kind: Decimal, Precision: 10, Scale: 2}, Hints: Hints{Required: true}},
		{Name: "at", Type: Type{Kind: TimestampTZ}, Hints: Hints{Size: 6}},
	}}
)

func text(s string) Value { return Value{State: Present, Text: []byte(s)} }

func mustEncoder(t testing.TB, table *Table, opts EncoderOptions) *Encoder {
	t.Helper()
	encoder, err := NewEncoder(table, opts)
	if err != nil {
		t.Fatal(err)
	}
	return encoder
}

func roundTrip(t *testing.T, c *Change) *Change {
	t.Helper()
	return roundTripIn(t, Style{}, c)
}

func roundTripIn(t *testing.T, style Style, c *Change) *Change {
	t.Helper()
	var decoded *Change
	for _, record := range mustEncoder(t, c.Table, EncoderOptions{Name: "p", Style: style}).Encode(c, time.Now()) {
		if record.Value != nil && !json.Valid(record.Value) {
			t.Fatalf("not JSON: %s", record.Value)
		}
		if record.Residue == nil {
			continue
		}
		if decoded != nil {
			t.Fatal("two records carry the change")
		}
		var err error
		if decoded, err = NewDecoder(c.Table).Decode(record.Value, record.Residue); err != nil {
			t.Fatal(err)
		}
	}
	return decoded
}

func TestChangesComeBackAsTheyWent(t *testing.T) {
	row := Row{text("1"), text(defaultPlaceholder), text("-0.50"), text("2024-02-29 10:00:00.5+00")}
	keyOnly := Row{text("9"), absent, absent, absent}
	for name, c := range map[string]Change{
		"read":             {Op: Read, After: row, Origin: Origin{Snapshot: LastInSnapshot}},
		"create":           {Op: Create, After: Row{text("1"), text(""), text("NaN"), null}},
		"update":           {Op: Update, After: Row{text("1"), absent, null, text("infinity")}},
		"update, old row":  {Op: Update, Before: row, After: row},
		"update, new key":  {Op: Update, Before: keyOnly, After: Row{text("1"), absent, null, null}},
		"delete, key only": {Op: Delete, Before: keyOnly},
	} {
		c.Table, c.Origin.LSN, c.Origin.CommitLSN, c.Origin.TxID, c.Origin.TimeMicros = orders, 1<<63, 7, 42, 1700000000000001
		if diff := cmp.Diff(&c, roundTrip(t, &c), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestValuesComeBackAsTheyWent(t *testing.T) {
	var modes []Style
	for _, decimal := range DecimalModes {
		for _, timeMode := range TimeModes {
			modes = append(modes, Style{Decimal: decimal, Time: timeMode}, Style{Decimal: decimal, Time: timeMode, Strict: true})
		}
	}
	for typ, values := range map[Type][]string{
		{Kind: Bool}:                             {"t", "f"},
		{Kind: Float64}:                          {"1.5", "NaN", "-Infinity"},
		{Kind: Decimal}:                          {"200", "1.500", "-0.000000000000000000000000000001", "Infinity"},
		{Kind: Decimal, Precision: 5, Scale: -2}: {"0", "-12300"},
		{Kind: Decimal, Precision: 30, Scale: 2}: {"19.99", "1234567890123456789012345678.90"},
		{Kind: Time, Precision: 6}:               {"23:59:59.999999"},
		{Kind: Bytes}:                            {`\x`, `\x00ff`},
		{Kind: Date}:                             {"0001-01-01", "9999-12-31", "0044-03-15 BC", "12345-01-01", "-infinity"},
		{Kind: Time, Precision: 3}:               {"00:00:00", "23:59:59.999", "24:00:00"},
		{Kind: Timestamp, Precision: 3}:          {"1969-12-31 23:59:59.999"},
		{Kind: Timestamp, Precision: 6}:          {"2020-10-10 10:10:10", "294276-12-31 23:59:59.999999"},
		{Kind: TimestampTZ}:                      {"2020-10-10 10:10:10+00", "2020-10-10 10:00:00.00001+00", "0044-03-15 12:00:00+00 BC"},
		{Kind: TimeTZ}:                           {"00:00:00+05:30"},
		{Kind: Interval}:                         {"-1 years +2 mons 3 days -04:05:06.7", "178000000 years"},
		{Kind: Text, Array: true}:                {`[0:1]={"a\"}",NULL}`},
	} {
		table := &Table{Columns: []Column{{Name: `"v"`, Type: typ}}}
		for _, value := range values {
			for _, style := range modes {
				if got := roundTripIn(t, style, &Change{Table: table, Op: Create, After: Row{text(value)}}).After[0]; string(got.Text) != value {
					t.Errorf("%v under %s and %s: %s comes back as %s", typ, style.Decimal, style.Time, value, got.Text)
				}
			}
		}
	}
}

// Postgres does not always print the fewest digits, and a target may read a real's text as a double.
func TestAFloatThatAvroWouldReprintIsInTheResidue(t *testing.T) {
	table := &Table{Columns: []Column{{Name: "v", Type: Type{Kind: Float64}}}}
	encoder := mustEncoder(t, table, EncoderOptions{BinaryFloats: true})
	for value, want := range map[string]bool{"9.999999999999999e+22": true, "0.30000000000000004": false} {
		residue := encoder.Encode(&Change{Table: table, Op: Create, After: Row{text(value)}}, time.Now())[0].Residue
		if bytes.Contains(residue, []byte(value)) != want {
			t.Errorf("the residue of %s is %q", value, residue)
		}
	}
}

func TestEncodingAndDecodingDoNotAllocate(t *testing.T) {
	for name := range connectors {
		table := ordersOf(name)
		c := &Change{Table: table, Op: Update, After: Row{text("1"), text("a\nnote"), text("12.50"), text("2024-02-29 10:00:00.5+00")}}
		encoder, decoder, now := mustEncoder(t, table, EncoderOptions{}), NewDecoder(table), time.Now()
		allocations := testing.AllocsPerRun(100, func() {
			record := encoder.Encode(c, now)[0]
			if _, err := decoder.Decode(record.Value, record.Residue); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations a row", name, allocations)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	c := &Change{Table: orders, Op: Create, After: Row{text("1"), text("a note"), text("12.50"), text("2024-02-29 10:00:00.5+00")}}
	encoder, now := mustEncoder(b, orders, EncoderOptions{}), time.Now()
	for b.ReportAllocs(); b.Loop(); c.Origin.LSN++ {
		encoder.Encode(c, now)
	}
}

func FuzzDecode(f *testing.F) {
	record := mustEncoder(f, orders, EncoderOptions{}).Encode(&Change{Table: orders, Op: Create, After: Row{text("1"), absent, text("NaN"), null}}, time.Now())[0]
	f.Add(record.Value, record.Residue)
	f.Add(record.Value[:20], record.Residue[:5])
	f.Fuzz(func(t *testing.T, value, residue []byte) {
		if c, err := NewDecoder(orders).Decode(value, residue); err == nil && len(c.Before)+len(c.After) < len(orders.Columns) {
			t.Errorf("a change without a row: %+v", c)
		}
	})
}

// Postgres is made to print money with two digits, whatever its currency has.
func TestMoneyKeepsItsCurrencysDigits(t *testing.T) {
	for digits, want := range map[int]string{0: `"-123405"`, 2: `"-1234.05"`, 3: `"-123.405"`} {
		if got, _ := (&Style{Decimal: "string"}).moneyCodec(digits).encode(nil, []byte("-$1,234.05")); string(got) != want {
			t.Errorf("%d digits: %s", digits, got)
		}
	}
}
