// Package lookup answers a driver.Lookup with a query of the target, and turns the target's values back into the
// source's text.
package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
)

// A Query is a Lookup of a table that a checkpoint lists.
type Query struct {
	driver.Lookup
	// Stored is the checkpoint's entry for the table, which says how the target stores each column.
	Stored *envelope.Table
	// Verbatim is set if each value must be the very one that the source had, as on a topic. Otherwise it is enough
	// that the target stores the two alike.
	Verbatim bool
}

// Run reads the selected rows into a file, in place of any that it had.
func (q Query) Run(ctx context.Context, m verify.Mirrored, into *verify.RowFile) error {
	columns, err := q.readable(m)
	if err != nil {
		return err
	}
	where, err := q.where(m)
	if err != nil {
		return err
	}
	selected := columns.Selected()
	for n := range selected {
		selected[n] += fmt.Sprintf(" AS _tailrace_value_%d", n)
	}
	query := func(from string) string {
		return "SELECT " + strings.Join(selected, ", ") + " FROM " + from + " AS t WHERE " + where
	}
	into.Clear()
	return m.Rows(ctx, query, len(columns), func(values []*string) error {
		row, err := columns.Row(values)
		if err != nil {
			return err
		}
		return into.Add(row)
	})
}

// Keys returns the reader of a stored table's keys. verbatim is as in a Query.
func Keys(stored *envelope.Table, m verify.Mirrored, verbatim bool) (verify.KeyReader, error) {
	q := Query{Lookup: driver.Lookup{Table: stored}, Stored: stored, Verbatim: verbatim}
	for _, i := range stored.Key {
		q.Columns = append(q.Columns, stored.Columns[i].ID)
	}
	return q.readable(m)
}

// readable returns the query's Columns, or fails if one of them cannot be turned back into the source's text.
func (q Query) readable(m verify.Mirrored) (tuple, error) {
	columns, err := q.tuple(m, q.Columns)
	for _, c := range columns {
		err = cmp.Or(err, c.checkReadable())
	}
	return columns, err
}

// A tuple is some columns of a table.
type tuple []column

func (q Query) tuple(m verify.Mirrored, ids []int) (columns tuple, err error) {
	for _, id := range ids {
		c, err := q.column(m, id)
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// Selected implements verify.KeyReader.
func (on tuple) Selected() (selected []string) {
	for _, c := range on {
		selected = append(selected, c.selected())
	}
	return selected
}

// Row implements verify.KeyReader.
func (on tuple) Row(values []*string) (envelope.Row, error) {
	row := make(envelope.Row, len(on))
	for i, value := range values {
		if value == nil {
			continue
		}
		text, err := on[i].sourceText(*value)
		if err != nil {
			return nil, err
		}
		row[i] = envelope.Value{State: envelope.Present, Text: []byte(text)}
	}
	return row, nil
}

// column returns the column that has an ID.
func (q Query) column(m verify.Mirrored, id int) (column, error) {
	hasID := func(c envelope.Column) bool { return c.ID == id }
	i, asked := slices.IndexFunc(q.Stored.Columns, hasID), slices.IndexFunc(q.Table.Columns, hasID)
	if i < 0 || asked < 0 || q.Stored.Columns[i].Type != q.Table.Columns[asked].Type {
		return column{}, errors.New("the table's columns have changed since the last checkpoint")
	}
	c := column{Column: q.Stored.Columns[i], kind: verify.StoredKind(q.Stored, i), sql: m.Columns[i], engine: m.Engine, verbatim: q.Verbatim}
	if c.Mapped != nil && c.Mapped.Rule != "" {
		return c, fmt.Errorf("column %s has another type in the target", c.Name)
	}
	return c, nil
}
