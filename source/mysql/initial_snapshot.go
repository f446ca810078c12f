package mysql

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
	"github.com/tailrace-cdc/tailrace/source/mysql/ddl"
)

// A snapshotReader knows the definitions that its tables had at its position.
type snapshotReader struct {
	*binlog.Snapshot
	definitions map[ddl.Name]definition
	// problems has why the others are not known.
	problems map[ddl.Name]error
}

// busyPause follows a snapshot that could not have its lock.
const busyPause = 5 * time.Second

// awaitSnapshot tries until it has its lock.
func (s *Source) awaitSnapshot(ctx context.Context, picks func(ddl.Name) bool) (*snapshotReader, error) {
	for {
		snap, err := s.takeSnapshot(ctx, picks)
		if !errors.Is(err, binlog.ErrBusy) {
			return snap, err
		}
		s.log.WarnContext(ctx, "the copy waits", "because", err, "retry_in", busyPause)
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(busyPause):
		}
	}
}

func (s *Source) takeSnapshot(ctx context.Context, picks func(ddl.Name) bool) (_ *snapshotReader, err error) {
	snap := &snapshotReader{definitions: map[ddl.Name]definition{}, problems: map[ddl.Name]error{}}
	if snap.Snapshot, err = s.server.Snapshot(ctx, picks); err != nil {
		return nil, err
	}
	snap.RowsPerSecond = s.cfg.CopyRate
	for _, table := range snap.Tables {
		if snap.definitions[table.Name], err = s.readDefinition(ctx, table.Name); binlog.IsTablesOwn(err) {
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

// has reports false for a table that surely did not exist at its position.
func (s *snapshotReader) has(name ddl.Name) bool {
	return s.Saw(name) || s.lists(name)
}

func (s *snapshotReader) lists(name ddl.Name) bool {
	_, found := slices.BinarySearchFunc(s.Tables, name, binlog.Listed.Compare)
	return found
}

// loadDefinition gives a tracker its definition, or reports why it cannot be copied from the snapshot.
func (s *snapshotReader) loadDefinition(t *tableState) error {
	if s.Saw(t.Key()) {
		return binlog.ErrAltered
	} else if err := s.problems[t.Key()]; err != nil {
		return err
	} else if err := t.adoptDefinition(s.definitions[t.Key()]); err != nil {
		return rejectedError{err}
	}
	return nil
}

// read hands on the rows of a wire's table, and then nil if it leaves some out. The first error concerns that table alone.
func (s *snapshotReader) read(ctx context.Context, mapper *rowMapper, take func(envelope.Row) error) (rows int, tableErr, err error) {
	mapper.change.Op = envelope.Read
	// An error of the callback would end the snapshot, for the other tables too.
	err = s.Read(ctx, nameOf(mapper.change.Table), "", mapper.reader, func(row envelope.Row, err error) error {
		if tableErr != nil {
			return nil //nolint:nilerr // the rest is read and dropped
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
	if binlog.IsTablesOwn(err) {
		return rows, err, nil
	}
	return rows, tableErr, err
}

// handleSnapshotError deals with a table that a snapshot could not read.
func (set *tableSet) handleSnapshotError(ctx context.Context, t *tableState, tableErr error) {
	if errors.Is(tableErr, binlog.ErrAltered) {
		set.RequestResnapshot(ctx, t, tableErr.Error(), 0)
		t.NotBefore, t.yielded = time.Now().Add(tablestate.RestartPause), errors.Is(tableErr, binlog.ErrYielded)
		return
	}
	t.Wanted = false
	set.Quarantine(ctx, t, tableErr, 0)
}

func (s *Source) reportEstimates(snap *snapshotReader) {
	if s.cfg.Copying != nil {
		s.cfg.Copying(snap.Estimates())
	}
}

// initialSnapshot delivers every table as one snapshot sees it, and returns where the stream follows on.
func (set *tableSet) initialSnapshot(ctx context.Context, out *tablestate.SequencedReceiver) (at binlog.Position, err error) {
	snap, err := set.awaitSnapshot(ctx, set.includes)
	if err != nil {
		return at, err
	}
	defer snap.Close()
	if err := out.Copy(ctx); err != nil {
		return at, err
	}
	set.reportEstimates(snap)
	marks := &snapshot.Marker{Origin: snap.Origin, Deliver: func(c *envelope.Change) error { return out.Change(ctx, c) }}
	vanished := slices.DeleteFunc(set.Sorted(), func(t *tableState) bool { return snap.lists(t.Key()) })
	later, atCreation := len(set.ByKey) > 0, set.readResolved()
	for _, t := range set.Sorted() {
		t.setDefinition(t.meta.Definition) // The Config may have new exclusions.
	}
	for i, table := range snap.Tables {
		t := set.ByKey[table.Name]
		if t == nil {
			t = set.newTableState(table.Name, snap.At.String())
			t.meta.AddedLater, set.ByKey[table.Name] = later || atCreation.mayBeCopy(table.Name, snap.definitions[table.Name].Table), t
			t.inheritByColumnTypes(snap.definitions[table.Name].Table, vanished)
		}
		if err := set.readTable(ctx, snap, t, marks, i == 0); err != nil {
			return at, err
		}
	}
	for _, t := range vanished {
		if err := set.handleVanished(ctx, snap, t); err != nil {
			return at, err
		}
	}
	for _, name := range snap.Named() { // one that is only renamed for a while is in no list
		set.addIfSelected(ctx, name, snap.At.String())
	}
	if err := marks.Finish(); err != nil {
		return at, err
	}
	return snap.At, out.Commit(ctx, envelope.Checkpoint{Position: set.position(snap.At), Tables: set.checkpointTables()})
}

// handleVanished deals with a table that the mirror has, and a snapshot of everything does not list.
func (set *tableSet) handleVanished(ctx context.Context, snap *snapshotReader, t *tableState) error {
	if !set.isStillSelected(t, t.Key()) {
		set.Deselect(ctx, t)
		return nil
	}
	t.setDefinition(nil)
	if snap.Saw(t.Key()) {
		set.handleSnapshotError(ctx, t, binlog.ErrAltered)
	} else if err := set.dropIfGone(ctx, t); err != nil {
		return err
	}
	t.Revise(func(e *envelope.Table) { e.Copy = 0 })
	return nil
}

func (set *tableSet) readTable(ctx context.Context, snap *snapshotReader, t *tableState, marks *snapshot.Marker, first bool) (err error) {
	tableErr, rows, former := snap.loadDefinition(t), 0, t.Current
	if tableErr != nil && !isRejected(tableErr) { // The stored definition is not that of the snapshot's position.
		t.setDefinition(nil)
	}
	t.Current, t.Wanted = t.newLineage(t.Current.Version+1, envelope.Following), false
	if tableErr == nil {
		mapper := t.newMapper(t.Current)
		if first {
			marks.First = mapper.change.Table
		}
		if err := marks.Deliver(&envelope.Change{Table: t.Current, Op: envelope.Truncate, Origin: snap.Origin}); err != nil {
			return err
		}
		rows, tableErr, err = snap.read(ctx, mapper, func(row envelope.Row) error {
			if row == nil {
				return marks.Flush()
			}
			return marks.Take(mapper.change.Table, row)
		})
	}
	if tableErr != nil {
		t.Revise(func(e *envelope.Table) { e.ID, e.Copy, e.Columns, e.Key = former.ID, 0, former.Columns, former.Key })
		set.handleSnapshotError(ctx, t, tableErr)
	} else if err == nil {
		set.DropIfReplaced(t, former)
		t.meta.Replacement = ""
		t.Revise(func(*envelope.Table) {})
		set.log.InfoContext(ctx, "copied", "table", t.Current.String(), "rows", rows)
	}
	return err
}
