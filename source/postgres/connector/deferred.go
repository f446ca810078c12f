package connector

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/spool"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

const (
	// maxDeferredBytes bounds the rows that deferredKeys holds in memory.
	maxDeferredBytes = 16 << 20
	// lookupKeys is how many keys one query looks up.
	lookupKeys = 500
)

// deferredKeys finds the keys whose last record in a transaction is a delete, although a row still has them.
//
// Until the commit, two rows may share a DEFERRABLE key, and the row that leaves the key causes a delete record. If the
// row that stays got the key in this transaction, the log has that row. Otherwise, or if the transaction is too large,
// the row is looked up in the table.
type deferredKeys struct {
	// entered has each key that a row has been given in this transaction, and order has the same keys in the log's
	// order.
	entered map[deferredKey]*keyHolders
	order   []deferredKey
	bytes   int
	// overflowed is set once entered has grown too large and was discarded. Every key that a row leaves is then looked
	// up.
	overflowed bool

	// lookups has the keys to look up, as a deferredKey on each line.
	lookups *spool.Buffer
	spool   spool.Spool
}

type deferredKey struct {
	Table uint32
	// Literals are the key's values, as SQL.
	Literals string
}

// keyHolders is what a transaction has done to one key.
type keyHolders struct {
	table *table
	// rows are the rows that were given the key and still have it.
	rows []envelope.Row
	// deleted is set while the key's last record is a delete.
	deleted bool
	// vacated is set once the row that had the key before the transaction has left it.
	vacated bool
}

// defersKey reports whether two rows can share a record's key, and the log has whole old rows to tell them apart.
func (t *table) defersKey() bool {
	return len(t.now.DeferredColumns) > 0 && len(t.Key) > 0 && t.logged != nil && t.logged.Identity == 'f' &&
		!slices.ContainsFunc(t.Key, func(i int) bool { return !slices.Contains(t.now.DeferredColumns, t.Columns[i].Name) })
}

// note records how a change moves a row between keys. It must be called for every change of a table that defersKey.
func (d *deferredKeys) note(t *table, c *envelope.Change) error {
	keyFor := func(row envelope.Row) (k deferredKey) {
		if row != nil {
			k = deferredKey{t.schema.oid, keyOf(row, t.Key).literals()}
		}
		return k
	}
	from, to := keyFor(c.Before), keyFor(c.After)
	switch {
	case c.Op == envelope.Truncate:
		for k, holders := range d.entered {
			if k.Table == t.schema.oid {
				holders.rows, holders.vacated = nil, true
			}
		}
		return nil
	case from == to && d.entered[to] == nil: // The row that had the key all along keeps it.
		return nil
	case d.overflowed && c.Before != nil:
		return d.lookUpLater(from)
	case d.overflowed:
		return nil
	}

	if holders := d.entered[from]; holders != nil {
		if holders.table != t { // Rows from before a schema change cannot be compared.
			return errors.Join(d.overflow(), d.lookUpLater(from))
		}
		if i := slices.IndexFunc(holders.rows, func(row envelope.Row) bool { return sameRow(row, c.Before) }); i >= 0 {
			holders.rows = slices.Delete(holders.rows, i, i+1)
		} else {
			holders.vacated = true
		}
		holders.deleted = holders.deleted || from != to
	}
	if c.After != nil {
		d.enter(t, to, c.After, from != to)
	}
	if d.bytes > maxDeferredBytes {
		return d.overflow()
	}
	return nil
}

func (d *deferredKeys) enter(t *table, k deferredKey, row envelope.Row, moved bool) {
	const entryBytes = 200
	if d.entered == nil {
		d.entered = map[deferredKey]*keyHolders{}
	}
	holders := d.entered[k]
	if holders == nil {
		holders = &keyHolders{table: t}
		d.entered[k], d.order, d.bytes = holders, append(d.order, k), d.bytes+entryBytes+len(k.Literals)
	}
	row, size := cloneRow(row)
	holders.rows, holders.deleted, d.bytes = append(holders.rows, row), holders.deleted && !moved, d.bytes+size
}

func sameRow(a, b envelope.Row) bool {
	return slices.EqualFunc(a, b, func(a, b envelope.Value) bool { return a.State == b.State && bytes.Equal(a.Text, b.Text) })
}

func (d *deferredKeys) overflow() error {
	for _, k := range d.order {
		if d.entered[k].deleted {
			if err := d.lookUpLater(k); err != nil {
				return err
			}
		}
	}
	d.entered, d.order, d.bytes, d.overflowed = nil, nil, 0, true
	return nil
}

func (d *deferredKeys) lookUpLater(k deferredKey) error {
	if d.lookups == nil {
		d.lookups = d.spool.NewBuffer()
	}
	return json.NewEncoder(d.lookups).Encode(k)
}

// resendDeferred is called before a commit, and sends the row of each key whose last record would be a delete.
func (t *task) resendDeferred(ctx context.Context) error {
	d := &t.deferred
	for _, k := range d.order {
		var err error
		switch holders := d.entered[k]; {
		case !holders.deleted:
		case len(holders.rows) > 0:
			err = t.resend(ctx, holders.table, holders.rows[0])
		case !holders.vacated: // Rows only passed through the key, so another row may have had it all along.
			err = d.lookUpLater(k)
		}
		if err != nil {
			return err
		}
	}
	d.entered, d.order, d.bytes, d.overflowed = nil, nil, 0, false
	if d.lookups == nil {
		return nil
	}
	lookups := d.lookups
	d.lookups = nil
	defer lookups.Release()
	if err := t.awaitVisible(ctx); err != nil {
		return err
	}
	batch, size := map[uint32][]string{}, 0
	for lines := json.NewDecoder(lookups.Section(0, lookups.Size())); ; {
		var k deferredKey
		if err := lines.Decode(&k); errors.Is(err, io.EOF) {
			return t.lookUp(ctx, batch)
		} else if err != nil {
			return err
		}
		batch[k.Table] = append(batch[k.Table], "("+k.Literals+")")
		if size++; size%lookupKeys == 0 {
			if err := t.lookUp(ctx, batch); err != nil {
				return err
			}
			clear(batch)
		}
	}
}

func (t *task) resend(ctx context.Context, table *table, row envelope.Row) error {
	return t.Emit.Change(ctx, table.Table, &envelope.Change{Table: table.Table.Table, Op: envelope.Create, After: row, Origin: *t.origin})
}

// lookUp queries the table for the rows that now have the given keys, and sends them. If a later transaction has
// changed such a row, the records of that change follow.
func (t *task) lookUp(ctx context.Context, keys map[uint32][]string) error {
	for oid, literals := range keys {
		tables, err := t.catalog.tables(ctx, t.conn, oid)
		if err != nil {
			return pg.Classify(err)
		}
		if len(tables) == 0 || t.tables[oid] == nil || len(tables[0].Key) != len(t.tables[oid].Key) {
			// The table or its key has been dropped.
			continue
		}
		table := tables[0]
		query := table.selectAll(nil, "("+table.listColumns(table.Key, "")+") IN ("+strings.Join(literals, ", ")+")")
		err = new(pg.Copier).Rows(ctx, t.conn, query, len(table.Columns), func(row envelope.Row) error { return t.resend(ctx, table, row) })
		if err != nil {
			return fmt.Errorf("read the rows of table %s that shared a deferrable key: %w", table, err)
		}
	}
	return t.withinTransaction(ctx)
}
