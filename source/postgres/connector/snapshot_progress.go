package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// progressInterval is the time between two snapshot checkpoints, unless the worker asks for a shorter one.
const progressInterval = time.Second

var (
	// errYielded ends a snapshot at a point from which it can resume.
	errYielded = errors.New("a statement such as CREATE INDEX CONCURRENTLY waits for the snapshot to end")
	// errYieldedLate ends a snapshot that did not reach such a point in time, and so has lost its connections.
	errYieldedLate = errors.New("a statement such as CREATE INDEX CONCURRENTLY has waited for the snapshot to end")
)

// snapshotProgress is how far a snapshot has been sent. After a crash, the replication stream brings the rows
// that were sent up to date with a new snapshot, which then sends the rest. The new snapshot also repeats each row that
// has been written since, because such a row may have moved from an unread page to one that was read.
type snapshotProgress struct {
	// Done are the tables that have been sent whole.
	Done []uint32 `json:"done,omitempty"`
	// Table has been sent up to Page, while it was stored in Files.
	Table uint32 `json:"table,omitempty"`
	Page  int64  `json:"page,omitempty"`
	Files string `json:"files,omitempty"`
	// Horizon is the oldest transaction that the first snapshot of Table may not have seen.
	Horizon uint32 `json:"horizon,omitempty"`
}

// readTable sends one table's rows, and returns how many it has read.
func (t *task) readTable(ctx context.Context, s *snapshotRun, table *table) (rows int, err error) {
	var sendErr error
	held := debezium.NewRowSpool(len(table.Key) == 0 && s.stored.Table != table.schema.oid, func(row envelope.Row) error {
		if sendErr = s.marker.Take(table.Table.Table, row); sendErr == nil && s.passed != nil {
			sendErr = t.storeProgress(ctx, s) // Only at this point has the marker sent every row before that progress.
		}
		return sendErr
	})
	defer held.Close()
	s.marker.CopyHeld()
	scan := pg.Scan{OID: table.schema.oid, Table: table.Table.Table, Query: table.selectAll(nil), Row: func(row envelope.Row) error {
		rows++
		t.Alive()
		return held.Add(row)
	}}
	if override := s.Queries[table.schema.TableName]; override != "" {
		err = pg.ReleasingLocks(ctx, s.Conn, func() (err error) {
			scan.Query, err = table.selectFrom(ctx, s.Conn, override)
			return err
		})
		scan.Whole = true
	} else if s.resumable {
		err = t.resumeTable(ctx, s, table, &scan, held)
	}
	if err == nil {
		err = s.Read(ctx, scan)
	}
	if err != nil && sendErr == nil && s.isAwaited() && !errors.Is(err, pg.ErrAltered) {
		t.setbacks++
		return rows, errYieldedLate
	}
	if err == nil {
		err = held.Flush()
	}
	if err != nil {
		return rows, err
	}
	s.done = append(s.done, table.schema.oid)
	if s.resumable {
		s.passed, t.setbacks = &snapshotProgress{Done: s.done}, 0
		t.startYielding(ctx, s)
	}
	return rows, nil
}

// startYielding has a snapshot watch for sessions that wait for it, unless it does so already or may not yield.
func (t *task) startYielding(ctx context.Context, s *snapshotRun) {
	if s.resumable && s.stopYielding == nil && t.setbacks < pg.MaxSetbacks {
		s.awaited, s.stopYielding = s.YieldSnapshot(ctx)
	}
}

// resumeTable makes a scan record its progress, and resume from the stored progress if that is still valid.
func (t *task) resumeTable(ctx context.Context, s *snapshotRun, table *table, scan *pg.Scan, held *debezium.RowSpool) error {
	extent, err := s.Measure(ctx, scan) // A rewrite of the table before or after this fails the scan.
	if err != nil {
		return err
	}
	at := snapshotProgress{Done: s.done, Table: scan.OID, Files: extent.Files, Horizon: s.horizon}
	switch stored := s.stored; {
	case stored.Table != scan.OID:
	case !extent.SystemColumns:
		t.Logger.WarnContext(ctx, "the role may no longer read the table's system columns, so it is read from its start", "table", table.String())
	case stored.Files != extent.Files:
		t.Logger.WarnContext(ctx, "the table was rewritten since its snapshot was interrupted, and is read from its start", "table", table.String())
	default:
		t.Logger.InfoContext(ctx, "resuming the snapshot", "table", table.String(), "from_page", stored.Page, "pages", extent.Pages)
		written := *scan
		written.Query = table.selectAll(nil, fmt.Sprintf("ctid < '(%d,0)' AND age(xmin) <= age('%d'::xid)", stored.Page, stored.Horizon))
		if err := s.Read(ctx, written); err != nil {
			return err
		}
		scan.From, at.Horizon = stored.Page, stored.Horizon
	}
	scan.Progress = func(page int64) {
		at.Page = page
		if !held.Holding() {
			s.passed = new(at)
		}
	}
	return nil
}

// storeProgress stores a snapshot checkpoint if one is due. It also ends the snapshot there if the task is stopping, or
// with errYielded if another session waits for it.
func (t *task) storeProgress(ctx context.Context, s *snapshotRun) error {
	passed, stopping, awaited := s.passed, t.Stopping(), s.isAwaited()
	s.passed = nil
	if !stopping && !awaited && time.Since(t.StoredAt) < min(progressInterval, t.StoreInterval) {
		return nil
	}
	t.snapshots.Progress, t.setbacks = passed, 0
	switch {
	case stopping:
		return cmp.Or(t.store(ctx), debezium.ErrStopped)
	case awaited:
		return errYielded
	default:
		t.startYielding(ctx, s)
		return t.StoreInSnapshot(ctx, t.Offset())
	}
}

func (s *snapshotRun) isAwaited() bool {
	select {
	case <-s.awaited:
		return true
	default:
		return false
	}
}

// awaitsRows reports whether a table's changes are left to the initial snapshot, which has yielded before sending any
// of the table's rows. Without a key, a consumer could not tell that the snapshot includes those changes too.
func (t *task) awaitsRows(table *table) bool {
	if !t.midSnapshot || t.begun == nil || len(table.Key) > 0 || t.interrupted == nil {
		return false
	}
	_, overridden := t.Settings().Snapshot.Queries[table.schema.TableName] // Such a query may leave out rows.
	return !overridden && !table.holdsSignals && !t.begun[table.schema.oid] &&
		!slices.Contains(t.interrupted.Done, table.schema.oid) && t.inInitialSnapshot(table.schema.TableName)
}

// unsent returns the tables that no earlier snapshot has sent whole.
func (s *snapshotRun) unsent(tables []*table) []*table {
	s.done = slices.Clone(s.stored.Done)
	return slices.DeleteFunc(tables, func(t *table) bool { return slices.Contains(s.done, t.schema.oid) })
}
