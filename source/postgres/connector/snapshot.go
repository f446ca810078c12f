package connector

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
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
	repl, err := pg.ConnectForReplication(t.stop, t.address)
	if err != nil {
		return err
	}
	defer disconnect(repl)
	t.Logger.Info("preparing a snapshot, which waits for open transactions to end")
	at, exported, err := pg.NewSlot{Name: temporaryName(), Temporary: true}.Create(t.stop, repl)
	if err != nil {
		return pg.Classify(err)
	}
	return t.adoptSnapshot(t.stop, request, at, exported)
}

func temporaryName() string { return "tailrace_" + strings.ToLower(rand.Text()) }

func (t *task) adoptSnapshot(ctx context.Context, request debezium.SnapshotRequest, at pglogrepl.LSN, exported string) error {
	conn, err := t.connect(ctx)
	if err != nil {
		return err
	}
	settings := &t.settings.Snapshot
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
	if wanted {
		if err := t.rest(ctx, t.settings.Snapshot.Delay); err != nil {
			return err
		}
		if t.reached, err = t.logEnd(ctx); err != nil {
			return pg.Classify(err)
		}
		t.midSnapshot, t.stored = true, offset{}
		for err == nil && t.midSnapshot {
			if err = t.adoptSnapshot(ctx, t.settings.Snapshot.SnapshotRequest, t.reached, ""); err == nil {
				err = t.takeSnapshot(ctx)
			}
		}
	} else {
		err = t.emit.InitialNotifier().Notify(ctx, "SKIPPED")
	}
	if err == nil {
		t.Logger.InfoContext(ctx, "nothing more to do, since snapshot.mode asks for no stream")
		err = t.rest(ctx, math.MaxInt64)
	}
	return err
}

// takeSnapshot sends the pending snapshot. After a crash, the first goes on from its bookmark, and any other is taken again.
func (t *task) takeSnapshot(ctx context.Context) error {
	notifier := t.emit.InitialNotifier()
	if err := t.store(ctx); err != nil {
		return err
	}
	t.Output.Unresumable()
	if err := notifier.Notify(ctx, "STARTED"); err != nil {
		return err
	}
	outcome, err := "COMPLETED", t.readSnapshot(ctx, t.pending, notifier)
	if errors.Is(err, pg.ErrAltered) || errors.Is(err, errYielded) || errors.Is(err, errCutOff) {
		return t.cutSnapshotShort(ctx, err)
	}
	if isRefusal(err) && !t.midSnapshot { // a slip in a signal must not stop the stream for good
		t.Logger.ErrorContext(ctx, "the blocking snapshot is abandoned", "cause", err)
		outcome, err = "ABORTED", nil
	}
	if err != nil {
		return err
	}
	t.pending.close()
	return t.endSnapshot(ctx, outcome)
}

// endSnapshot stores an offset only once all that tells of the end has been sent.
func (t *task) endSnapshot(ctx context.Context, outcome string) (err error) {
	t.pending, t.retake, t.busy = nil, nil, true
	if t.midSnapshot {
		t.midSnapshot, t.agenda.First = false, nil
	} else {
		t.agenda.Blocking = t.agenda.Blocking[1:]
	}
	if t.settings.HeartbeatInterval > 0 {
		err = t.beat(ctx)
	}
	if err == nil {
		err = t.emit.InitialNotifier().Notify(ctx, outcome)
	}
	if err != nil {
		return err
	}
	return t.store(ctx)
}

// cutSnapshotShort ends a snapshot that has given way to DDL. The stream goes on up to a new snapshot,
// which reads the rest: from the bookmark, or from the start of a table that this one can no longer read.
func (t *task) cutSnapshotShort(ctx context.Context, cause error) error {
	t.Logger.WarnContext(ctx, "the snapshot has given way, and goes on in a new one", "because", cause)
	s := t.pending
	s.close()
	t.pending, t.retake, t.busy = nil, &bookmark{Done: s.done}, true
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

func (t *task) readSnapshot(ctx context.Context, s *snapshotRun, notifier debezium.Notifier) error {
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
		tables, err = debezium.InSnapshotOrder(t.settings, s.Tables, tables, func(t *table) debezium.TableName { return t.shape.TableName })
	}
	if err != nil {
		return pg.Classify(err)
	}
	if len(tables) == 0 && s.Tables != nil {
		t.Logger.WarnContext(ctx, "the snapshot reads nothing, since no captured table matches; a pattern must match all of schema.table", "patterns", s.Tables)
	}
	all := names(tables)
	if err := notifier.Notify(ctx, "DATA_COLLECTIONS_RESOLVED", "data_collections", strings.Join(slices.Sorted(slices.Values(all)), ",")); err != nil {
		return err
	}
	tables = slices.DeleteFunc(s.unsent(tables), func(t *table) bool {
		query, given := s.Queries[t.shape.TableName]
		return t.holdsSignals || (given && query == "")
	})
	byOID := map[uint32]string{}
	for _, table := range tables {
		byOID[table.shape.oid] = table.String()
	}
	estimates, err := s.Estimate(ctx, byOID)
	if err != nil {
		return err
	}
	t.Meter.Copying(estimates)
	defer t.Meter.Copied()
	hashed := names(tables)
	if t.settings.Records.Release.Since(3, 0) {
		java.HashOrder(hashed, func(name string) string { return name })
	}

	byDefinition := map[*envelope.Table]*table{}
	s.marker.Origin.PriorLSN = t.origin.PriorLSN
	var latest *table
	s.marker.Deliver = func(c *envelope.Change) error {
		table := byDefinition[c.Table]
		if table != latest && t.begun != nil {
			latest, t.begun[table.shape.oid] = table, true
		}
		return t.emit.Change(ctx, table.Table, c)
	}
	for _, table := range tables {
		byDefinition[table.Table.Table], s.marker.First = table, cmp.Or(s.marker.First, table.Table.Table)
		if err := notifier.Notify(ctx, "IN_PROGRESS", "current_collection_in_progress", table.String(), "data_collections", strings.Join(hashed, ",")); err != nil {
			return err
		}
		rows, err := t.readTable(ctx, s, table)
		if pg.HasCode(err, pgerrcode.InsufficientPrivilege) {
			err = check.WithFix(err, "grant the role SELECT on it, USAGE on its schema and, if it has policies, BYPASSRLS")
		}
		if err != nil {
			return fmt.Errorf("snapshot of table %s: %w", table, err)
		}
		t.Logger.InfoContext(ctx, "read", "table", table.String(), "rows", rows)
		err = notifier.Notify(ctx, "TABLE_SCAN_COMPLETED", "scanned_collection", table.String(), "data_collections", strings.Join(all, ","),
			"total_rows_scanned", strconv.Itoa(rows), "status", "SUCCEEDED")
		if err != nil {
			return err
		}
	}
	return s.marker.Finish()
}

func names(tables []*table) []string {
	all := make([]string, len(tables))
	for i, t := range tables {
		all[i] = t.String()
	}
	return all
}
