package debezium

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Outcome is how an initial or a blocking snapshot has ended. Its value is the type of the notification that says so.
type Outcome string

// These are the outcomes of a snapshot.
const (
	Completed Outcome = "COMPLETED"
	Aborted   Outcome = "ABORTED"
	Skipped   Outcome = "SKIPPED"
	// Unfinished is for a snapshot that leaves tables to a later one. It has no notification.
	Unfinished Outcome = ""
)

// BeginSnapshot stores the offset that a crash during the snapshot would resume from, and announces the snapshot.
func (t *Task[O]) BeginSnapshot(ctx context.Context, offset O) error {
	if err := t.StoreInSnapshot(ctx, offset); err != nil {
		return err
	}
	return t.Emit.initialNotifier().Notify(ctx, "STARTED")
}

// StoreInSnapshot is Store for an offset that a snapshot's records follow. No offset can tell how far those have come,
// so the output may release them by itself.
func (t *Task[O]) StoreInSnapshot(ctx context.Context, offset O) error {
	if err := t.Store(ctx, offset); err != nil {
		return err
	}
	t.Output.Unresumable()
	return nil
}

// EndSnapshot announces a snapshot's outcome, and then stores the offset that follows the snapshot. In the other
// order, a crash between the two would lose the notification.
func (t *Task[O]) EndSnapshot(ctx context.Context, outcome Outcome, offset O) error {
	t.Busy = true
	if err := t.NotifyOutcome(ctx, outcome); err != nil {
		return err
	}
	return t.Store(ctx, offset)
}

// NotifyOutcome announces a snapshot's outcome, and stores nothing. It is for a snapshot that has never begun.
func (t *Task[O]) NotifyOutcome(ctx context.Context, outcome Outcome) error {
	if outcome == Unfinished {
		return nil
	}
	return t.Emit.initialNotifier().Notify(ctx, string(outcome))
}

// NotifyTables announces which tables a snapshot covers.
func (t *Task[O]) NotifyTables(ctx context.Context, names []string) error {
	return t.Emit.initialNotifier().Notify(ctx, "DATA_COLLECTIONS_RESOLVED", "data_collections", strings.Join(names, ","))
}

// ErrTablePostponed is returned by Scan.Read for a table that a later snapshot will read.
var ErrTablePostponed = errors.New("the table is left to a later snapshot")

// Scan is the part of an initial or a blocking snapshot that sends the rows. It reads one table after another, and
// reports its progress in notifications, logs and metrics.
type Scan struct {
	// Estimates has the approximate number of rows in each table, by the table's name.
	Estimates map[string]uint64
	// InProgressNames and CompletedNames are the data_collections of the notifications before and after each table.
	// Their order varies between Debezium's connectors and releases.
	InProgressNames, CompletedNames []string
	// Read passes the rows of the table at an index to a snapshot.Marker, which gives the first and last ones their marks.
	// It returns how many it has read.
	Read func(index int) (rows int, err error)
	// Finish is called after the last table, and sends the row that the marker still holds.
	Finish func() error

	tables       []*Table
	byDefinition map[*envelope.Table]*Table
}

// NewScan returns a scan that reads the given tables in order.
func NewScan(tables []*Table) *Scan {
	s := &Scan{tables: tables, byDefinition: make(map[*envelope.Table]*Table, len(tables))}
	for _, table := range tables {
		s.byDefinition[table.Table] = table
	}
	return s
}

// First returns the table whose first row is marked as the snapshot's first, or nil if the scan has no tables.
func (s *Scan) First() *envelope.Table {
	if len(s.tables) == 0 {
		return nil
	}
	return s.tables[0].Table
}

// SendRow sends a marked row of one of a scan's tables.
func (t *Task[O]) SendRow(ctx context.Context, s *Scan, c *envelope.Change) error {
	return t.Emit.Change(ctx, s.byDefinition[c.Table], c)
}

// RunScan reads each of a scan's tables. It stops at the first error other than ErrTablePostponed.
func (t *Task[O]) RunScan(ctx context.Context, s *Scan) error {
	t.Meter.SnapshotStarted(s.Estimates)
	defer t.Meter.SnapshotsEnded()
	notifier := t.Emit.initialNotifier()
	inProgress, completed := strings.Join(s.InProgressNames, ","), strings.Join(s.CompletedNames, ",")
	for i, table := range s.tables {
		name := table.String()
		if err := notifier.Notify(ctx, "IN_PROGRESS", "current_collection_in_progress", name, "data_collections", inProgress); err != nil {
			return err
		}
		rows, err := s.Read(i)
		if errors.Is(err, ErrTablePostponed) {
			continue
		}
		if err != nil {
			return fmt.Errorf("snapshot of table %s: %w", name, err)
		}
		t.Logger.InfoContext(ctx, "read", "table", name, "rows", rows)
		err = notifier.Notify(ctx, "TABLE_SCAN_COMPLETED", "scanned_collection", name, "data_collections", completed,
			"total_rows_scanned", strconv.Itoa(rows), "status", "SUCCEEDED")
		if err != nil {
			return err
		}
	}
	return s.Finish()
}
