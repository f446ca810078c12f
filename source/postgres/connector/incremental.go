package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// AdvanceIncremental implements debezium.IncrementalDatabase. It sends the open window once the connector has passed
// the window's position, and otherwise reads the next one.
func (t *task) AdvanceIncremental(ctx context.Context) (more bool, err error) {
	running := t.snapshots.Incremental
	switch {
	case running == nil:
		return false, nil
	case t.window != nil && t.reached < t.window.closesAt:
		return false, nil
	case t.window != nil:
		return true, t.sendWindow(ctx)
	case running.Paused:
		return false, nil
	}
	err = t.betweenWatermarks(ctx, func() (err error) {
		for t.snapshots.Incremental != nil && t.window == nil && err == nil {
			err = t.readNext(ctx, &running.Scans[0])
		}
		return err
	})
	switch {
	case errors.Is(err, errUnseen), errors.Is(err, pg.ErrYielded), errors.Is(err, pg.ErrAltered):
		// The chunk is read again later.
		return false, nil
	case err != nil || t.window == nil:
		return false, err
	}
	t.window.closesAt, err = t.logEnd(ctx)
	return true, pg.Classify(err)
}

func (t *task) sendWindow(ctx context.Context) error {
	w, s := t.window, &t.snapshots.Incremental.Scans[0]
	c := envelope.Change{Table: w.table.Table.Table, Op: envelope.Read, Origin: envelope.Origin{
		LSN: uint64(t.reached), PriorLSN: t.origin.PriorLSN, TimeMicros: time.Now().UnixMicro(), Snapshot: envelope.Incremental,
	}}
	for _, c.After = range w.rows {
		if c.After == nil {
			continue
		}
		if err := t.Emit.Change(ctx, w.table.Table, &c); err != nil {
			return err
		}
	}
	t.window, t.Busy, s.Last, s.Rows = nil, true, w.last, s.Rows+len(w.rows)
	return nil
}

// notify sends a notification about the running incremental snapshot.
func (t *task) notify(ctx context.Context, kind string, details ...string) error {
	running := t.snapshots.Incremental
	return t.Emit.IncrementalNotifier(running.Signal).Notify(ctx, kind, append([]string{"data_collections", joinNames(running.tables())}, details...)...)
}

// readNext opens the scan's next window, or ends the scan.
func (t *task) readNext(ctx context.Context, s *scan) error {
	w, status, err := t.readChunk(ctx, s)
	if err = pg.Classify(err); isPermanent(err) {
		t.Logger.ErrorContext(ctx, "a table is left out of the incremental snapshot", "table", s.TableName, "cause", err)
		status = cmp.Or(status, "SQL_EXCEPTION")
	} else if err != nil {
		return err
	}
	if status == "" {
		size := t.Settings().Signals.ChunkRows
		chunks := (s.Total + size - 1) / size
		shown := len(s.Max)
		t.window = w
		if !t.Settings().Records.Release.Since(3, 0) {
			shown = 1
		}
		return t.notify(ctx, "IN_PROGRESS", "current_collection_in_progress", s.String(),
			"maximum_key", s.Max[:shown].String(), "last_processed_key", w.last[:shown].String(),
			"total_rows", strconv.Itoa(s.Total), "total_chunks", strconv.Itoa(chunks),
			"chunk_index", strconv.Itoa(min(chunks, (s.Rows+len(w.rows)+size-1)/size)))
	}

	t.Logger.InfoContext(ctx, "read incrementally", "table", s.TableName, "rows", s.Rows, "status", status)
	details := []string{"scanned_collection", s.String(), "total_rows_scanned", strconv.Itoa(s.Rows), "status", status}
	if status == "SUCCEEDED" {
		details = append(details, "total_rows", strconv.Itoa(s.Total))
	}
	running := t.snapshots.Incremental
	err = t.notify(ctx, "TABLE_SCAN_COMPLETED", details...)
	running.Scans = running.Scans[1:]
	if err != nil || len(running.Scans) > 0 {
		return err
	}
	t.snapshots.Incremental = nil
	return t.Emit.IncrementalNotifier(running.Signal).Notify(ctx, "COMPLETED")
}

// betweenWatermarks calls read between the rows that Debezium writes to the signal table around a chunk. The connector
// does not need those rows, but a consumer of the signal table's topic may.
func (t *task) betweenWatermarks(ctx context.Context, read func() error) error {
	signals := &t.Settings().Signals
	if t.readOnly || t.server.Standby || len(signals.Tables) == 0 {
		return read()
	}
	table, id := relation{TableName: signals.Tables[0]}.sql(), uuid.NewString()
	write := func(statement string) {
		if _, err := t.conn.Exec(ctx, statement); isPermanent(pg.Classify(err)) {
			// A lost connection is reported by the read.
			t.Emit.WarnOnce("watermarks cannot be written, and the snapshot continues without them", "grant INSERT, or set read.only=true",
				&envelope.Table{Schema: signals.Tables[0].Schema, Name: signals.Tables[0].Name}, "")
		}
	}
	mark := func(edge, data string) string {
		return fmt.Sprintf("INSERT INTO %s VALUES ('%s-%s', 'snapshot-window-%[3]s', '{%s}')", table, id, edge, data)
	}
	stamp := func(edge string) string {
		return fmt.Sprintf(`"%sWindowTimestamp": "%s"`, edge, time.Now().UTC().Format(time.RFC3339Nano))
	}
	opened := stamp("open")
	write(mark("open", opened))
	err := read()
	if signals.DeletesWatermarks {
		write("DELETE FROM " + table + " WHERE id = '" + id + "-open'")
	} else {
		write(mark("close", opened+", "+stamp("close")))
	}
	return err
}
