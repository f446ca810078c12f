// Package lookup answers a driver.Lookup with a query of the target, and turns the target's values back into the
// source's text.
package lookup

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/driver"
	"github.com/tailrace-cdc/tailrace/internal/mirror/verify"
	"github.com/tailrace-cdc/tailrace/internal/spool"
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

// Result holds the rows that a Query has found, in a temporary file.
type Result struct {
	spool spool.Spool
	rows  *spool.Buffer
}

// Run reads the selected rows into a Result, in place of any that it had.
func (q Query) Run(ctx context.Context, m verify.Mirrored, into *Result) error {
	var columns []column
	var selected []string
	for n, id := range q.Columns {
		c, err := q.column(m, id)
		if err == nil {
			err = c.checkReadable()
		}
		if err != nil {
			return err
		}
		columns, selected = append(columns, c), append(selected, fmt.Sprintf("%s AS _tailrace_value_%d", c.selected(), n))
	}
	where, err := q.where(m)
	if err != nil {
		return err
	}
	into.rows = into.spool.NewBuffer()
	encoder, row := gob.NewEncoder(into.rows), make(envelope.Row, len(columns))
	query := func(from string) string {
		return "SELECT " + strings.Join(selected, ", ") + " FROM " + from + " AS t WHERE " + where
	}
	return m.Rows(ctx, query, len(columns), func(values []*string) error {
		for i, value := range values {
			if row[i] = (envelope.Value{}); value == nil {
				continue
			}
			text, err := columns[i].sourceText(*value)
			if err != nil {
				return err
			}
			row[i] = envelope.Value{State: envelope.Present, Text: []byte(text)}
		}
		return encoder.Encode(row)
	})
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

// Each calls do for every row.
func (r *Result) Each(do func(envelope.Row) error) error {
	decoder := gob.NewDecoder(bufio.NewReader(r.rows.Section(0, r.rows.Size())))
	for {
		var row envelope.Row
		if err := decoder.Decode(&row); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read a temporary file: %w", err)
		}
		for i := range row {
			if row[i].State == envelope.Present && row[i].Text == nil { // Gob reads an empty text as nil.
				row[i].Text = []byte{}
			}
		}
		if err := do(row); err != nil {
			return err
		}
	}
}

// Close deletes the rows.
func (r *Result) Close() { r.spool.Close() }
