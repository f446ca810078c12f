package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// styles have every mode between them.
var styles = []Style{
	{},
	{Decimal: "double", Time: "connect", Interval: "string", Binary: "hex", Hstore: "map"},
	{Decimal: "string", Time: "isostring", Binary: "base64", Release: Release27, KeepUnknown: true},
	{Time: "structured", Binary: "base64-url-safe", MoneyDigits: new(1)},
	{Time: "nanoseconds", Release: Release19, KeepUnknown: true},
	{Time: "microseconds"},
	{Time: "adaptive_time_microseconds"},
}

// written returns a value as a consumer of the zero Style reads it, or nil if
// it is lost. In every style it must be lost, or fit its schema.
func written(t *testing.T, typ Type, hints Hints, value string) (read any) {
	t.Helper()
	for i, style := range styles {
		style.Strict = true
		c := style.codecFor(typ, hints)
		out, outcome := c.encode(nil, []byte(value))
		if outcome == lost {
			continue
		}
		v, err := schemas.ParseJSON(&c.schema, out)
		if err != nil || !json.Valid(out) {
			t.Fatalf("in %+v, %q becomes %s: %v", style, value, out, err)
		}
		mustPassThroughAvro(t, &c.schema, out, v)
		if i == 0 {
			read = v
		}
	}
	return read
}

// mustPassThroughAvro checks that a value's JSON is transcoded to the bytes that the Avro converter writes for it, and
// that a mirror can read those.
func mustPassThroughAvro(t *testing.T, s *schemas.Schema, payload []byte, v any) {
	t.Helper()
	row := &schemas.Schema{Type: schemas.TypeStruct, Name: "Row", Fields: []schemas.Field{{Name: "v", Schema: s}}}
	converter, converterErr := schemas.CompileAvro(row, schemas.AvroOptions{KeepNulls: true, OmitMetadata: true})
	transcoder, transcoderErr := schemas.NewAvroTranscoder(row)
	if err := errors.Join(converterErr, transcoderErr); err != nil {
		t.Fatal(err)
	}
	want, wantErr := converter.Append(nil, &schemas.Struct{Schema: row, Values: []any{v}})
	got, gotErr := transcoder.Append(nil, fmt.Appendf(nil, `{"v":%s}`, payload))
	reader, err := schemas.ParseAvro(converter.Schema())
	if err == nil {
		_, err = reader.Read(got)
	}
	if err = errors.Join(wantErr, gotErr, err); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s becomes %x, want %x: %v", payload, got, want, err)
	}
}

func mustComeBack(t *testing.T, typ Type, hints Hints, value string) {
	t.Helper()
	table := &Table{Columns: []Column{{Name: "v", Type: typ, Hints: hints}}}
	for _, style := range styles {
		got := roundTripIn(t, style, &Change{Table: table, Op: Create, After: Row{text(value)}}).After[0]
		if got.State != Present || string(got.Text) != value {
			t.Errorf("%v in %+v: %q comes back as %q", typ, style, value, got.Text)
		}
	}
}

// mustCarry takes want for what a consumer reads, as fmt prints it.
func mustCarry(t *testing.T, typ Type, hints Hints, value string, want any) {
	t.Helper()
	if got := written(t, typ, hints, value); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%v: %q is read as %v, not %v", typ, value, got, want)
	}
	mustComeBack(t, typ, hints, value)
}

// printed is how Postgres prints an instant. The layout is of what follows the year.
func printed(at time.Time, layout string) string {
	if at = at.UTC(); at.Year() < 1 {
		return fmt.Sprintf("%04d%s BC", 1-at.Year(), at.Format(layout))
	}
	return fmt.Sprintf("%04d%s", at.Year(), at.Format(layout))
}

func FuzzMoments(f *testing.F) {
	const first, last = -210_866_803_200_000_000, math.MaxInt64 - 2*microsPerDay
	for _, micros := range []int64{0, -1, first, last, -62_135_596_800_000_001, 253_402_300_800_000_000, 1_709_200_800_500_000} {
		f.Add(micros)
	}
	f.Fuzz(func(t *testing.T, micros int64) {
		at := time.UnixMicro(min(max(micros, first), last)).UTC()
		midnight := at.Truncate(24 * time.Hour)
		mustCarry(t, Type{Kind: Date}, Hints{}, printed(at, "-01-02"), midnight.Unix()/secondsPerDay)
		mustCarry(t, Type{Kind: Time, Precision: 6}, Hints{}, at.Format("15:04:05.999999"), at.Sub(midnight).Microseconds())
		mustCarry(t, Type{Kind: Timestamp, Precision: 6}, Hints{}, printed(at, "-01-02 15:04:05.999999"), at.UnixMicro())
		mustCarry(t, Type{Kind: Timestamp, Precision: 3}, Hints{}, printed(at, "-01-02 15:04:05.999"), at.UnixMilli())
		iso := at.Format("2006-01-02T15:04:05.000000Z")
		if at.Year() > 9999 {
			iso = "+" + iso
		}
		mustCarry(t, Type{Kind: TimestampTZ}, Hints{Size: 6}, printed(at, "-01-02 15:04:05.999999-07"), iso)
		zoned := at.In(time.FixedZone("", int(micros%940*61)))
		mustCarry(t, Type{Kind: TimeTZ}, Hints{}, zoned.Format("15:04:05.999999-07:00:00"), at.Format("15:04:05.999999Z"))
	})
}

