package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// maxYields is how often in a row a table's re-snapshot gives up its transaction snapshot for a statement that waits
// for that to end. The table starts over each time. After maxYields the re-snapshot keeps its transaction snapshot, so
// that frequent index builds cannot keep it from finishing.
const maxYields = 3

// A resnapshot takes a new snapshot of some tables while the replication stream goes on, and needs no slot of its own.
// Its transaction snapshot sees every transaction that the replication stream has passed. Of the transactions to come,
// it already has those that it sees, and takes the others from the log. It counts once it has read all its rows and the
// replication stream has reached its high watermark, so that its tables are neither ahead of the rest nor behind.
type resnapshot struct {
	*tablestate.Resnapshot[*tableState]
	visibility    pg.Visibility
	highWatermark pglogrepl.LSN
}

// stepResnapshot either finishes a re-snapshot or starts one, so that a checkpoint lies between one and the next.
func (st *streamer) stepResnapshot(ctx context.Context) error {
	if st.resnapshot != nil {
		return st.finishResnapshotIfOver(ctx)
	}
	due := st.dueTables()
	if len(due) == 0 || st.source.cfg.Before != 0 {
		return nil
	}
	ready, err := st.prepare(ctx, due)
	if err != nil || len(ready) == 0 {
		return err
	}
	return st.startResnapshot(ctx, ready)
}

// startResnapshot starts a re-snapshot of the given tables, unless its transaction snapshot comes too early for all of
// them.
func (st *streamer) startResnapshot(ctx context.Context, ready []*tableState) error {
	prepared := st.latest
	snapshot, err := st.beginBesideStream(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if st.resnapshot == nil {
			snapshot.close(ctx)
		}
	}()
	catalog, reader, seen, origin := st.latest, snapshot.reader, snapshot.visibility, snapshot.origin
	origin.Snapshot = envelope.Incremental
	ready = slices.DeleteFunc(ready, func(t *tableState) bool {
		return catalog.tables[t.oid] != prepared.tables[t.oid] || !t.writers.Ended(seen)
	})
	if len(ready) == 0 || !st.unseen.AllSeen(seen) {
		return nil
	}
	// A change of a table's row filter, column list or key leads to a re-snapshot, and may have caused a fault.
	if err := st.source.logFaults(ctx); err != nil {
		return err
	}
	job := &resnapshot{visibility: seen}
	yields := !slices.ContainsFunc(ready, func(t *tableState) bool { return t.yields >= maxYields })
	if job.highWatermark, err = st.source.highWatermark(ctx, seen); err != nil {
		return err
	}
	var tables []*table
	var tasks []*tablestate.Task[*tableState]
	for _, t := range ready {
		now := catalog.tables[t.oid]
		next := newLineage(now, st.ReserveVersion(t), envelope.Incoming)
		tables, tasks = append(tables, now), append(tasks, st.BeginNext(t, next, reader.readFunc(now, next.entry, origin)))
		t.lastAttempt = &job.visibility
		if err := st.out.Change(ctx, &envelope.Change{Table: next.entry, Op: envelope.Truncate, Origin: origin}); err != nil {
			return err
		}
	}
	if err := reader.reportEstimates(ctx, tables); err != nil {
		return err
	}
	job.Resnapshot = tablestate.StartResnapshot(ctx, st.out, tasks, func(reading context.Context) (tearDown func()) {
		return snapshot.yieldUntilClosed(reading, yields)
	})
	st.resnapshot, st.CheckpointNow = job, true
	return nil
}

// readFunc returns the function with which a re-snapshot reads a table, as changes of an entry.
func (s *snapshotReader) readFunc(t *table, entry *envelope.Table, origin envelope.Origin) tablestate.ReadFunc {
	return func(ctx context.Context, deliver func(*envelope.Change) error) (tableErr, err error) {
		change := envelope.Change{Op: envelope.Read, Origin: origin}
		tableErr, err = s.read(ctx, t, entry, rowRange{}, func(described *envelope.Table, row envelope.Row) error {
			if row == nil {
				return nil
			}
			change.Table, change.After = described, row
			return deliver(&change)
		})
		if err != nil {
			return nil, s.explainYield(source.Interrupted(err))
		}
		return tableErr, nil
	}
}

// finishResnapshotIfOver ends the re-snapshot once its rows count, or once no table needs them. If the re-snapshot has
// lost its connection, the replication stream goes on, and the unfinished tables start again.
func (st *streamer) finishResnapshotIfOver(ctx context.Context) error {
	job := st.resnapshot
	if !job.IsOver() || (job.IsNeeded() && st.token.reached < job.highWatermark) {
		return nil
	}
	job.Stop()
	if err := errors.Join(st.out.Err(), st.refreshCatalog(ctx)); err != nil {
		return err
	}
	for _, task := range job.Results() {
		t := task.Table
		if task.Err == nil {
			t.yields = 0
			st.Promote(t)
			continue
		}
		if errors.Is(task.Err, errAwaited) {
			t.yields++
		}
		st.handleSnapshotError(ctx, t, task.Err)
	}
	st.syncTables(ctx)
	st.resnapshot = nil
	// A lineage counts from a checkpoint that lists it as Following, and the next catalog read may find it stale in part.
	return st.commit(ctx)

}
