package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/internal/retry"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A snapshotReader is a transaction snapshot, with the definitions that its tables had at its position.
type snapshotReader struct {
	*binlog.Snapshot
	definitions map[ddl.Name]definition
	// problems says, for each table without a definition, why it has none.
	problems map[ddl.Name]error
}

// busyPause is the wait after a snapshot has failed to get its lock.
const busyPause = 5 * time.Second

// awaitSnapshot takes a transaction snapshot of the tables that picks accepts, and tries again until it gets the lock.
func (s *Source) awaitSnapshot(ctx context.Context, picks func(ddl.Name) bool) (*snapshotReader, error) {
	for {
		snap, err := s.takeSnapshot(ctx, picks)
		if !errors.Is(err, binlog.ErrBusy) {
			return snap, err
		}
		s.log.WarnContext(ctx, "the snapshot waits", "because", err, "retry_in", busyPause)
		if retry.Sleep(ctx, busyPause) != nil {
			return nil, err
		}
	}
}

func (s *Source) takeSnapshot(ctx context.Context, picks func(ddl.Name) bool) (_ *snapshotReader, err error) {
	snap := &snapshotReader{definitions: map[ddl.Name]definition{}, problems: map[ddl.Name]error{}}
	if snap.Snapshot, err = s.server.Snapshot(ctx, picks, s.cfg.CopyConnections); err != nil {
		return nil, err
	}
	snap.RowsPerSecond = s.cfg.CopyRate
	for _, table := range snap.Tables {
		if snap.definitions[table.Name], err = s.readDefinition(ctx, table.Name); binlog.IsTableError(err) {
			snap.problems[table.Name], err = err, nil
		} else if err != nil {
			break
		}
	}
	if err == nil {
		err = snap.Advance(ctx)
	}
	if err != nil {
		snap.Close()
		return nil, err
	}
	return snap, nil
}

// has reports whether a table may have existed at the snapshot's position.
func (s *snapshotReader) has(name ddl.Name) bool {
	return s.Saw(name) || s.lists(name)
}

func (s *snapshotReader) lists(name ddl.Name) bool {
	_, found := slices.BinarySearchFunc(s.Tables, name, binlog.Listed.Compare)
	return found
}

// loadDefinition gives a table the definition that the snapshot has, or says why the snapshot cannot read the table.
func (s *snapshotReader) loadDefinition(t *tableState) error {
	if s.Saw(t.Key()) {
		return binlog.ErrAltered
	} else if err := s.problems[t.Key()]; err != nil {
		return err
	} else if err := t.adoptDefinition(s.definitions[t.Key()]); err != nil {
		return rejectedError{err}
	}
	for _, key := range t.meta.CascadeParents {
		if key.Own != nil && s.Saw(key.Parent) { // The parent's definition is of a later position.
			key.Own.ParentDefinition = nil
		}
	}
	return nil
}

var (
	errUnloggedDDL = errors.New("it is no longer as the binlog has left it")
	errReordered   = fmt.Errorf("the order of its key has changed: %w", binlog.ErrAltered)
)

// agreesWith reports whether the snapshot has a table with the columns of its stored definition.
func (s *snapshotReader) agreesWith(t *tableState) bool {
	now := s.definitions[t.Key()].Table
	return now != nil && slices.EqualFunc(now.Columns, t.meta.Definition.Columns, func(a, b ddl.Column) bool {
		return strings.EqualFold(a.Name, b.Name) && a.Type == b.Type
	})
}

// openScan returns a scan of the rows of a mapper's table after a cursor, or else nil and an error. tableErr concerns
// that table alone, whereas err ends the snapshot.
func (s *snapshotReader) openScan(ctx context.Context, mapper *rowMapper, after *binlog.Cursor) (_ *binlog.Scan, tableErr, err error) {
	switch scan, err := s.NewScan(ctx, nameOf(mapper.change.Table), "", mapper.reader); {
	case binlog.IsTableError(err):
		return nil, err, nil
	case err != nil:
		return nil, nil, err
	case !scan.Resume(after):
		return nil, errReordered, nil
	default:
		return scan, nil, nil
	}
}

// mayGoOn reports whether a table whose scan has failed can be read on from a cursor, in another transaction snapshot.
func mayGoOn(tableErr error, cursor *binlog.Cursor) bool {
	return errors.Is(tableErr, binlog.ErrAltered) && !errors.Is(tableErr, errReordered) && !cursor.IsZero()
}

// readScan passes the rows of a scan to take, followed by nil if it rejects a row and so leaves out the rest.
func readScan(ctx context.Context, scan *binlog.Scan, mapper *rowMapper, take func(envelope.Row) error) (rows int, tableErr, err error) {
	mapper.change.Op = envelope.Read
	// An error of the callback would end the snapshot, for the other tables too.
	err = scan.Read(ctx, func(row envelope.Row, err error) error {
		if tableErr != nil {
			return nil //nolint:nilerr // The remaining rows are read and discarded.
		}
		mapper.change.After = row
		if err == nil {
			err = mapper.check()
		}
		if err = mapper.classify(err); isRejected(err) {
			tableErr, row = err, nil
		} else if err != nil {
			return err
		}
		rows++
		return take(row)
	})
	if binlog.IsTableError(err) {
		return rows, cmp.Or(tableErr, err), nil
	}
	return rows, tableErr, err
}

// reportEstimates announces the tables of a snapshot that are about to be read.
func (set *tableSet) reportEstimates(snap *snapshotReader, reads func(*tableState) bool) {
	if set.cfg.Copying == nil {
		return
	}
	estimates := snap.Estimates()
	for _, table := range snap.Tables {
		if t := set.ByKey[table.Name]; t == nil || !reads(t) {
			delete(estimates, table.String())
		}
	}
	set.cfg.Copying(estimates)
}
