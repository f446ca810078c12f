package rowdiff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// parse reads a row whose values are separated by commas. "null" is NULL, and "?" is Absent.
func parse(text string) (row envelope.Row) {
	for value := range strings.SplitSeq(text, ",") {
		switch value {
		case "null":
			row = append(row, envelope.Value{})
		case "?":
			row = append(row, envelope.Value{State: envelope.Absent})
		default:
			row = append(row, envelope.Value{State: envelope.Present, Text: []byte(value)})
		}
	}
	return row
}

func format(c *envelope.Change) string {
	var values []string
	for _, v := range slices.Concat(c.Before, c.After) {
		values = append(values, map[envelope.State]string{envelope.Null: "null", envelope.Absent: "?"}[v.State]+string(v.Text))
	}
	return fmt.Sprintf("%c %s", c.Op, strings.Join(values, ","))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// changesBetween returns the changes in sorted order, and fails the test if a delete follows a write.
func changesBetween(t *testing.T, key []int, mirror, source []string) (changes []string) {
	d := New(&envelope.Table{Columns: make([]envelope.Column, 2), Key: key}, nil)
	defer d.Close()
	d.maxKeys = 16
	must(t, d.AddMirror(parse("forgotten,row")))
	d.ForgetMirror()
	for _, row := range mirror {
		must(t, d.AddMirror(parse(row)))
	}
	for _, row := range source {
		must(t, d.AddSource(parse(row)))
	}
	must(t, d.Compare(t.Context()))
	written := false
	must(t, d.Each(envelope.Origin{}, func(c *envelope.Change) error {
		if written && c.Op == envelope.Delete {
			t.Errorf("%s follows a write", format(c))
		}
		written, changes = c.Op != envelope.Delete, append(changes, format(c))
		return nil
	}))
	if d.Len() != len(changes) {
		t.Errorf("Len is %d for %d changes", d.Len(), len(changes))
	}
	slices.Sort(changes)
	return changes
}

func TestOnlyRowsThatDifferChange(t *testing.T) {
	for name, c := range map[string]struct {
		key                  []int
		mirror, source, want []string
	}{
		"with a key": {
			[]int{0}, []string{"1,same", "2,old", "3,gone", "4,", "5,?"}, []string{"1,same", "2,new", "4,null", "5,x", "6,"},
			[]string{"c 6,", "d 3,?", "u 2,new", "u 4,null", "u 5,x"},
		},
		"without a key": {
			nil, []string{"a,1", "a,1", "a,1", "b,null", "ab,c"}, []string{"a,1", "b,null", "b,null", "a,bc"},
			[]string{"c a,bc", "c b,null", "d a,1", "d a,1", "d ab,c"},
		},
	} {
		if got := changesBetween(t, c.key, c.mirror, c.source); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLargeBucketsAreComparedInSeveralPasses(t *testing.T) {
	const rows = 15_000
	var mirror, source []string
	for i := range rows {
		mirror, source = append(mirror, fmt.Sprint(i, ",v")), append(source, fmt.Sprint(i+1, ",v"))
	}
	if got, want := changesBetween(t, []int{0}, mirror, source), []string{"c 15000,v", "d 0,?"}; !slices.Equal(got, want) {
		t.Errorf("got %d changes, want %q", len(got), want)
	}
}

func TestLogReturnsItsChangesInOrder(t *testing.T) {
	first, second := &envelope.Table{Name: "first"}, &envelope.Table{Name: "second"}
	want := []*envelope.Change{
		{Table: first, Op: envelope.Update, Before: parse("1,?"), After: parse("2,null"), Origin: envelope.Origin{CommitLSN: 7}},
		{Table: second, Op: envelope.Create, After: parse("null,")},
		{Table: first, Op: envelope.Delete, Before: parse("2,?")},
	}
	var log Log
	defer log.Close()
	for _, c := range want {
		must(t, log.Add(c))
	}
	var got []*envelope.Change
	must(t, log.Each(func(c *envelope.Change) error {
		got = append(got, c)
		return nil
	}))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
