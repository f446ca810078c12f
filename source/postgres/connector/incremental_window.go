package connector

import (
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// window is a chunk of an incremental snapshot that waits for the replication stream to catch up with it. Until then, a
// row is discarded in favour of any change that the chunk's query could not see. So no read undoes a change, whatever
// the clocks and the order of commits.
type window struct {
	table *table
	seen  pg.Visibility
	// closesAt is past every commit that the query saw.
	closesAt pglogrepl.LSN
	// rows holds nil for each row that was discarded.
	rows []envelope.Row
	last key
	// identity has the columns that tell which row a change is about. places maps their values to indexes in rows.
	identity []int
	places   map[string][]int
}

func newWindow(t *table, order []int, seen pg.Visibility) *window {
	w := &window{table: t, seen: seen, identity: t.primaryKey, places: map[string][]int{}}
	if w.identity == nil {
		w.identity = order
	}
	return w
}

// add copies a row, and returns roughly its size.
func (w *window) add(row envelope.Row) int {
	row, size := cloneRow(row)
	id := keyOf(row, w.identity).literals()
	w.rows, w.places[id] = append(w.rows, row), append(w.places[id], len(w.rows))
	return size
}

// yieldTo discards the row that a change replaces. It reports false if it cannot tell which row that is, and the chunk
// must then be read again.
func (w *window) yieldTo(t *table, c *envelope.Change) bool {
	if t.schema.oid != w.table.schema.oid || w.seen.Sees(pg.Transaction{ID: uint32(c.Origin.TxID), CommitLSN: c.Origin.CommitLSN}) {
		return true
	}
	alike := slices.EqualFunc(t.schema.columns, w.table.schema.columns, func(a, b pg.Attribute) bool { return a.Name == b.Name && a.TypeRef == b.TypeRef })
	old := c.Before
	if old == nil {
		old = c.After
	}
	if !alike || old == nil || slices.ContainsFunc(w.identity, func(i int) bool { return old[i].State == envelope.Absent }) {
		return false
	}
	id := keyOf(old, w.identity).literals()
	places := w.places[id]
	if len(places) != 1 {
		return len(places) == 0
	}
	read := w.rows[places[0]]
	w.rows[places[0]] = nil
	delete(w.places, id)

	// The change's record lacks a large value, which a consumer may have from nowhere but this snapshot.
	if slices.ContainsFunc(c.After, func(v envelope.Value) bool { return v.State == envelope.Absent }) {
		merged, _ := cloneRow(c.After)
		pg.FillAbsent(merged, read)
		id = keyOf(merged, w.identity).literals()
		w.rows[places[0]], w.places[id] = merged, append(w.places[id], places[0])
	}
	return true
}
