package iceberg

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func appended[A arrow.Array](t *testing.T, to arrow.DataType, column envelope.Type, text string) A {
	t.Helper()
	builder := array.NewBuilder(memory.DefaultAllocator, to)
	if err := newAppender(builder, typeOf(column, false), column)([]byte(text)); err != nil {
		t.Fatalf("%v %q: %v", column, text, err)
	}
	return builder.NewArray().(A)
}

func FuzzValues(f *testing.F) {
	f.Add(int64(0), []byte{}, uint8(0))
	f.Add(int64(-1), []byte("\x4b\x3b\x4c\xa8\x5a\x86\xc4\x7a\x09\x8a\x22\x3f\xff\xff\xff\xff"), uint8(37)) // 38 nines
	f.Add(int64(math.MinInt64), []byte{1}, uint8(20))
	f.Add(int64(math.MaxInt64), []byte{0}, uint8(2))
	f.Fuzz(func(t *testing.T, n int64, raw []byte, scale uint8) {
		mustBe := func(text string, got, want any) {
			t.Helper()
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s is stored as %v, not %v", text, got, want)
			}
		}
		text := fmt.Sprint(n)
		mustBe(text, appended[*array.Int64](t, arrow.PrimitiveTypes.Int64, envelope.Type{Kind: envelope.Int64}, text).Value(0), n)
		text = fmt.Sprintf(`\x%x`, raw)
		mustBe(text, appended[*array.Binary](t, arrow.BinaryTypes.Binary, envelope.Type{Kind: envelope.Bytes}, text).Value(0), raw)

		double, single := math.Float64frombits(uint64(n)), math.Float32frombits(uint32(n))
		text = strconv.FormatFloat(double, 'g', -1, 64)
		mustBe(text, appended[*array.Float64](t, arrow.PrimitiveTypes.Float64, envelope.Type{Kind: envelope.Float64}, text).Value(0), double)
		text = strconv.FormatFloat(float64(single), 'g', -1, 32)
		mustBe(text, appended[*array.Float64](t, arrow.PrimitiveTypes.Float64, envelope.Type{Kind: envelope.Float32}, text).Value(0), float64(single))

		power := func(n uint8) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
		unscaled := new(big.Int).Mod(new(big.Int).SetBytes(raw), power(38))
		scale %= 38
		if n < 0 {
			unscaled.Neg(unscaled)
		}
		text = new(big.Rat).SetFrac(unscaled, power(scale)).FloatString(int(scale))
		decimal := envelope.Type{Kind: envelope.Decimal, Precision: 38, Scale: int(scale)}
		mustBe(text, appended[*array.Decimal128](t, &arrow.Decimal128Type{Precision: 38, Scale: int32(scale)}, decimal, text).Value(0).BigInt(), unscaled)

		at := time.UnixMicro(min(max(n, -210_866_803_200_000_000), 9_223_371_244_799_999_999)).UTC() // from 4714 BC to 294246
		year, era := at.Year(), ""
		if year < 1 {
			year, era = 1-year, " BC"
		}
		text = fmt.Sprintf("%04d%s%s", year, at.Format("-01-02"), era)
		mustBe(text, appended[*array.Date32](t, arrow.FixedWidthTypes.Date32, envelope.Type{Kind: envelope.Date}, text).Value(0), at.Truncate(24*time.Hour).Unix()/86_400)
		text = fmt.Sprintf("%04d%s%s", year, at.Format("-01-02 15:04:05.999999-07"), era)
		mustBe(text, appended[*array.Timestamp](t, arrow.FixedWidthTypes.Timestamp_us, envelope.Type{Kind: envelope.TimestampTZ}, text).Value(0), at.UnixMicro())
	})
}
