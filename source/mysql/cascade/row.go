package cascade

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// A packedRow is a copy of a row that takes little memory, and can be a map's key. Each value is its State and the
// length of its text in a uvarint, and then the text. The empty packedRow stands for no row.
type packedRow string

func pack(row envelope.Row) packedRow {
	size := 0
	for _, v := range row {
		size += 2 + len(v.Text)
	}
	packed := make([]byte, 0, size)
	for _, v := range row {
		packed = append(binary.AppendUvarint(packed, uint64(len(v.Text))<<2|uint64(v.State)), v.Text...)
	}
	return packedRow(packed)
}

func (p packedRow) unpack() (row envelope.Row) {
	for rest := []byte(p); len(rest) > 0; {
		n, size := binary.Uvarint(rest)
		end := size + int(n>>2)
		row, rest = append(row, envelope.Value{State: envelope.State(n & 3), Text: rest[size:end:end]}), rest[end:]
	}
	return row
}

// Pick returns some values of a row, or nil for no row.
func Pick(row envelope.Row, columns []int) envelope.Row {
	if row == nil {
		return nil
	}
	picked := make(envelope.Row, len(columns))
	for n, i := range columns {
		picked[n] = row[i]
	}
	return picked
}

// Fires reports whether a parent's change can affect any child. Before and after are the values that a foreign key
// refers to, and after is nil for a delete. As in InnoDB, an update counts if it changes any byte.
func Fires(before, after envelope.Row) bool {
	return !hasNull(before) && !slices.EqualFunc(before, after, sameValue)
}

func hasNull(row envelope.Row) bool {
	return slices.ContainsFunc(row, func(v envelope.Value) bool { return v.State == envelope.Null })
}

func sameValue(a, b envelope.Value) bool { return a.State == b.State && bytes.Equal(a.Text, b.Text) }

// A counted is a row, and how many times its table has it. Only a table without a key has a row more than once.
type counted struct {
	row   packedRow
	count int
}

// identify returns what tells a row from the table's other rows.
func (c *Child) identify(row envelope.Row) string {
	if len(c.Table.Key) > 0 {
		row = Pick(row, c.Table.Key)
	}
	return string(pack(row))
}
