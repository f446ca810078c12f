package connector

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/debezium"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// bookmarkInterval paces the storing of bookmarks.
const bookmarkInterval = time.Second

var (
	// errYielded ends a first snapshot at its bookmark.
	errYielded = errors.New("a statement such as CREATE INDEX CONCURRENTLY waits for the snapshot to end")
	// errCutOff ends one that did not reach a bookmark in time, and so has lost its connections.
	errCutOff = errors.New("a statement such as CREATE INDEX CONCURRENTLY has waited for the snapshot to end")
)

// A bookmark is how far the first snapshot has been sent. After a crash, the stream brings what was
// sent up to a new snapshot, and that sends the rest. It also sends again each row that has been
// written since, which may have moved from a page that was unread to one that was not.
type bookmark struct {
	// Done are the tables that have been sent whole.
	Done []uint32 `json:"done,omitempty"`
	// Table has been sent up to Page, while it was stored in Files.
	Table uint32 `json:"table,omitempty"`
	Page  int64  `json:"page,omitempty"`
	Files string `json:"files,omitempty"`
	// Horizon is the oldest transaction that the first snapshot of Table may not have seen.
	Horizon uint32 `json:"horizon,omitempty"`
}

// readTable returns the number of rows that it has read.
func (t *task) readTable(ctx context.Context, s *snapshotRun, table *table) (rows int, err error) {
	var sendErr error
	held := debezium.NewRowSpool(len(table.Key) == 0 && s.stored.Table != table.shape.oid, func(row envelope.Row) error {
		if sendErr = s.marker.Take(table.Table.Table, row); sendErr == nil && s.passed != nil {
			sendErr = t.storeBookmark(ctx, s) // only now has the marker let go of all before it
		}
		return sendErr
	})
	defer held.Close()
	s.marker.CopyHeld()
	scan := pg.Scan{OID: table.shape.oid, Table: table.Table.Table, Query: table.selectAll(nil), Row: func(row envelope.Row) error {
		rows++
		t.Alive()
		return held.Add(row)
	}}
	if override := s.Queries[table.shape.TableName]; override != "" {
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
		return rows, errCutOff
	}
	if err == nil {
		err = held.Flush()
	}
	if err != nil {
		return rows, err
	}
	s.done = append(s.done, table.shape.oid)
	if s.resumable {
		s.passed = &bookmark{Done: s.done}
	}
	return rows, nil
}

// resumeTable has a scan keep a bookmark, and go on from the stored one if that still holds.
func (t *task) resumeTable(ctx context.Context, s *snapshotRun, table *table, scan *pg.Scan, held *debezium.RowSpool) error {
	extent, err := s.Measure(ctx, scan) // a rewrite before or after this fails the scan
	if err != nil {
		return err
	}
	at := bookmark{Done: s.done, Table: scan.OID, Files: extent.Files, Horizon: s.horizon}
	switch stored := s.stored; {
	case stored.Table != scan.OID:
	case !extent.SystemColumns:
		t.Logger.WarnContext(ctx, "the role may no longer read the table's system columns, so it is read from its start", "table", table.String())
	case stored.Files != extent.Files:
		t.Logger.WarnContext(ctx, "the table was rewritten since its snapshot was cut short, and is read from its start", "table", table.String())
	default:
		t.Logger.InfoContext(ctx, "going on with the snapshot", "table", table.String(), "from_page", stored.Page, "pages", extent.Pages)
		written := *scan
		written.Query = table.selectAll(nil, fmt.Sprintf("ctid < '(%d,0)' AND age(xmin) <= age('%d'::xid)", stored.Page, stored.Horizon))
		if err := s.Read(ctx, written); err != nil {
			return err
		}
		scan.From, at.Horizon = stored.Page, stored.Horizon
	}
	scan.Passed = func(page int64) {
		at.Page = page
		if !held.Holding() {
			s.passed = new(at)
		}
	}
	return nil
}

func (t *task) storeBookmark(ctx context.Context, s *snapshotRun) error {
	passed := s.passed
	s.passed = nil
	if s.isAwaited() {
		t.agenda.First = passed
		return errYielded
	}
	if time.Since(t.StoredAt) < min(bookmarkInterval, t.StoreInterval) {
		return nil
	}
	t.agenda.First = passed
	return t.StoreInSnapshot(ctx, t.Offset())
}

func (s *snapshotRun) isAwaited() bool {
	select {
	case <-s.awaited:
		return true
	default:
		return false
	}
}

// awaitsRows reports whether a table's changes are left to the first snapshot, which has given way before sending
// any of its rows. Without a key, a consumer could not tell that the snapshot has those changes too.
func (t *task) awaitsRows(table *table) bool {
	if !t.midSnapshot || t.begun == nil || len(table.Key) > 0 || t.retake == nil {
		return false
	}
	_, overridden := t.Settings().Snapshot.Queries[table.shape.TableName] // and so may leave out rows
	return !overridden && !table.holdsSignals && !t.begun[table.shape.oid] && !slices.Contains(t.retake.Done, table.shape.oid) && t.snapshotsAtFirst(table.shape.TableName)
}

// unsent leaves out the tables that an earlier run has sent whole.
func (s *snapshotRun) unsent(tables []*table) []*table {
	s.done = slices.Clone(s.stored.Done)
	return slices.DeleteFunc(tables, func(t *table) bool { return slices.Contains(s.done, t.shape.oid) })
}
