package connector

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/check"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/internal/java"
	"github.com/tailrace-cdc/tailrace/source"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A snapshotRun shows the database just as it was at one position of the log. It
// is sent when the stream gets there, so that it neither repeats a change nor
// undoes one. That holds for the first snapshot, a repeated one and a blocking one alike.
type snapshotRun struct {
	debezium.SnapshotRequest
	at pglogrepl.LSN
	pg.Scanner
	marker snapshot.Marker

	// stored is what earlier snapshots have sent, and done has the tables that any has sent whole.
	stored bookmark
	done   []uint32

	// The rest is for one that is resumable.
	resumable bool
	horizon   uint32
	// awaited is closed once another session waits for the snapshot's transaction to end.
	awaited <-chan struct{}
	// passed is nil, or due to be stored once the marker has taken another row.
	passed *bookmark
}

func (s *snapshotRun) close() {
	ctx, cancel := context.WithTimeout(context.Background(), pg.CleanupTimeout)
	defer cancel()
	s.CloseWorkers(ctx)
	_ = s.Conn.Close(ctx)
}

// planSnapshot has a temporary slot export one, beside the slot that streams.
func (t *task) planSnapshot(request debezium.SnapshotRequest) error {
	repl, err := pg.ConnectForReplication(t.Stop, t.address)
	if err != nil {
		return err
	}
	defer disconnect(repl)
	t.Logger.Info("preparing a snapshot, which waits for open transactions to end")
	at, exported, err := pg.NewSlot{Name: temporaryName(), Temporary: true}.Create(t.Stop, repl)
	if err != nil {
		return pg.Classify(err)
	}
	return t.adoptSnapshot(t.Stop, request, at, exported)
}

func temporaryName() string { return "tailrace_" + strings.ToLower(rand.Text()) }

func (t *task) adoptSnapshot(ctx context.Context, request debezium.SnapshotRequest, at pglogrepl.LSN, exported string) error {
	conn, err := t.connect(ctx)
	if err != nil {
		return err
	}
	settings := &t.Settings().Snapshot
	s := &snapshotRun{SnapshotRequest: request, at: at, Scanner: pg.Scanner{Conn: conn, RowsPerSecond: settings.RowsPerSecond, Logger: t.Logger}}
	t.pending, s.marker.Origin.LSN = s, uint64(at)
	if s.resumable = t.midSnapshot && settings.Stream; s.resumable && t.agenda.First != nil {
		s.stored = *t.agenda.First
	} else if t.retake != nil {
		s.stored = *t.retake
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

// snapshotOnly needs neither a slot nor a publication.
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
	t.midSnapshot, t.Stored = true, offset{}
	for err == nil && t.midSnapshot {
		if err = t.adoptSnapshot(ctx, t.Settings().Snapshot.SnapshotRequest, t.reached, ""); err == nil {
			err = t.takeSnapshot(ctx)
		}
	}
	return err
}

// takeSnapshot sends the pending snapshot. After a crash, the first goes on from its bookmark, and any other is taken again.
func (t *task) takeSnapshot(ctx context.Context) error {
	if err := t.BeginSnapshot(ctx, t.Offset()); err != nil {
		return err
	}
	outcome, err := debezium.Completed, t.readSnapshot(ctx, t.pending)
	if errors.Is(err, pg.ErrAltered) || errors.Is(err, errYielded) || errors.Is(err, errCutOff) {
		return t.cutSnapshotShort(ctx, err)
	}
	if isRefusal(err) && !t.midSnapshot { // a slip in a signal must not stop the stream for good
		t.Logger.ErrorContext(ctx, "the blocking snapshot is abandoned", "cause", err)
		outcome, err = debezium.Aborted, nil
	}
	if err != nil {
		return err
	}
	t.pending.close()
	return t.endSnapshot(ctx, outcome)
}

// endSnapshot stores an offset only once all that tells of the end has been sent.
func (t *task) endSnapshot(ctx context.Context, outcome debezium.Outcome) error {
	t.pending, t.retake = nil, nil
	if t.midSnapshot {
		t.midSnapshot, t.agenda.First = false, nil
	} else {
		t.agenda.Blocking = t.agenda.Blocking[1:]
	}
	if t.Settings().HeartbeatInterval > 0 {
		if err := t.Heartbeat(ctx); err != nil {
			return err
		}
	}
	return t.EndSnapshot(ctx, outcome, t.Offset())
}

// cutSnapshotShort ends a snapshot that has given way to DDL. The stream goes on up to a new snapshot,
// which reads the rest: from the bookmark, or from the start of a table that this one can no longer read.
func (t *task) cutSnapshotShort(ctx context.Context, cause error) error {
	t.Logger.WarnContext(ctx, "the snapshot has given way, and goes on in a new one", "because", cause)
	s := t.pending
	s.close()
	t.pending, t.retake, t.Busy = nil, &bookmark{Done: s.done}, true
	if errors.Is(cause, errYielded) {
		return t.store(ctx)
	}
	if err := s.marker.Flush(); err != nil {
		return err
	}
	if last := t.agenda.First; errors.Is(cause, errCutOff) && last != nil && !slices.Contains(s.done, last.Table) {
		t.retake = new(*last)
		t.retake.Done = s.done
	}
	if s.resumable {
		t.agenda.First = t.retake
	}
	return t.store(ctx)
}

// refusal is a query that cannot work, though the server accepts it.
type refusal struct{ error }

// isRefusal reports whether a query failed, and would fail again.
func isRefusal(err error) bool {
	_, byServer := errors.AsType[*pgconn.PgError](err)
	_, byUs := errors.AsType[refusal](err)
	return (byServer || byUs) && !errors.Is(err, source.ErrInterrupted) && !isCancellation(err)
}

func (t *task) readSnapshot(ctx context.Context, s *snapshotRun) error {
	if s.resumable {
		var stop func()
		s.awaited, stop = s.YieldSnapshot(ctx)
		defer stop()
	}
	var tables []*table
	err := pg.ReleasingLocks(ctx, s.Conn, func() (err error) {
		tables, err = t.catalog.tables(ctx, s.Conn)
		return err
	})
	if err == nil {
		tables, err = debezium.InSnapshotOrder(t.Settings(), s.Tables, tables, func(t *table) debezium.TableName { return t.shape.TableName })
	}
	if err != nil {
		return pg.Classify(err)
	}
	if len(tables) == 0 && s.Tables != nil {
		t.Logger.WarnContext(ctx, "the snapshot reads nothing, since no captured table matches; a pattern must match all of schema.table", "patterns", s.Tables)
	}
	all := names(tables)
	if err := t.NotifyTables(ctx, slices.Sorted(slices.Values(all))); err != nil {
		return err
	}
	tables = slices.DeleteFunc(s.unsent(tables), func(t *table) bool { return t.holdsSignals || s.Skips(t.shape.TableName) })
	return t.scanTables(ctx, s, tables, all)
}

// scanTables sends the rows of some tables. allNames also has the snapshot's tables that are not read.
func (t *task) scanTables(ctx context.Context, s *snapshotRun, tables []*table, allNames []string) (err error) {
	compiled, nameByOID, oids := make([]*debezium.Table, len(tables)), map[uint32]string{}, map[*envelope.Table]uint32{}
	for i, table := range tables {
		compiled[i], nameByOID[table.shape.oid], oids[table.Table.Table] = table.Table, table.String(), table.shape.oid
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
