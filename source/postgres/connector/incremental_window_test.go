package connector

import (
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// row reads values with spaces between, of which ? is Absent.
func row(text string) (r envelope.Row) {
	for value := range strings.FieldsSeq(text) {
		r = append(r, envelope.Value{State: envelope.Present, Text: []byte(value)})
		if value == "?" {
			r[len(r)-1] = envelope.Value{State: envelope.Absent}
		}
	}
	return r
}

func TestWindowYieldsToWhatItCouldNotSee(t *testing.T) {
	var seen pg.Visibility
	if err := seen.Scan("4294967290:4294967300:4294967292"); err != nil { // IDs wrap around after 4294967295.
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		txID          uint64
		before, after string
		want          string
	}{
		"seen":                 {4294967291, "", "1 x L", "1 a L, 2 b M"},
		"seen, after the wrap": {3, "1 ? ?", "", "1 a L, 2 b M"},
		"was running":          {4294967292, "", "1 x L", "2 b M"},
		"later":                {4, "2 ? ?", "", "1 a L"},
		"another row":          {4, "", "3 c N", "1 a L, 2 b M"},
		"large value left out": {4, "", "1 x ?", "1 x L, 2 b M"},
		"and a new key":        {4, "1 ? ?", "9 x ?", "9 x L, 2 b M"},
		"truncated":            {4, "", "", "read again"},
		"by another identity":  {4, "? a ?", "", "read again"},
	} {
		keyed := &table{Table: new(debezium.Table), primaryKey: []int{0}}
		w := newWindow(keyed, nil, seen)
		w.add(row("1 a L"))
		w.add(row("2 b M"))
		got := []string{"read again"}
		if w.yieldTo(keyed, &envelope.Change{Before: row(c.before), After: row(c.after), Origin: envelope.Origin{TxID: c.txID}}) {
			got = nil
			for _, r := range w.rows {
				if r != nil {
					got = append(got, strings.ReplaceAll(keyOf(r, []int{0, 1, 2}).String(), ",", " "))
				}
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: %q", name, got)
		}
	}
}
