package connector

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// snapshotRun is a snapshot that shows the database exactly as it was at one position of the log. It is sent when the
// connector gets to that position, so that it neither repeats a change nor undoes one. That holds for the initial
// snapshot, a repeated one and a blocking one alike.
type snapshotRun struct {
	debezium.SnapshotRequest
	at pglogrepl.LSN
	pg.Scanner
	marker snapshot.Marker

	// stored is what earlier snapshots have sent. done has the tables that this or an earlier snapshot has sent whole.
	stored snapshotProgress
	done   []uint32

	// resumable is set if the connector streams. The remaining fields are only used then.
	resumable bool
	horizon   uint32
	// awaited is closed once another session waits for the snapshot's transaction to end. It is nil, as is
	// stopYielding, while the snapshot does not yield.
	awaited      <-chan struct{}
	stopYielding func()
	// passed is nil, or the progress that may be stored once the marker has taken another row.
	passed *snapshotProgress
}

func (s *snapshotRun) close() {
	ctx, cancel := context.WithTimeout(context.Background(), pg.CleanupTimeout)
	defer cancel()
	s.CloseWorkers(ctx)
	_ = s.Conn.Close(ctx)
}

// planSnapshot opens a snapshot that a temporary slot exports, beside the slot that streams. The snapshot is then
// pending.
func (t *task) planSnapshot(request debezium.SnapshotRequest) error {
	repl, err := pg.ConnectForReplication(t.Stop, t.address)
	if err != nil {
		return err
	}
	defer disconnect(repl)
	t.server.LogSlotWait(t.Stop, t.Logger, "preparing a snapshot")
	at, exported, err := pg.TemporarySlot("snapshot").Create(t.Stop, repl)
	if err != nil {
		return pg.Classify(err)
	}
	return t.adoptSnapshot(t.Stop, request, at, exported)
}

// adoptSnapshot opens the connections of the pending snapshot. Without an exported transaction snapshot, they take a
// new one.
func (t *task) adoptSnapshot(ctx context.Context, request debezium.SnapshotRequest, at pglogrepl.LSN, exported string) error {
	conn, err := t.connect(ctx)
	if err != nil {
		return err
	}
	settings := &t.Settings().Snapshot
	s := &snapshotRun{SnapshotRequest: request, at: at, Scanner: pg.Scanner{Conn: conn, RowsPerSecond: settings.RowsPerSecond, Logger: t.Logger}}
	t.pending, s.marker.Origin.LSN = s, uint64(at)
	s.resumable = settings.Stream
	if s.resumable && t.snapshots.Progress != nil {
		s.stored = *t.snapshots.Progress
	} else if t.interrupted != nil {
		s.stored = *t.interrupted
	}
	if s.marker.Origin.TimeMicros, s.marker.Origin.TxID, err = pg.AdoptSnapshot(ctx, conn, exported); err == nil {
		err = conn.QueryRow(ctx, `SELECT pg_snapshot_xmin(pg_current_snapshot())::text::bigint & 4294967295`).Scan(&s.horizon)
	}
	if err == nil && exported == "" && settings.Connections > 1 {
		err = conn.QueryRow(ctx, `SELECT pg_export_snapshot()`).Scan(&exported)
	}
	if err == nil {
		s.OpenWorkers(ctx, min(settings.Connections, source.MaxSnapshotConnections), exported, t.connect)
	}
	return pg.Classify(err)
}

// snapshotOnly takes the snapshot of a connector that does not stream. It needs neither a slot nor a publication.
func (t *task) snapshotOnly(ctx context.Context, wanted bool) (err error) {
	t.Started()
	if !wanted {
		return t.NotifyOutcome(ctx, debezium.Skipped)
	}
	if err := t.Wait(ctx, t.Settings().Snapshot.Delay); err != nil {
		return err
	}
	if t.reached, err = t.logEnd(ctx); err != nil {
		return pg.Classify(err)
	}
	t.midSnapshot, t.Stored, t.snapshots.Progress = true, offset{}, nil
	for err == nil && t.midSnapshot {
		if err = t.adoptSnapshot(ctx, t.Settings().Snapshot.SnapshotRequest, t.reached, ""); err == nil {
			err = t.takeSnapshot(ctx)
		}
	}
	return err
}

// takeSnapshot sends the pending snapshot. After a crash, it resumes from its stored progress.
func (t *task) takeSnapshot(ctx context.Context) error {
	if err := t.BeginSnapshot(ctx, t.Offset()); err != nil {
		return err
	}
	outcome, err := debezium.Completed, t.readSnapshot(ctx, t.pending)
	if errors.Is(err, pg.ErrAltered) || errors.Is(err, errYielded) || errors.Is(err, errYieldedLate) {
		return t.interruptSnapshot(ctx, err)
	}
	if isPermanent(err) && !t.midSnapshot { // A typo in a signal must not stop the connector for good.
		t.Logger.ErrorContext(ctx, "the blocking snapshot is abandoned", "cause", err)
		outcome, err = debezium.Aborted, nil
	}
	if err != nil {
		return err
	}
	t.pending.close()
	return t.endSnapshot(ctx, outcome)
}

