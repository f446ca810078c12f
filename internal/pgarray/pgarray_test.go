package pgarray

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

func toJSON(text string) ([]byte, bool) {
	w := Writer{Delimiter: ',', Element: func(dst, text []byte) ([]byte, bool) {
		quoted, err := json.Marshal(text) // in base64, which keeps any bytes
		return append(dst, quoted...), err == nil
	}}
	w.unquoted = []byte{}
	_, elements := Split([]byte(text))
	return w.Append(nil, elements)
}

// FuzzElementsComeBack has pgx write the array. Zero bytes part the elements, and each bit of nulls makes one NULL.
func FuzzElementsComeBack(f *testing.F) {
	f.Add("plain\x00\x00NULL\x00null\x00a b\x00\"\\,{}\x00é", uint8(8), int8(1))
	f.Add("7\x008", uint8(0), int8(-2))
	types := pgtype.NewMap()
	f.Fuzz(func(t *testing.T, elements string, nulls uint8, lowerBound int8) {
		var want [][]byte
		array := pgtype.Array[pgtype.Text]{Valid: true}
		for i, element := range strings.Split(elements, "\x00") {
			array.Elements = append(array.Elements, pgtype.Text{String: element, Valid: nulls>>i&1 == 0})
			want = append(want, nil)
			if array.Elements[i].Valid {
				want[i] = []byte(element)
			}
		}
		array.Dims = []pgtype.ArrayDimension{{Length: 1, LowerBound: 1}, {Length: int32(len(want)), LowerBound: int32(lowerBound)}}
		text, err := types.Encode(pgtype.TextArrayOID, pgtype.TextFormatCode, array, nil)
		if err != nil {
			t.Fatal(err)
		}
		var got [][][]byte
		document, ok := toJSON(string(text))
		if bounds, _ := Split(text); !ok || json.Unmarshal(document, &got) != nil || !reflect.DeepEqual(got, [][][]byte{want}) || (len(bounds) == 0) != (lowerBound == 1) {
			t.Errorf("%s becomes %s and %q", text, bounds, got)
		}
	})
}

func FuzzAnyTextIsJSONOrRefused(f *testing.F) {
	for _, text := range []string{"", "{", "}{", "{1,}", "{,1}", "{{1}{2}}", `{"a"b}`, `{"a`, "{1},", "1 2", "[0:1]={{1,NULL},{}}"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if document, ok := toJSON(text); ok && !json.Valid(document) {
			t.Errorf("%q becomes %s", text, document)
		}
	})
}

func TestDimensionsAreBounded(t *testing.T) {
	for dimensions, want := range map[int]bool{6: true, 7: false, 1 << 20: false} {
		if _, ok := toJSON(strings.Repeat("{", dimensions) + "1" + strings.Repeat("}", dimensions)); ok != want {
			t.Errorf("%d dimensions: %t", dimensions, ok)
		}
	}
}