func FuzzIntervals(f *testing.F) {
	f.Add(int32(14), int32(-3), int64(14_706_500_000))
	f.Add(int32(math.MinInt32), int32(math.MaxInt32), int64(math.MinInt64))
	f.Add(int32(0), int32(0), int64(math.MaxInt64-4096))
	f.Fuzz(func(t *testing.T, months, days int32, micros int64) {
		sign, size := "+", new(big.Int).Abs(big.NewInt(micros)).Uint64()
		if micros < 0 {
			sign = "-"
		}
		value := fmt.Sprintf("%d years %+d mons %d days %s%02d:%02d:%02d.%06d", months/12, months%12, days,
			sign, size/microsPerHour, size/microsPerMinute%60, size/microsPerSecond%60, size%microsPerSecond)
		want := big.NewInt(int64(months)*487 + int64(days)*16) // in sixteenths of a day
		want.Add(want.Mul(want, big.NewInt(microsPerDay/16)), big.NewInt(micros))
		if !want.IsInt64() {
			want = nil
		}
		mustCarry(t, Type{Kind: Interval}, Hints{Size: 6}, value, want)
	})
}

func FuzzNumbers(f *testing.F) {
	f.Add([]byte{}, int64(0), uint8(0))
	f.Add([]byte{0x80}, int64(math.MinInt64), uint8(2))
	f.Add(bytes.Repeat([]byte{0xFF}, 20), int64(1), uint8(60))
	f.Fuzz(func(t *testing.T, magnitude []byte, n int64, scale uint8) {
		mustCarry(t, Type{Kind: Int64}, Hints{}, fmt.Sprint(n), n)
		unscaled := new(big.Int).SetBytes(magnitude)
		mustCarry(t, Type{Kind: Text}, Hints{Format: Bits}, "0"+unscaled.Text(2), reversed(unscaled.Bytes()))
		if n < 0 {
			unscaled.Neg(unscaled)
		}
		decimal := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(int(scale))
		mustCarry(t, Type{Kind: Decimal, Precision: 1000, Scale: int(scale)}, Hints{}, decimal, decimal)
		written(t, Type{Kind: Decimal}, Hints{}, decimal)
		mustComeBack(t, Type{Kind: Decimal}, Hints{}, decimal)
		money := big.NewRat(n, 100).FloatString(2)
		mustCarry(t, Type{Kind: Decimal, Precision: 19, Scale: 2}, Hints{Format: Money, Size: 2}, money, money)

		if float := math.Float64frombits(uint64(n)); !math.IsInf(float, 0) {
			value := strconv.FormatFloat(float, 'g', -1, 64)
			if got := written(t, Type{Kind: Float64}, Hints{}, value); fmt.Sprint(got) != fmt.Sprint(float) {
				t.Errorf("%s is read as %v", value, got)
			}
		}
	})
}

func reversed(b []byte) []byte {
	slices.Reverse(b)
	return b
}

