package postgres

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/mirror/hashing"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A rowMapper turns rows with one list of columns into the changes of one version of a table. It does no I/O.
type rowMapper struct {
	table *envelope.Table
	admit func(*envelope.Change) error

	width int   // the number of values in an incoming row
	kept  []int // for each of the table's columns, its place in an incoming row
	money []int // the indexes of the table's columns that hold money
	enums []enumColumn

	hashKey *hashing.Key
	hashed  []hashedColumn
	// completion is nil unless the incoming rows may lack values that the source has to be asked for.
	completion *completion

	change        envelope.Change
	before, after envelope.Row
}

// An enumColumn has the labels that mean in the log what they do in the catalog.
type enumColumn struct {
	index  int
	labels []string
}

// addColumn appends a column to the table. Its values are at a place in the incoming rows.
func (mapper *rowMapper) addColumn(place int, column envelope.Column, t pg.Type) {
	if column.Type.IsHashed() {
		mapper.hashed = append(mapper.hashed, hashedColumn{index: len(mapper.kept), clear: t})
	} else if t.IsMoney() || column.Type.Money != "" {
		mapper.money = append(mapper.money, len(mapper.kept))
	}
	mapper.kept, mapper.table.Columns = append(mapper.kept, place), append(mapper.table.Columns, column)
}

var (
	// errUnfollowable marks a change that only a re-snapshot of its table can get past.
	errUnfollowable = errors.New("the log cannot be followed")
	errUnknownLabel = fmt.Errorf("%w: it has an enum label that may since have been renamed", errUnfollowable)
)

// decode returns a message's change, which borrows the message until the next call. Any error but pg.ErrMalformed and
// errUnfollowable means that the sink rejects the change.
func (mapper *rowMapper) decode(m *pg.Message, origin *envelope.Origin) (*envelope.Change, error) {
	if max(len(m.Before), len(m.After)) != mapper.width {
		return nil, pg.ErrMalformed
	}
	c := &mapper.change
	*c = envelope.Change{
		Table: mapper.table, Op: m.Op, Before: mapper.project(&mapper.before, m.Before),
		After: mapper.project(&mapper.after, m.After), Origin: *origin,
	}
	if err := validateChange(c); err != nil {
		return nil, err
	}
	for _, e := range mapper.enums {
		for _, row := range [...]envelope.Row{c.Before, c.After} {
			if row != nil && row[e.index].State == envelope.Present && !slices.Contains(e.labels, string(row[e.index].Text)) {
				return nil, errUnknownLabel
			}
		}
	}
	mapper.hash(c.Before)
	mapper.hash(c.After)
	return c, mapper.admit(c)
}

func (mapper *rowMapper) project(buffer *envelope.Row, row envelope.Row) envelope.Row {
	if row == nil {
		return nil
	}
	*buffer = slices.Grow((*buffer)[:0], len(mapper.kept)+1)
	for _, place := range mapper.kept {
		*buffer = append(*buffer, row[place])
	}
	mapper.normalizeMoney(*buffer)
	return *buffer
}

// rewrite gives a row with exactly the table's columns the values that the mirror has.
func (mapper *rowMapper) rewrite(row envelope.Row) {
	mapper.normalizeMoney(row)
	mapper.hash(row)
}

// normalizeMoney rewrites values of money, the one type that Postgres does not print in its Kind's form. It reuses no
// buffer, since a snapshot's row must stay valid while the next is handled.
func (mapper *rowMapper) normalizeMoney(row envelope.Row) {
	for _, i := range mapper.money {
		if row[i].State == envelope.Present {
			row[i].Text = mapper.table.Columns[i].Type.PlainMoney(row[i].Text)
		}
	}
}

// validateChange checks that a change keeps the promises of envelope.Change.
func validateChange(c *envelope.Change) error {
	for i := range c.After {
		if c.After[i].State == envelope.Absent && (c.Op != envelope.Update || len(c.Table.Key) == 0 || slices.Contains(c.Table.Key, i)) {
			return fmt.Errorf("%w: it lacks a value of column %s, which REPLICA IDENTITY FULL would put there", errUnfollowable, c.Table.Columns[i].Name)
		}
	}
	if c.Op == envelope.Create || (c.Op == envelope.Update && c.Before == nil && len(c.Table.Key) > 0) {
		return nil
	}
	identified := c.Before != nil
	for i := range c.Before {
		if c.Before[i].State == envelope.Absent && (len(c.Table.Key) == 0 || slices.Contains(c.Table.Key, i)) {
			identified = false
		}
	}
	if !identified {
		return fmt.Errorf("%w: it does not tell which row a change is about", errUnfollowable)
	}
	return nil
}
