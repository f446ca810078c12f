package envelope

import (
	"fmt"

	"github.com/go-faster/jx"
)

// Decoder reads back the changes that an Encoder wrote for the same table. It reads only the two rows and the residue,
// and needs neither the Style, the source block nor the columns' hints, so it works for a table of any connector, even
// an unknown one. It is not safe for concurrent use.
type Decoder struct {
	table  *Table
	codecs []codec
	json   jx.Decoder

	rows   [2]Row
	given  [2][]bool // the values that came from the residue
	texts  []byte
	change Change
}

// NewDecoder compiles a decoder for t.
func NewDecoder(t *Table) *Decoder {
	d := &Decoder{table: t}
	for _, column := range t.Columns {
		d.codecs = append(d.codecs, new(Style).codecFor(column.Type, Hints{}))
	}
	for side := range d.rows {
		d.rows[side], d.given[side] = make(Row, len(t.Columns)), make([]bool, len(t.Columns))
	}
	return d
}

// Decode rebuilds a change from the Value and the Residue of the one Record that has a residue. The change is valid
// until the next call, and borrows residue.
func (d *Decoder) Decode(value, residue []byte) (*Change, error) {
	c := &d.change
	*c = Change{Table: d.table}
	d.texts = d.texts[:0]
	for side := range d.rows {
		clear(d.given[side])
	}
	hasOldRow := false
	err := readResidue(residue, c, func(side side, column int, v Value) {
		d.rows[side][column], d.given[side][column] = v, true
		hasOldRow = hasOldRow || side == oldRow
	})
	if err != nil {
		return nil, err
	}

	d.json.ResetBytes(value)
	fields, err := d.json.ObjIter()
	if err == nil {
		c.Before, err = d.readRow(&fields, "before", oldRow)
	}
	if err == nil {
		c.After, err = d.readRow(&fields, "after", newRow)
	}
	if err != nil {
		return nil, fmt.Errorf("read a record of %s: %w", d.table, err)
	}

	if c.Before == nil && hasOldRow {
		c.Before = d.rows[oldRow]
		for i, given := range d.given[oldRow] {
			if !given {
				c.Before[i] = Value{State: Absent}
			}
		}
	}
	if (c.After == nil) != (c.Op == Delete) || (c.Op == Delete && c.Before == nil) {
		return nil, fmt.Errorf("read a record of %s: its rows do not fit op %q", d.table, c.Op)
	}
	return c, nil
}

func (d *Decoder) readRow(envelope *jx.ObjIter, name string, side side) (Row, error) {
	if !envelope.Next() || string(envelope.Key()) != name {
		return nil, fmt.Errorf("no field %q", name)
	}
	if d.json.Next() == jx.Null {
		return nil, d.json.Null()
	}
	fields, err := d.json.ObjIter()
	if err != nil {
		return nil, err
	}
	more := fields.Next()
	for i := range d.table.Columns {
		column := d.table.Columns[i].Name
		if !more || string(fields.Key()) != column { // A column that is left out is NULL, unless the residue has it.
			if !d.given[side][i] {
				d.rows[side][i] = Value{}
			}
			continue
		}
		if err := d.readValue(side, i); err != nil {
			return nil, fmt.Errorf("column %q: %w", column, err)
		}
		more = fields.Next()
	}
	if more {
		return nil, fmt.Errorf("unknown column %q", fields.Key())
	}
	return d.rows[side], fields.Err()
}

func (d *Decoder) readValue(side side, column int) (err error) {
	switch {
	case d.given[side][column]:
		return d.json.Skip()
	case d.json.Next() == jx.Null:
		d.rows[side][column] = Value{}
		return d.json.Null()
	case d.codecs[column].decode == nil:
		return errResidue
	}
	// If texts grows, earlier values keep the old array, which stays intact.
	start := len(d.texts)
	d.texts, err = d.codecs[column].decode(d.texts, &d.json)
	d.rows[side][column] = Value{State: Present, Text: d.texts[start:]}
	return err
}
