package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// maxChunkBytes ends a chunk of large rows early.
const maxChunkBytes = 32 << 20

// errUnseen means that a chunk would be older than a change that has already been sent.
var errUnseen = errors.New("a streamed transaction is not visible yet")

// readChunk returns a window of the rows after the scan's last row. If there are none, it returns the status that the
// scan ends with.
func (t *task) readChunk(ctx context.Context, s *scan) (w *window, status string, err error) {
	defer func() {
		if _, failed := t.conn.Exec(ctx, "ROLLBACK"); err == nil {
			err = failed
		}
	}()
	seen, err := pg.BeginSnapshot(ctx, t.conn, t.server)
	if err != nil {
		return nil, "", err
	}
	err = t.locks.Hold(ctx, t.conn, func(<-chan struct{}) (err error) {
		w, status, err = t.queryChunk(ctx, s, seen)
		return err
	})
	// DDL since the chunk's transaction snapshot may have renamed what the query names, so the chunk is read again. A
	// typo in a filter fails both times.
	undefined := pg.HasCode(err, pgerrcode.UndefinedColumn) || pg.HasCode(err, pgerrcode.UndefinedTable)
	s.retried = undefined && !s.retried
	if s.retried {
		err = pg.ErrAltered
	}
	return w, status, err
}

func (t *task) queryChunk(ctx context.Context, s *scan, seen pg.Visibility) (w *window, status string, err error) {
	var oid uint32
	err = t.conn.QueryRow(ctx, `
		SELECT coalesce((
		  SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE (nspname, relname) = ($1, $2)), $3::oid)`,
		s.Schema, s.Name, s.OID).Scan(&oid)
	if err != nil {
		return nil, "", err
	}
	if !t.recent.AllSeen(seen) {
		return nil, "", errUnseen
	}
	tables, err := t.catalog.tables(ctx, t.conn, oid)
	switch {
	case err != nil:
		return nil, "", err
	case len(tables) == 0:
		return nil, "UNKNOWN_SCHEMA", permanentError{check.Errorf("no such table is captured").WithFix("check its name and the filters")}
	}

	if s.OID != 0 && s.OID != oid { // Another table has taken the name, so the scan starts over.
		s.Max = nil
	}
	s.OID = oid
	table := tables[0]
	order := table.Key
	if s.SurrogateKey != "" {
		order = []int{slices.IndexFunc(table.Columns, func(c envelope.Column) bool { return c.Name == s.SurrogateKey || c.Name == identifier(s.SurrogateKey) })}
	}
	if len(order) == 0 || order[0] < 0 {
		return nil, "NO_PRIMARY_KEY", permanentError{check.Errorf("it has no key to be read by").WithFix("name one of its columns as the signal's surrogate-key")}
	}
	if err := t.findEnd(ctx, s, table, order); err != nil {
		return nil, "", err
	}
	if s.Max == nil {
		status = "EMPTY"
	} else if w, err = t.fillWindow(ctx, s, table, order, seen); err != nil {
		return nil, "", err
	} else if len(w.rows) == 0 {
		status = "SUCCEEDED"
	}
	return w, status, pg.CheckNotReplaced(ctx, t.conn, oid, table.Table.Table)
}

// findEnd finds the key at which a new scan will end, and the scan's number of rows.
func (t *task) findEnd(ctx context.Context, s *scan, table *table, order []int) error {
	var columns []string
	for _, i := range order {
		columns = append(columns, table.Columns[i].Name+" "+table.Columns[i].Type.Native)
	}
	if s.Max != nil && slices.Equal(s.Columns, columns) {
		return nil
	}
	s.Columns, s.Last, s.Max, s.Rows, s.Total = columns, nil, nil, 0, int(table.now.EstimatedRows)
	err := new(pg.Copier).Rows(ctx, t.conn, table.selectAll(order, s.Filter)+table.orderBy(order, ">")+" LIMIT 1", len(table.Columns), func(row envelope.Row) error {
		s.Max = keyOf(row, order)
		return nil
	})
	if err == nil && (s.Total <= 0 || s.Filter != "") {
		err = t.conn.QueryRow(ctx, "SELECT count(*)"+table.from(s.Filter)).Scan(&s.Total)
	}
	return err
}

// fillWindow reads the scan's next chunk. It never ends a chunk between rows with equal keys, which a surrogate key may
// have.
func (t *task) fillWindow(ctx context.Context, s *scan, table *table, order []int, seen pg.Visibility) (*window, error) {
	w := newWindow(table, order, seen)
	query := table.selectAll(slices.Concat(order, w.identity), s.Filter, table.compare(order, s.Last, true), table.compare(order, s.Max, false)) +
		table.orderBy(order, "<") + fmt.Sprintf(" FETCH FIRST %d ROWS WITH TIES", t.Settings().Signals.ChunkRows)
	bytes := 0
	err := new(pg.Copier).Rows(ctx, t.conn, query, len(table.Columns), func(row envelope.Row) error {
		if k := keyOf(row, order); bytes < maxChunkBytes || k.literals() == w.last.literals() {
			w.last = k
			bytes += w.add(row)
		}
		return nil
	})
	return w, err
}
