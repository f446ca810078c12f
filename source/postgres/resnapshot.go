package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A resnapshot takes a new snapshot of some tables while the replication stream goes on, and needs no slot of its own.
// Its first transaction snapshot sees every transaction that the replication stream has passed. Of the transactions to
// come, it already has those that it sees, and takes the others from the log. It counts once it has read all its rows
// and the replication stream has reached its high watermark, so that its tables are neither ahead of the rest nor
// behind.
//
// If a transaction snapshot ends too soon, another reads the rest, as resnapshotProgress describes.
type resnapshot struct {
	// reading is nil between two transaction snapshots, and the next is taken no sooner than notBefore.
	reading   *reading
	notBefore time.Time
}

// A reading is the part of a resnapshot that is done in one transaction snapshot.
type reading struct {
	*tablestate.Resnapshot[*tableState]
	snapshot      *besideStream
	highWatermark pglogrepl.LSN
	isFirst       bool
	// whenLevel is called once the replication stream has reached the high watermark, and is nil from then on.
	whenLevel func()
}

// firstVisibility returns what the first transaction snapshot sees, or nil once the replication stream has only later
// transactions.
func (job *resnapshot) firstVisibility() *pg.Visibility {
	if r := job.reading; r != nil && r.isFirst && r.whenLevel != nil {
		return &r.snapshot.visibility
	}
	return nil
}

// stop ends the reading, if there is one. job may be nil.
func (job *resnapshot) stop() {
	if job != nil && job.reading != nil {
		job.reading.Stop()
	}
}

// stepResnapshot either advances a re-snapshot or starts one, so that a checkpoint lies between one and the next.
func (st *streamer) stepResnapshot(ctx context.Context) error {
	if st.resnapshot != nil {
		return st.advanceResnapshot(ctx, st.resnapshot)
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
	r := &reading{snapshot: snapshot, isFirst: true, whenLevel: func() {
		for _, t := range ready {
			t.progress().resumable = true
		}
	}}
	if r.highWatermark, err = st.source.highWatermark(ctx, seen); err != nil {
		return err
	}
	horizon, err := reader.horizon(ctx)
	if err != nil {
		return err
	}
	var tables []*table
	var tasks []*tablestate.Task[*tableState]
	for _, t := range ready {
		now := catalog.tables[t.oid]
		next, p := newLineage(now, st.ReserveVersion(t), envelope.Incoming), newResnapshotProgress(now, origin, horizon)
		p.scan = &tableScan{table: now, entry: next.entry, op: envelope.Read, origin: origin}
		t.Progress, t.lastAttempt = p, &seen
		tables, tasks = append(tables, now), append(tasks, st.BeginNext(t, next, reader.readFunc(st.out, p)))
		if err := st.out.Change(ctx, &envelope.Change{Table: next.entry, Op: envelope.Truncate, Origin: origin}); err != nil {
			return err
		}
	}
	if err := reader.reportEstimates(ctx, tables, nil); err != nil {
		return err
	}
	yields := mayYield(ready)
	r.Resnapshot = tablestate.StartResnapshot(ctx, st.out, tasks, func(reading context.Context) (tearDown func()) {
		return snapshot.yieldUntilClosed(reading, yields)
	})
	st.resnapshot, st.CheckpointNow = &resnapshot{reading: r}, true
	return nil
}

func mayYield(tables []*tableState) bool {
	return !slices.ContainsFunc(tables, func(t *tableState) bool { return t.setbacks >= pg.MaxSetbacks })
}

// advanceResnapshot takes the re-snapshot's next step, if one is due.
func (st *streamer) advanceResnapshot(ctx context.Context, job *resnapshot) error {
	r := job.reading
	if r != nil && r.whenLevel != nil && st.token.reached >= r.highWatermark {
		r.whenLevel()
		r.whenLevel = nil
	}
	switch {
	case r != nil && (!r.IsOver() || (r.IsNeeded() && r.whenLevel != nil)):
		return nil
	// After a restart the backlog comes first, so that no transaction snapshot is held open for it.
	case r == nil && (st.applied == nil || st.source.cfg.Before != 0 || time.Now().Before(job.notBefore)):
		return nil
	}
	job.stop()
	if err := errors.Join(st.out.Err(), st.refreshCatalog(ctx)); err != nil {
		return err
	}
	if r != nil {
		st.endReading(ctx, job)
	}
	switch {
	case len(st.unfinishedTables()) == 0:
		return st.finishResnapshot(ctx)
	case r == nil:
		return st.resumeResnapshot(ctx, job)
	default:
		st.CheckpointNow = true
		return nil
	}
}

// unfinishedTables returns the tables whose next lineages still lack rows. Nothing may be reading them.
func (st *streamer) unfinishedTables() []*tableState {
	return slices.DeleteFunc(st.Incoming(), func(t *tableState) bool { return t.progress().Step == stepDone })
}

// endReading takes in the results of a reading that has stopped. If it has lost its connection, or has yielded, the
// unfinished tables keep their next lineages.
func (st *streamer) endReading(ctx context.Context, job *resnapshot) {
	for _, task := range job.reading.Results() {
		t, err := task.Table, task.Err
		if t.progress().endScan() {
			t.setbacks = 0
		} else if errors.Is(err, errAwaited) || errors.Is(err, errOvertaken) {
			t.setbacks++
		}
		switch {
		case err == nil || errors.Is(err, tablestate.ErrNotRead):
		case errors.Is(err, errNoSystemColumns) || (errors.Is(err, errOvertaken) && t.setbacks >= pg.MaxSetbacks):
			st.RequestResnapshot(ctx, t, err.Error(), 0)
		case isTransient(err):
			st.source.log.InfoContext(ctx, "the table's re-snapshot is interrupted", "table", t.Next.entry.String(), "because", err)
			job.notBefore = time.Now().Add(tablestate.RestartPause)
		default:
			st.Quarantine(ctx, t, err, 0)
		}
	}
	job.reading = nil
}

// finishResnapshot makes the next lineages the current ones, all at once.
func (st *streamer) finishResnapshot(ctx context.Context) error {
	for _, t := range st.Incoming() {
		t.setbacks = 0
		st.Promote(t)
	}
	st.syncTables(ctx)
	st.resnapshot = nil
	// A lineage counts from a checkpoint that lists it as Following, and the next catalog read may find it stale in part.
	return st.commit(ctx)
}
