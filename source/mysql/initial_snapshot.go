package mysql

import (
	"context"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// initialSnapshot delivers every table as one transaction snapshot sees it, and returns the position at which the
// replication stream follows on.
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
		t.setDefinition(t.meta.Definition) // The options may have new exclusions.
	}
	for _, table := range snap.Tables { // A copy of a guarded column may come before the column itself.
		set.addMatches(table.Name, snap.definitions[table.Name].Table)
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
	for _, name := range snap.Named() { // A table that has another name only for a while is in no list.
		set.addIfSelected(ctx, name, snap.At.String())
	}
	if err := marks.Finish(); err != nil {
		return at, err
	}
	return snap.At, out.Commit(ctx, envelope.Checkpoint{Position: set.position(snap.At), Tables: set.checkpointTables()})
}

// handleVanished deals with a table that the mirror has, but that a snapshot of every table does not list.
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

// readTable delivers one table of the initial snapshot as a new lineage.
func (set *tableSet) readTable(ctx context.Context, snap *snapshotReader, t *tableState, marks *snapshot.Marker, first bool) (err error) {
	tableErr, rows, former := snap.loadDefinition(t), 0, t.Current
	if tableErr != nil && !isRejected(tableErr) { // The stored definition is not that of the snapshot's position.
		t.setDefinition(nil)
	}
	t.Current, t.ResnapshotWanted = t.newLineage(t.Current.Version+1, envelope.Following), false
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
