package cascade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
)

func rowOf(values ...string) (row envelope.Row) {
	for _, v := range values {
		row = append(row, envelope.Value{State: envelope.Present, Text: []byte(v)})
	}
	return row
}

func at(commit uint64) envelope.Origin {
	return envelope.Origin{CommitLSN: commit, Binlog: new(envelope.BinlogOrigin)}
}

// newChild returns a table (id, parent, note), and a step that deletes its rows from transaction 1 on.
func newChild(name string) (*Child, *Step) {
	table := &envelope.Table{ID: name, Name: name, Columns: []envelope.Column{{ID: 1}, {ID: 2}, {ID: 3}}, Key: []int{0}}
	child := &Child{Stored: table, Table: table, Admit: func(*envelope.Change) error { return nil }}
	return child, child.NewKey([]int{1}, []string{""}).NewStep(Delete, 1)
}

// recording returns a journal, and a line for each change that it has delivered.
func recording(lookup driver.LookupFunc) (*Journal, *[]string) {
	var lines []string
	return &Journal{Lookup: lookup, Deliver: func(_ context.Context, c *envelope.Change) error {
		line := fmt.Sprintf("%d %c %s", c.Origin.CommitLSN, c.Op, c.Table.Name)
		for _, v := range slices.Concat(c.Before, c.After) {
			line += " " + map[envelope.State]string{envelope.Present: string(v.Text), envelope.Absent: "?"}[v.State]
		}
		lines = append(lines, strings.TrimSpace(line+" "+string(c.Table.Status)))
		return nil
	}}, &lines
}

func mustFlush(t *testing.T, j *Journal, got *[]string, children []*Child, want ...string) {
	t.Helper()
	if err := j.Flush(t.Context(), children); err != nil || !slices.Equal(*got, want) {
		t.Errorf("the flush gives %q and the error %v, want %q", *got, err, want)
	}
}

func TestTooManyRowsFailATableAndThoseBelowIt(t *testing.T) {
	returned, note := 0, strings.Repeat("x", 1<<20)
	j, got := recording(func(_ context.Context, l driver.Lookup, each func(envelope.Row) error) (err error) {
		if l.Table.Name != "large" {
			return each(rowOf("1", "7", "n"))
		}
		for ; err == nil; returned++ {
			err = each(rowOf(strconv.Itoa(returned), "7", note))
		}
		return err
	})
	large, toLarge := newChild("large")
	below, toBelow := newChild("below")
	beside, toBeside := newChild("beside")
	toLarge.Then(toBelow, []int{0})
	j.Add(NewCascade(toLarge, rowOf("7"), nil, at(1)))
	j.Add(NewCascade(toBeside, rowOf("7"), nil, at(1)))
	later := &envelope.Change{Table: below.Table, Op: envelope.Create, After: rowOf("2", "8", "n"), Origin: at(2)}
	if err := j.Change(t.Context(), below, later); err != nil || *got != nil {
		t.Fatalf("a change after a cascade is not held back: %q, %v", *got, err)
	}
	mustFlush(t, j, got, []*Child{large, below, beside}, "1 d beside 1 7 n", "2 c below 2 8 n unmirrored")
	if !errors.Is(large.Err, errTooManyRows) || below.Err == nil || beside.Err != nil || returned > maxBytes>>20 {
		t.Errorf("after %d rows, the errors are %v, %v and %v", returned, large.Err, below.Err, beside.Err)
	}
}

func TestKeysWillDoForADelete(t *testing.T) {
	refusals := 0
	j, got := recording(func(_ context.Context, l driver.Lookup, each func(envelope.Row) error) error {
		if slices.Contains(l.Columns, 3) {
			refusals++
			return driver.ErrNoLookup
		}
		return each(rowOf("1", "7"))
	})
	for range 2 {
		child, step := newChild("t")
		j.Add(NewCascade(step, rowOf("7"), nil, at(1)))
		*got = nil
		mustFlush(t, j, got, []*Child{child}, "1 d t 1 7 ?")
	}
	if refusals != 1 {
		t.Errorf("whole rows were asked for %d times", refusals)
	}
}

func TestALookupThatBreaksEndsTheRun(t *testing.T) {
	broken := errors.New("broken")
	j, _ := recording(func(context.Context, driver.Lookup, func(envelope.Row) error) error { return broken })
	child, step := newChild("t")
	j.Add(NewCascade(step, rowOf("7"), nil, at(1)))
	if err := j.Flush(t.Context(), []*Child{child}); !errors.Is(err, broken) {
		t.Errorf("the flush gives %v", err)
	}
}
