package parquetfile

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
)

func TestDeltasAreReadBackByArrowAndSurviveAnErasure(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{1, 2, 65, 257, 258, pageBytes/8 + 1} {
		var rows []byte
		var offsets []int
		var want []int64
		for i := range count {
			want, offsets = append(want, int64(random.Uint64()>>(i/700%65))), append(offsets, len(rows))
			rows = AppendInt64(AppendInt64(rows, want[i]), want[i])
		}
		var content bytes.Buffer
		w, err := NewWriter(&content, []Column{{Name: "kept", Type: Int64, Deltas: true}, {Name: "erased", Type: Int64, Deltas: true}}, nil)
		check(err)
		check(w.WriteRowGroup(rows, offsets))
		check(w.Close())

		for round, deltas := range [][]string{{"kept", "erased"}, {"kept"}} {
			f, err := Open(io.NewSectionReader(bytes.NewReader(content.Bytes()), 0, int64(content.Len())))
			check(err)
			column, err := f.reader.RowGroup(0).Column(0)
			check(err)
			got := make([]int64, count)
			_, _, err = column.(*file.Int64ColumnChunkReader).ReadBatch(int64(count), got, make([]int16, count), nil)
			check(err)
			content = bytes.Buffer{}
			changed, err := f.Erase(&content, []string{"erased"})
			check(err)
			if !slices.Equal(got, want) || !slices.Equal(f.deltaColumns(), deltas) || changed != (round == 0) {
				t.Errorf("%d values after %d erasures: exact %t, deltas in %q, changed %t", count, round, slices.Equal(got, want), f.deltaColumns(), changed)
			}
		}
	}
}