func FuzzTexts(f *testing.F) {
	f.Add("", "NULL")
	f.Add(`"=>", \`, "é𝄞\u2028\x01{}")
	f.Add(defaultPlaceholder, "null")
	quoted := strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace
	f.Fuzz(func(t *testing.T, a, b string) {
		mustCarry(t, Type{Kind: Bytes}, Hints{}, fmt.Sprintf(`\x%x`, a), []byte(a))
		if !utf8.ValidString(a) || !utf8.ValidString(b) {
			return
		}
		mustCarry(t, Type{Kind: Text}, Hints{}, a, a)
		mustCarry(t, Type{Kind: Text, Array: true}, Hints{}, `{"`+quoted(a)+`",NULL,"`+quoted(b)+`"}`, []any{a, nil, b})

		pairs := `"` + quoted(a) + `"=>"` + quoted(b) + `", "` + quoted(a) + `+"=>NULL`
		var got map[string]any
		object, _ := written(t, Type{Kind: Text}, Hints{Format: Hstore}, pairs).(string)
		if err := json.Unmarshal([]byte(object), &got); err != nil || fmt.Sprint(got) != fmt.Sprint(map[string]any{a: b, a + "+": nil}) {
			t.Errorf("%s is read as %s: %v", pairs, object, err)
		}
	})
}

// FuzzAnyTextOfAFormat is for the types that are known by their name, and so may print anything.
func FuzzAnyTextOfAFormat(f *testing.F) {
	for _, value := range []string{
		"", "(1.5,-2e-300)", "(NaN,-Infinity)", "{1,-1,0}", "(1,1),(0,0)", "((0,0),(1,1),(1,0))", "[1, 0.001, 1234567.5]", "{1:1,3:2.5}/5", "{01:x}/+1",
		`"a"=>"1", "b"=>NULL`, "0101000020E6100000", `{"(1,2)",NULL}`, "{(1,1),(0,0);(2,2)}",
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if !utf8.ValidString(value) {
			return
		}
		for format := OfKind; format <= SparseVector; format++ {
			for _, typ := range []Type{{Kind: Text}, {Kind: Text, Array: true}} {
				written(t, typ, Hints{Format: format, Size: 2}, value)
				if format != Money { // which is known by its OID, and is a Decimal
					mustComeBack(t, typ, Hints{Format: format, Size: 2}, value)
				}
			}
		}
	})
}

func TestVectors(t *testing.T) {
	mustCarry(t, Type{Kind: Text}, Hints{Format: Vector}, "[1,-2.5,1e-07]", []any{1, -2.5, 1e-07})
	mustCarry(t, Type{Kind: Text}, Hints{Format: Vector}, "[1, 1234567.5]", []any{1, 1234567.5})
	sparse := written(t, Type{Kind: Text}, Hints{Format: SparseVector}, "{3:2.5}/5").(*schemas.Struct)
	if got := fmt.Sprint(sparse.Values); got != "[5 [{3 2.5}]]" {
		t.Error(got)
	}
}

func TestShapeOrVectorOfAnotherFormIsLost(t *testing.T) {
	for format, value := range map[Format]string{Point: "(1,2,3)", Box: "[1,2)", Path: "(1)", Line: "{a,b,c}", Vector: "[1,0x2p0]", SparseVector: "{1}/5"} {
		if got := written(t, Type{Kind: Text}, Hints{Format: format}, value); got != nil {
			t.Errorf("%s is read as %v", value, got)
		}
	}
}

func TestDamagedRecordIsRejected(t *testing.T) {
	table := &Table{Columns: []Column{{Name: "i", Type: Type{Kind: Int32}}, {Name: "n", Type: Type{Kind: Decimal}}}}
	long := base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{1}, 1<<20))
	for row, op := range map[string]Op{
		`{"i":1}`:   Truncate,
		`{"i":"1"}`: Create,
		`{"n":{"scale":2000000000,"value":"AQ=="}}`: Create,
		`{"n":{"scale":0,"value":"` + long + `"}}`:  Create,
	} {
		if c, err := NewDecoder(table).Decode([]byte(`{"before":null,"after":`+row+`}`), []byte{residueVersion, byte(op), 0, 0, 0, 0, 0, 0}); err == nil {
			t.Errorf("%.50s is read as %.50v", row, c.After)
		}
	}
}

// FuzzChanges takes two bits of states for each value but the key.
func FuzzChanges(f *testing.F) {
	f.Add(uint8(0), uint16(0x555), int32(1), int32(1), "note", uint64(1))
	f.Add(uint8(2), uint16(0x9A6), int32(1), int32(2), defaultPlaceholder, uint64(math.MaxUint64))
	f.Add(uint8(3), uint16(0), int32(1), int32(1), "", uint64(0))
	f.Add(uint8(4), uint16(0x02A), int32(-1), int32(0), "", uint64(1<<63))
	f.Fuzz(func(t *testing.T, op uint8, states uint16, oldID, newID int32, note string, n uint64) {
		row := func(id int32) Row {
			row := Row{text(fmt.Sprint(id))}
			for _, value := range []string{strings.ToValidUTF8(note, ""), "-0.50", "2024-02-29 10:00:00.5+00"} {
				row, states = append(row, [...]Value{null, text(value), absent, text(value)}[states%4]), states/4
			}
			return row
		}
		before, after := row(oldID), row(newID)
		c := [...]Change{
			{Op: Read, After: after}, {Op: Create, After: after}, {Op: Update, Before: before, After: after}, {Op: Update, After: after}, {Op: Delete, Before: before},
		}[op%5]
		c.Table, c.Origin = orders, Origin{LSN: n, CommitLSN: n + 1, PriorLSN: n - 1, TxID: n / 3, TimeMicros: int64(n)}
		if diff := cmp.Diff(&c, roundTrip(t, &c), cmpopts.EquateEmpty()); diff != "" {
			t.Error(diff)
		}
	})
}
