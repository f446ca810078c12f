package fileformat

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/schemas"
)

// The interop tests have other programs read the files.
func TestMeasureIsTheWeightOfWhatWasWritten(t *testing.T) {
	row := &schemas.Schema{Type: schemas.TypeStruct, Optional: true, Fields: []schemas.Field{schemas.Required("v", schemas.TypeString)}}
	long := strings.Repeat("line\n", groupBytes/10)
	for _, format := range []Format{JSON{}, JSON{Gzip: Gzip{true, 1}}, Bytes{Separator: "\n"}, Avro{Codec: "snappy"}, Parquet{Codec: ParquetCodecs["zstd"]}} {
		var value any = &schemas.Struct{Schema: row, Values: []any{long}}
		if _, isBytes := format.(Bytes); isBytes {
			value = []byte(long)
		}
		encoder, err := format.For(row)
		if err != nil {
			t.Fatal(err)
		}
		encoded, err := encoder.Append(nil, value)
		var file bytes.Buffer
		if err == nil {
			err = encoder.Write(&file, slices.Values([][]byte{encoded, encoded, encoded}))
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, err := format.Measure(io.NewSectionReader(bytes.NewReader(file.Bytes()), 0, int64(file.Len()))); err != nil || got != 3*format.Weigh(encoded) {
			t.Errorf("%s: %d, %v", format.Extension(), got, err)
		}
	}
}

func TestDamagedFileHasNoMeasure(t *testing.T) {
	for _, format := range []Format{JSON{Gzip: Gzip{On: true}}, Avro{}, Parquet{}} {
		if _, err := format.Measure(io.NewSectionReader(strings.NewReader("something else"), 0, 14)); err == nil {
			t.Error(format.Extension())
		}
	}
}