// endSnapshot removes the snapshot from the pending ones. It stores the offset only after the heartbeat and the
// notification have been sent.
func (t *task) endSnapshot(ctx context.Context, outcome debezium.Outcome) error {
	t.forgetSnapshot()
	if t.Settings().HeartbeatInterval > 0 {
		if err := t.Heartbeat(ctx); err != nil {
			return err
		}
	}
	return t.EndSnapshot(ctx, outcome, t.Offset())
}

// forgetSnapshot removes the initial snapshot, or else the first blocking one, with its progress.
func (t *task) forgetSnapshot() {
	if !t.midSnapshot {
		t.snapshots.Blocking = t.snapshots.Blocking[1:]
	}
	t.pending, t.interrupted, t.snapshots.Progress, t.midSnapshot, t.setbacks = nil, nil, nil, false, 0
}

// interruptSnapshot ends a snapshot that has yielded to DDL. Streaming continues up to a new snapshot, which reads the
// rest: from the stored progress, or from the start of a table that this snapshot can no longer read.
func (t *task) interruptSnapshot(ctx context.Context, cause error) error {
	t.Logger.WarnContext(ctx, "the snapshot has yielded to DDL, and continues in a new one", "because", cause)
	s := t.pending
	s.close()
	t.pending, t.interrupted, t.Busy = nil, &snapshotProgress{Done: s.done}, true
	if errors.Is(cause, errYielded) {
		return t.store(ctx)
	}
	if err := s.marker.Flush(); err != nil {
		return err
	}
	if last := t.snapshots.Progress; errors.Is(cause, errYieldedLate) && last != nil && !slices.Contains(s.done, last.Table) {
		t.interrupted = new(*last)
		t.interrupted.Done = s.done
	}
	if s.resumable {
		t.snapshots.Progress = t.interrupted
	}
	return t.store(ctx)
}

func (t *task) readSnapshot(ctx context.Context, s *snapshotRun) error {
	t.startYielding(ctx, s)
	defer func() {
		if s.stopYielding != nil {
			s.stopYielding()
		}
	}()
	var tables []*table
	err := pg.ReleasingLocks(ctx, s.Conn, func() (err error) {
		tables, err = t.catalog.tables(ctx, s.Conn)
		return err
	})
	if err == nil {
		tables, err = debezium.InSnapshotOrder(t.Settings(), s.Tables, tables, func(t *table) debezium.TableName { return t.schema.TableName })
	}
	if err != nil {
		return pg.Classify(err)
	}
	if len(tables) == 0 && s.Tables != nil {
		t.Logger.WarnContext(ctx, "the snapshot reads nothing, since no captured table matches", "patterns", s.Tables,
			"fix", "write patterns that match all of schema.table")
	}
	all := names(tables)
	if err := t.NotifyTables(ctx, slices.Sorted(slices.Values(all))); err != nil {
		return err
	}
	tables = slices.DeleteFunc(s.unsent(tables), func(t *table) bool { return t.holdsSignals || s.Skips(t.schema.TableName) })
	return t.scanTables(ctx, s, tables, all)
}

// scanTables sends the rows of the given tables. allNames also has the snapshot's tables that are not read.
func (t *task) scanTables(ctx context.Context, s *snapshotRun, tables []*table, allNames []string) (err error) {
	compiled, nameByOID, oids := make([]*debezium.Table, len(tables)), map[uint32]string{}, map[*envelope.Table]uint32{}
	for i, table := range tables {
		compiled[i], nameByOID[table.schema.oid], oids[table.Table.Table] = table.Table, table.String(), table.schema.oid
	}
	scan := debezium.NewScan(compiled)
	if scan.Estimates, err = s.Estimate(ctx, nameByOID); err != nil {
		return err
	}
	scan.InProgressNames, scan.CompletedNames = names(tables), allNames
	if t.Settings().Records.Release.Since(3, 0) {
		java.HashOrder(scan.InProgressNames, func(name string) string { return name })
	}

	var latest *envelope.Table
	s.marker.Origin.PriorLSN, s.marker.First = t.origin.PriorLSN, scan.First()
	s.marker.Deliver = func(c *envelope.Change) error {
		if c.Table != latest && t.begun != nil {
			latest, t.begun[oids[c.Table]] = c.Table, true
		}
		return t.SendRow(ctx, scan, c)
	}
	scan.Read = func(i int) (int, error) {
		rows, err := t.readTable(ctx, s, tables[i])
		if pg.HasCode(err, pgerrcode.InsufficientPrivilege) {
			err = check.WithFix(err, "grant the role SELECT on it, USAGE on its schema and, if it has policies, BYPASSRLS")
		}
		return rows, err
	}
	scan.Finish = s.marker.Finish
	return t.RunScan(ctx, scan)
}

func names(tables []*table) []string {
	all := make([]string, len(tables))
	for i, t := range tables {
		all[i] = t.String()
	}
	return all
}
