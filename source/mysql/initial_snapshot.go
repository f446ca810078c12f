package mysql

import (
	"context"

	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/snapshot"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

const (
	// maxStarts is how often one run begins to read a table in its initial snapshot. maxStalls is how many transaction
	// snapshots in a row may fail to get further in a table. Past either, the table is left to a re-snapshot, so that
	// the other tables need not wait for it.
	maxStarts, maxStalls = 2, 3
)

// A fullSnapshot delivers every table as of one position. It reads them in one transaction snapshot, unless that ends
// with its process or yields to DDL. Then it moves on to another, and brings the rows so far up to date from the binlog.
//
// A table that is Following has been read to its end, except for partial. Any other table has no rows yet.
type fullSnapshot struct {
	*tableSet
	out   *tablestate.SequencedReceiver
	snap  *snapshotReader // nil until it is taken
	marks snapshot.Marker

	// partial is the table that is being read, or nil. cursor is zero, or the place up to which it has been delivered.
	partial *tableState
	cursor  binlog.Cursor
	starts  map[*tableState]int
	stalls  int

	// dropped holds the entries of the dropped tables, which the commit has to list.
	dropped []*envelope.Table
	saving  savePacer
	// saved is set once the receiver has a snapshot checkpoint.
	saved bool
}

// initialSnapshot takes a snapshot of every table, or goes on with the one of a snapshot checkpoint. It returns the
// tables, and the position at which the replication stream follows on.
func (s *Source) initialSnapshot(ctx context.Context, from envelope.Checkpoint, out *tablestate.SequencedReceiver) (_ *tableSet, at binlog.Position, err error) {
	c := &fullSnapshot{out: out, saved: from.Draft != nil, starts: map[*tableState]int{}}
	defer c.close()
	if progress := s.readProgress(ctx, from.Draft); progress != nil {
		err = c.resume(ctx, s, from.Draft.Tables, progress)
	} else if c.tableSet, err = restoreTableSet(s, from.Tables); err == nil {
		err = c.begin(ctx)
	}
	if err == nil {
		err = c.readTables(ctx)
	}
	for err == nil && c.partial != nil {
		if err = c.moveOn(ctx, c.snap.At); err == nil {
			err = c.readTables(ctx)
		}
	}
	if err != nil {
		return nil, at, err
	}
	return c.tableSet, c.snap.At, c.finish(ctx)
}

func (c *fullSnapshot) close() {
	c.saving.stop()
	if c.snap != nil {
		c.snap.Close()
		c.snap = nil
	}
}

// takeNext replaces the transaction snapshot.
func (c *fullSnapshot) takeNext(ctx context.Context) (err error) {
	if c.snap != nil {
		c.snap.Close()
	}
	if c.snap, err = c.awaitSnapshot(ctx, c.includes); err != nil {
		return err
	}
	c.snap.LogIfFewer(ctx, c.log, c.cfg.CopyConnections)
	c.marks = snapshot.Marker{Origin: c.snap.Origin, Deliver: func(change *envelope.Change) error { return c.out.Change(ctx, change) }}
	c.saving.start()
	return nil
}

// begin takes the first transaction snapshot, and has every table wait for its rows.
func (c *fullSnapshot) begin(ctx context.Context) error {
	if err := c.takeNext(ctx); err != nil {
		return err
	}
	if err := c.out.Copy(ctx); err != nil {
		return err
	}
	snap := c.snap
	vanished := slices.DeleteFunc(c.Sorted(), func(t *tableState) bool { return snap.lists(t.Key()) })
	later, atCreation := len(c.ByKey) > 0, c.readResolved()
	for _, t := range c.Sorted() {
		t.setDefinition(t.meta.Definition) // The options may have new exclusions.
	}
	for _, table := range snap.Tables { // A copy of a guarded column may come before the column itself.
		c.addMatches(table.Name, snap.definitions[table.Name].Table)
	}
	for _, table := range snap.Tables {
		t := c.ByKey[table.Name]
		if t == nil {
			t = c.newTableState(table.Name, snap.At.String())
			t.meta.AddedLater, c.ByKey[table.Name] = later || atCreation.mayBeCopy(table.Name, snap.definitions[table.Name].Table), t
			t.inheritByColumnTypes(snap.definitions[table.Name].Table, vanished)
		}
		c.prepare(ctx, t)
	}
	for _, t := range vanished {
		if err := c.handleVanished(ctx, snap, t); err != nil {
			return err
		}
	}
	return nil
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

// prepare gives a table the definition of the transaction snapshot, and queues it to be read. From here on, its
// exclusions follow their columns through DDL, even if the table is only read in a later run.
func (c *fullSnapshot) prepare(ctx context.Context, t *tableState) {
	tableErr := c.snap.loadDefinition(t)
	if tableErr == nil {
		t.queued, t.ResnapshotWanted = true, true
		t.Revise(func(e *envelope.Table) {
			e.Status, e.Reason, e.Copy, e.Connector = envelope.Copying, tablestate.ReasonNew, 0, c.server.Connector()
		})
		return
	}
	if !isRejected(tableErr) { // The stored definition is not that of the snapshot's position.
		t.setDefinition(nil)
	}
	c.skipTable(ctx, t, t.beginLineage(), tableErr)
}

// beginLineage gives the table a lineage for its initial snapshot, and returns its former entry.
func (t *tableState) beginLineage() (former *envelope.Table) {
	former = t.Current
	t.Current, t.ResnapshotWanted, t.queued = t.newLineage(former.Version+1, envelope.Following), false, false
	return former
}

// skipTable discards a table's rows so far. The table is quarantined, or waits for another snapshot.
func (c *fullSnapshot) skipTable(ctx context.Context, t *tableState, former *envelope.Table, tableErr error) {
	t.Revise(func(e *envelope.Table) { e.ID, e.Copy, e.Columns, e.Key = former.ID, 0, former.Columns, former.Key })
	c.handleSnapshotError(ctx, t, tableErr)
}

// readTables reads the rest of the partial table, and then the queued ones. It leaves a table partial, and the later
// ones unread, if that table has to go on in another transaction snapshot.
func (c *fullSnapshot) readTables(ctx context.Context) error {
	c.reportEstimates(c.snap, func(t *tableState) bool { return t.queued || t == c.partial })
	if t := c.partial; t != nil {
		c.log.InfoContext(ctx, "resuming the snapshot", "table", t.Current.String())
		if err := c.readRows(ctx, t, t.Current); err != nil {
			return err
		}
	}
	for _, table := range c.snap.Tables {
		t := c.ByKey[table.Name]
		if t == nil || !t.queued || c.partial != nil {
			continue
		}
		former := t.beginLineage()
		c.starts[t]++
		if err := c.out.Change(ctx, &envelope.Change{Table: t.Current, Op: envelope.Truncate, Origin: c.snap.Origin}); err != nil {
			return err
		}
		if err := c.readRows(ctx, t, former); err != nil {
			return err
		}
	}
	return nil
}

// readRows delivers a table's rows after the cursor.
func (c *fullSnapshot) readRows(ctx context.Context, t *tableState, former *envelope.Table) error {
	c.partial = t
	rows, tableErr, err := c.scanRows(ctx, t)
	if err != nil {
		return err
	}
	if c.stalls++; rows > 0 {
		c.stalls = 0
	}
	if mayGoOn(tableErr, &c.cursor) && c.stalls < maxStalls && t.meta.Replacement == "" {
		c.log.InfoContext(ctx, "the snapshot goes on in a new transaction", "table", t.Current.String(), "because", tableErr.Error())
		return c.marks.Flush()
	}
	c.partial, c.cursor, c.stalls = nil, binlog.Cursor{}, 0
	if tableErr != nil {
		c.skipTable(ctx, t, former, tableErr)
		return nil
	}
	c.DropIfReplaced(t, former)
	t.meta.Replacement = ""
	t.Revise(func(*envelope.Table) {})
	c.log.InfoContext(ctx, "copied", "table", t.Current.String(), "rows", rows)
	return nil
}

// scanRows passes rows to the marker, stores the snapshot checkpoints that fall due, and moves the cursor to the last row.
func (c *fullSnapshot) scanRows(ctx context.Context, t *tableState) (rows int, tableErr, err error) {
	mapper := t.newMapper(t.Current)
	if c.cursor.IsZero() && t.Key() == c.snap.Tables[0].Name {
		c.marks.First = mapper.change.Table
	}
	scan, tableErr, err := c.snap.openScan(ctx, mapper, &c.cursor)
	if scan == nil {
		return 0, tableErr, err
	}
	defer scan.Mark(&c.cursor)
	// The marker holds the latest row back, so a snapshot checkpoint needs the cursor at the row before.
	atRowBefore := true
	return readScan(ctx, scan, mapper, func(row envelope.Row) error {
		if row == nil {
			return c.marks.Flush()
		}
		err := c.marks.Take(mapper.change.Table, row)
		switch {
		case err != nil || !c.saving.due.Load() || t.meta.Replacement != "": // The entry of a replaced table is yet to be dropped.
			atRowBefore = false
		case atRowBefore:
			atRowBefore, err = false, c.saveProgress(ctx)
		default:
			scan.Mark(&c.cursor)
			atRowBefore = true
		}
		return err
	})
}

// finish commits the snapshot.
func (c *fullSnapshot) finish(ctx context.Context) error {
	for _, name := range c.snap.Named() { // A table that has another name only for a while is in no list.
		c.addIfSelected(ctx, name, c.snap.At.String())
	}
	if err := c.marks.Finish(); err != nil {
		return err
	}
	if c.saved { // A sink may keep the last snapshot checkpoint for good, so that one has no row's key.
		if err := c.saveProgress(ctx); err != nil {
			return err
		}
	}
	return c.out.Commit(ctx, envelope.Checkpoint{Position: c.position(c.snap.At), Tables: c.entries()})
}

// entries returns the tables for a checkpoint of either kind.
func (c *fullSnapshot) entries() []*envelope.Table {
	current := c.noteDropped(c.checkpointTables())
	return slices.Concat(c.dropped, current)
}

// noteDropped adds the dropped tables among some entries to dropped, and returns the others.
func (c *fullSnapshot) noteDropped(entries []*envelope.Table) (current []*envelope.Table) {
	for _, entry := range entries {
		if entry.Status == envelope.Dropped {
			c.dropped = append(c.dropped, entry)
		} else {
			current = append(current, entry)
		}
	}
	return current
}
