package rowdiff

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/spool"
)

// A list is a sequence of values in a temporary file.
type list[T any] struct {
	buffer  *spool.Buffer
	encoder *gob.Encoder
	length  int
}

func (l *list[T]) add(file *spool.Spool, value *T) error {
	if l.buffer == nil {
		l.buffer = file.NewBuffer()
		l.encoder = gob.NewEncoder(l.buffer)
	}
	l.length++
	if err := l.encoder.Encode(value); err != nil {
		return fmt.Errorf("keep rows in a temporary file: %w", err)
	}
	return nil
}

func (l *list[T]) each(take func(*T) error) error {
	if l.buffer == nil {
		return nil
	}
	decoder := gob.NewDecoder(bufio.NewReader(l.buffer.Section(0, l.buffer.Size())))
	for {
		var value T // Decode leaves alone the fields that were zero.
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read rows from a temporary file: %w", err)
		}
		if err := take(&value); err != nil {
			return err
		}
	}
}

// release lets other lists have the list's part of the file.
func (l *list[T]) release() {
	if l.buffer != nil {
		l.buffer.Release()
	}
	*l = list[T]{}
}

// restore returns a decoded row as it was encoded. Gob reads an empty text as nil.
func restore(row envelope.Row) envelope.Row {
	for i, value := range row {
		if value.State == envelope.Present && value.Text == nil {
			row[i].Text = []byte{}
		}
	}
	return row
}

// A Log keeps changes in a temporary file until they can be delivered. The zero Log is empty.
type Log struct {
	file    spool.Spool
	tables  []*envelope.Table
	changes list[loggedChange]
}

type loggedChange struct {
	Table         int // an index of the Log's tables
	Op            envelope.Op
	Before, After envelope.Row
	Origin        envelope.Origin
}

// Add appends a copy of a change.
func (l *Log) Add(c *envelope.Change) error {
	table := slices.Index(l.tables, c.Table)
	if table < 0 {
		table, l.tables = len(l.tables), append(l.tables, c.Table)
	}
	return l.changes.add(&l.file, &loggedChange{Table: table, Op: c.Op, Before: c.Before, After: c.After, Origin: c.Origin})
}

// Each calls take with the changes, in the order in which they were added.
func (l *Log) Each(take func(*envelope.Change) error) error {
	return l.changes.each(func(c *loggedChange) error {
		return take(&envelope.Change{Table: l.tables[c.Table], Op: c.Op, Before: restore(c.Before), After: restore(c.After), Origin: c.Origin})
	})
}

// Close removes the temporary file.
func (l *Log) Close() { l.file.Close() }
