// Package rowdiff works out the changes that turn the rows which a mirror has into those which its source has. The rows
// may come in any order, and wait in a temporary file, so memory does not grow with their number.
//
// Its Go API is not promised.
package rowdiff

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/spool"
	"github.com/tailrace-cdc/tailrace/internal/typemap"
)

const (
	// buckets is the number of lists among which each side's rows are shared out, by the digests of their keys.
	buckets = 256
	// maxKeysInMemory is about how many of the mirror's keys are compared at once. A larger bucket takes several passes.
	maxKeysInMemory = 1 << 18
)

// A Diff compares two sets of a table's rows. In a table without a key, the whole row stands for the key, and equal rows
// are counted.
//
// Values are compared as text. If the two sides spell one value differently, the row is rewritten for nothing, and the
// result is still right: a key's old spelling is deleted before its new one is inserted.
type Diff struct {
	table *envelope.Table
	key   []int
	// numbers marks the columns whose values are equal if they are the same number.
	numbers []bool
	// maxKeys is maxKeysInMemory, except in tests.
	maxKeys int
	scratch []byte

	file           spool.Spool
	mirror, source [buckets]list[hashedRow]
	deletes        list[envelope.Row]
	writes         list[write]
}

type digest [16]byte

// A hashedRow is a row with the digests of its key and of all its values.
type hashedRow struct {
	Key, Values digest
	Row         envelope.Row
}

type write struct {
	Op  envelope.Op
	Row envelope.Row
}

// New returns a Diff without rows, which the caller must close.
// isNumber is driver.SourceOptions.IsNumber.
func New(table *envelope.Table, isNumber func(*envelope.Table, int) bool) *Diff {
	d := &Diff{table: table, key: table.Key, maxKeys: maxKeysInMemory}
	for _, c := range table.Columns {
		d.numbers = append(d.numbers, isNumber != nil && isNumber(table, c.ID))
	}
	if len(d.key) == 0 {
		for i := range table.Columns {
			d.key = append(d.key, i)
		}
	}
	return d
}

// Close removes the temporary file.
func (d *Diff) Close() { d.file.Close() }

// AddSource adds a row that the source has.
func (d *Diff) AddSource(row envelope.Row) error {
	hashed := d.hash(row)
	return d.source[hashed.Key[0]].add(&d.file, &hashed)
}

// AddMirror adds a row that the mirror has. Values outside the key may be Absent, and the row then differs from any of
// the source's.
func (d *Diff) AddMirror(row envelope.Row) error {
	hashed := d.hash(row)
	hashed.Row = slices.Clone(row)
	for i := range hashed.Row {
		if !slices.Contains(d.key, i) {
			hashed.Row[i] = envelope.Value{State: envelope.Absent}
		}
	}
	return d.mirror[hashed.Key[0]].add(&d.file, &hashed)
}

// ForgetMirror removes the rows that AddMirror has added.
func (d *Diff) ForgetMirror() {
	for i := range d.mirror {
		d.mirror[i].release()
	}
}

// compared returns a value of a row in the form in which it is compared.
func (d *Diff) compared(row envelope.Row, column int) envelope.Value {
	value := row[column]
	if d.numbers[column] {
		value.Text = typemap.TrimScale(value.Text)
	}
	return value
}

func (d *Diff) hash(row envelope.Row) hashedRow {
	text := d.scratch[:0]
	for _, i := range d.key {
		text = appendValue(text, d.compared(row, i))
	}
	key := sha256.Sum256(text)
	text = text[:0]
	for i := range row {
		text = appendValue(text, d.compared(row, i))
	}
	values := sha256.Sum256(text)
	d.scratch = text
	return hashedRow{Key: digest(key[:]), Values: digest(values[:]), Row: row}
}

func appendValue(dst []byte, v envelope.Value) []byte {
	dst = append(dst, byte(v.State))
	if v.State != envelope.Present {
		return dst
	}
	return append(binary.AppendUvarint(dst, uint64(len(v.Text))), v.Text...)
}

// Compare works out the changes, once all the rows have been added.
func (d *Diff) Compare(ctx context.Context) error {
	for i := range buckets {
		passes := uint64(d.mirror[i].length/d.maxKeys + 1)
		for pass := range passes {
			if err := ctx.Err(); err != nil {
				return err
			}
			inPass := func(r *hashedRow) bool { return binary.BigEndian.Uint64(r.Key[8:])%passes == pass }
			if err := d.compare(&d.mirror[i], &d.source[i], inPass); err != nil {
				return err
			}
		}
		d.mirror[i].release()
		d.source[i].release()
	}
	return nil
}

// unmatched is the mirror's rows with one key that have no counterpart in the source so far.
type unmatched struct {
	values digest
	count  int
}

func (d *Diff) compare(mirror, source *list[hashedRow], inPass func(*hashedRow) bool) error {
	left := map[digest]unmatched{}
	err := mirror.each(func(r *hashedRow) error {
		if inPass(r) {
			left[r.Key] = unmatched{r.Values, left[r.Key].count + 1}
		}
		return nil
	})
	if err != nil {
		return err
	}
	match := func(key digest) (values digest, found bool) {
		was := left[key]
		if was.count > 0 {
			left[key] = unmatched{was.values, was.count - 1}
		}
		return was.values, was.count > 0
	}
	err = source.each(func(r *hashedRow) error {
		if !inPass(r) {
			return nil
		}
		switch values, found := match(r.Key); {
		case !found:
			return d.writes.add(&d.file, &write{envelope.Create, r.Row})
		case values != r.Values:
			return d.writes.add(&d.file, &write{envelope.Update, r.Row})
		default:
			return nil
		}
	})
	if err != nil {
		return err
	}
	return mirror.each(func(r *hashedRow) error {
		if _, found := match(r.Key); found {
			return d.deletes.add(&d.file, &r.Row)
		}
		return nil
	})
}

// Len returns the number of changes that Compare has found.
func (d *Diff) Len() int { return d.deletes.length + d.writes.length }

// Each calls take with the changes that Compare has found, the deletes first.
func (d *Diff) Each(origin envelope.Origin, take func(*envelope.Change) error) error {
	err := d.deletes.each(func(row *envelope.Row) error {
		return take(&envelope.Change{Table: d.table, Op: envelope.Delete, Before: restore(*row), Origin: origin})
	})
	if err != nil {
		return err
	}
	return d.writes.each(func(w *write) error {
		return take(&envelope.Change{Table: d.table, Op: w.Op, After: restore(w.Row), Origin: origin})
	})
}
