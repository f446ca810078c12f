package postgres

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

type reader struct {
	pg.Parser
	rowMapper
}

func (r *reader) decode(data []byte) (*envelope.Change, error) {
	m, err := r.Parse(0, data)
	if err != nil || m.Kind != pg.Changed {
		return nil, err
	}
	return r.rowMapper.decode(m, &r.Origin)
}

func twoColumns(key ...int) *reader {
	table := &envelope.Table{Name: "t", Key: key, Columns: make([]envelope.Column, 2)}
	return &reader{rowMapper: rowMapper{table: table, width: 2, kept: []int{0, 1}, admit: func(*envelope.Change) error { return nil }}}
}

// message builds one about table 1. Each tuple is a marker and two values,
// where n is NULL and u is unchanged.
func message(kind byte, tuples ...[3]string) []byte {
	m := []byte{kind, 0, 0, 0, 1}
	for _, tuple := range tuples {
		m = append(m, tuple[0][0], 0, 2)
		for _, value := range tuple[1:] {
			if value == "n" || value == "u" {
				m = append(m, value[0])
			} else {
				m = append(binary.BigEndian.AppendUint32(append(m, 't'), uint32(len(value))), value...)
			}
		}
	}
	return m
}

func TestUnchangedValueIsNeverTakenForNull(t *testing.T) {
	for name, c := range map[string]struct {
		old  [3]string
		want envelope.Value
	}{
		"old row has it": {[3]string{"O", "1", "large"}, envelope.Value{State: envelope.Present, Text: []byte("large")}},
		"old key only":   {[3]string{"K", "2", "n"}, envelope.Value{State: envelope.Absent}},
		// A root with REPLICA IDENTITY FULL, over a partition without.
		"old key, sent as a whole row": {[3]string{"O", "2", "n"}, envelope.Value{State: envelope.Absent}},
	} {
		change, err := twoColumns(0).decode(message('U', c.old, [3]string{"N", "1", "u"}))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, change.After[1]); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestChangeThatCannotBeAppliedIsRejected(t *testing.T) {
	for name, c := range map[string]struct {
		decoder *reader
		message []byte
	}{
		"insert lacks a value":    {twoColumns(0), message('I', [3]string{"N", "1", "u"})},
		"update lacks its key":    {twoColumns(0), message('U', [3]string{"N", "u", "v"})},
		"keyless, no old row":     {twoColumns(), message('U', [3]string{"N", "1", "v"})},
		"keyless, part of old":    {twoColumns(), message('D', [3]string{"K", "1", "n"})},
		"delete by different key": {twoColumns(0), message('D', [3]string{"K", "n", "v"})},
	} {
		if _, err := c.decoder.decode(c.message); !errors.Is(err, errUnfollowable) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDecodingARowDoesNotAllocate(t *testing.T) {
	d, m := twoColumns(0), message('U', [3]string{"K", "1", "n"}, [3]string{"N", "2", "value"})
	allocations := testing.AllocsPerRun(100, func() {
		if _, err := d.decode(m); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations a row", allocations)
	}
}

func FuzzDecode(f *testing.F) {
	whole := message('U', [3]string{"K", "1", "n"}, [3]string{"N", "2", "value"})
	for n := range len(whole) + 1 {
		f.Add(whole[:n:n])
	}
	f.Fuzz(func(t *testing.T, m []byte) {
		if c, err := twoColumns(0).decode(m); err == nil && c != nil && len(c.Before) != 2 && len(c.After) != 2 {
			t.Errorf("a change without a row: %+v", c)
		}
	})
}
