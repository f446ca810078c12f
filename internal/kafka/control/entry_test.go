package control

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kgo"
)

func stamped(header []byte) *kgo.Record {
	return &kgo.Record{Headers: []kgo.RecordHeader{{Key: "other", Value: []byte{format, 1, 2, 3}}, {Key: Header, Value: header}}}
}

func FuzzStamp(f *testing.F) {
	f.Add(int64(0), uint64(0), int64(0), []byte{})
	f.Add(int64(1<<62), uint64(1<<64-1), int64(128), []byte{format, 0x80})
	f.Fuzz(func(t *testing.T, epoch int64, seq uint64, table int64, rest []byte) {
		want := Stamp{Epoch: epoch, Seq: seq, Table: table, Residue: rest}
		header := want.Append(nil)
		if got, ok := StampOf(stamped(header)); !ok || !cmp.Equal(want, got, cmpopts.EquateEmpty()) {
			t.Errorf("%+v comes back as %+v", want, got)
		}
		for n := range len(header) - len(rest) {
			if got, ok := StampOf(stamped(header[:n])); ok {
				t.Errorf("%d bytes of %+v are taken for %+v", n, want, got)
			}
		}
		if got, ok := StampOf(stamped(rest)); ok && (rest[0] != format || len(got.Append(nil)) > len(rest)) {
			t.Errorf("%x is taken for %+v", rest, got)
		}
	})
}

// FuzzEntry has an entry count only at its own offset, and mean the same once it is written again.
func FuzzEntry(f *testing.F) {
	for _, value := range []string{
		``, `null`, `{"format":2,"offset":7}`, `{"format":1,"mirror":"m","offset":7}`, `{"format":1,"offset":7,"list":[]}`,
		`{"format":1,"offset":7,"table":{"id":"1","columns":[{"id":1,"name":"a","type":{"kind":"text"},"fill":""}],"key":[0]}}`,
		`{"format":1,"offset":7,"cut":{"next_seq":18446744073709551615,"ranges":[{"topic":"t","last":3}],"truncates":[{"seq":1}]}}`,
		strings.Repeat("[", 20_000),
	} {
		f.Add([]byte(value), int64(7))
	}
	f.Fuzz(func(t *testing.T, value []byte, offset int64) {
		entry, valid, err := parseEntry(&kgo.Record{Topic: "control", Value: value, Offset: offset})
		if err != nil {
			if valid || !strings.Contains(err.Error(), "topic control") {
				t.Errorf("valid: %t, %v", valid, err)
			}
			return
		}
		once, _ := json.Marshal(entry)
		again, validElsewhere, err := parseEntry(&kgo.Record{Value: once, Offset: offset + 1})
		twice, _ := json.Marshal(again)
		if err != nil || entry.Format != format || (valid && validElsewhere) || again.isClaim() != entry.isClaim() || string(once) != string(twice) {
			t.Errorf("%s becomes %s: %v", value, twice, err)
		}
	})
}
