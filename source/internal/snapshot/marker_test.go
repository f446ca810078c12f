package snapshot

import (
	"errors"
	"slices"
	"testing"

	"github.com/tailrace-cdc/tailrace/envelope"
)

func rowOf(text string) envelope.Row {
	return envelope.Row{{State: envelope.Present, Text: []byte(text)}}
}

func TestMarks(t *testing.T) {
	const (
		first, firstInTable = envelope.FirstInSnapshot, envelope.FirstInTable
		middle              = envelope.InSnapshot
		lastInTable, last   = envelope.LastInTable, envelope.LastInSnapshot
	)
	tables := map[rune]*envelope.Table{'a': {Name: "a"}, 'b': {Name: "b"}, 'c': {Name: "c"}}
	// Each letter is a row of that table, and a bar is a Flush. Table a is read first.
	for rows, want := range map[string][]envelope.SnapshotMark{
		"":       nil,
		"a":      {last},
		"aaabbb": {first, middle, lastInTable, firstInTable, middle, last},
		"abb":    {first, firstInTable, last},
		"aabcc":  {first, lastInTable, lastInTable, firstInTable, last},
		"bbc":    {firstInTable, lastInTable, last},
		"aa|":    {first, middle},
	} {
		var got []envelope.SnapshotMark
		var taken, delivered string
		m := Marker{Origin: envelope.Origin{LSN: 7}, First: tables['a'], Deliver: func(c *envelope.Change) error {
			if c.Op != envelope.Read || c.Origin.LSN != 7 || c.Table.Name != string(c.After[0].Text) {
				t.Errorf("%q: delivered %+v", rows, c)
			}
			got, delivered = append(got, c.Origin.Snapshot), delivered+c.Table.Name
			return nil
		}}
		var err error
		for _, name := range rows {
			if name == '|' {
				err = errors.Join(err, m.Flush())
			} else {
				err, taken = errors.Join(err, m.Take(tables[name], rowOf(string(name)))), taken+string(name)
			}
		}
		if err = errors.Join(err, m.Finish()); err != nil || delivered != taken || !slices.Equal(got, want) {
			t.Errorf("%q: delivered %q with the marks %v, want %v: %v", rows, delivered, got, want, err)
		}
	}
}

func TestCopyHeldLetsTheCallerReuseItsRow(t *testing.T) {
	var got string
	m := Marker{Deliver: func(c *envelope.Change) error {
		got = string(c.After[0].Text)
		return nil
	}}
	row := rowOf("kept")
	err := m.Take(new(envelope.Table), row)
	m.CopyHeld()
	copy(row[0].Text, "lost")
	clear(row)
	if err = errors.Join(err, m.Finish()); err != nil || got != "kept" {
		t.Errorf("delivered %q: %v", got, err)
	}
}

func TestMarkerReturnsTheErrorOfDeliver(t *testing.T) {
	failure, table := errors.New("the sink failed"), new(envelope.Table)
	m := Marker{Deliver: func(*envelope.Change) error { return failure }}
	if err := m.Take(table, rowOf("1")); err != nil {
		t.Fatalf("the first row was not held back: %v", err)
	}
	if err := m.Take(table, rowOf("2")); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
