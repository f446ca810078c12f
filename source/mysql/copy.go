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
		if snap.definitions[table.Name], err = s.define(ctx, table.Name); binlog.IsTablesOwn(err) {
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

// brief gives a tracker its definition, or reports why it cannot be copied from the snapshot.
func (s *snapshotReader) brief(t *tracker) error {
	if s.Saw(t.name()) {
		return binlog.ErrAltered
	} else if err := s.problems[t.name()]; err != nil {
		return err
	} else if err := t.adopt(s.definitions[t.name()]); err != nil {
		return refusal{err}
	}
	return nil
}

// read hands on the rows of a wire's table, and then nil if it leaves some out. The first error concerns that table alone.
func (s *snapshotReader) read(ctx context.Context, w *wire, take func(envelope.Row) error) (rows int, refused, err error) {
	w.change.Op = envelope.Read
	// An error of the callback would end the snapshot, for the other tables too.
	err = s.Read(ctx, nameOf(w.change.Table), "", w.reader, func(row envelope.Row, err error) error {
		if refused != nil {
			return nil //nolint:nilerr // the rest is read and dropped
		}
		w.change.After = row
		if err == nil {
			err = w.check()
		}
		if err = w.vet(err); isRefusal(err) {
			refused, row = err, nil
		} else if err != nil {
			return err
		}
		rows++
		return take(row)
	})
	if binlog.IsTablesOwn(err) {
		return rows, err, nil
	}
	return rows, refused, err
}

// refuse deals with a table that a snapshot could not read.
func (r *roster) refuse(ctx context.Context, t *tracker, refused error) {
	if errors.Is(refused, binlog.ErrAltered) {
		r.halt(ctx, t, refused.Error(), 0)
		t.notBefore, t.gaveWay = time.Now().Add(restartPause), errors.Is(refused, binlog.ErrYielded)
		return
	}
	t.wanted = false
	r.quarantine(ctx, t, refused, 0)
}

func (s *Source) announce(snap *snapshotReader) {
	if s.cfg.Copying != nil {
		s.cfg.Copying(snap.Estimates())
	}
}

// copyAll delivers every table as one snapshot sees it, and returns where the stream follows on.
func (r *roster) copyAll(ctx context.Context, out *tablestate.SequencedReceiver) (at binlog.Position, err error) {
	snap, err := r.awaitSnapshot(ctx, r.picks)
	if err != nil {
		return at, err
	}
	defer snap.Close()
	if err := out.Copy(ctx); err != nil {
		return at, err
	}
	r.announce(snap)
	marks := &snapshot.Marker{Origin: snap.Origin, Deliver: func(c *envelope.Change) error { return out.Change(ctx, c) }}
	vanished := slices.DeleteFunc(r.inOrder(), func(t *tracker) bool { return snap.lists(t.name()) })
	later, atCreation := len(r.trackers) > 0, r.readResolved()
	for _, t := range r.inOrder() {
		t.define(t.memo.Definition) // The Config may have new exclusions.
	}
	for i, table := range snap.Tables {
		t := r.trackers[table.Name]
		if t == nil {
			t = r.newTracker(table.Name, snap.At.String())
			t.memo.Later, r.trackers[table.Name] = later || atCreation.mayBeCopy(table.Name, snap.definitions[table.Name].Table), t
			t.inheritByShape(snap.definitions[table.Name].Table, vanished)
		}
		if err := r.copyTable(ctx, snap, t, marks, i == 0); err != nil {
			return at, err
		}
	}
	for _, t := range vanished {
		if err := r.settleVanished(ctx, snap, t); err != nil {
			return at, err
		}
	}
	for _, name := range snap.Named() { // one that is only renamed for a while is in no list
		r.welcome(ctx, name, snap.At.String())
	}
	if err := marks.Finish(); err != nil {
		return at, err
	}
	return snap.At, out.Commit(ctx, envelope.Checkpoint{Position: r.position(snap.At), Tables: r.entries()})
}

// settleVanished deals with a table that the mirror has, and a snapshot of everything does not list.
func (r *roster) settleVanished(ctx context.Context, snap *snapshotReader, t *tracker) error {
	if !r.keeps(t, t.name()) {
		r.leave(ctx, t)
		return nil
	}
	t.define(nil)
	if snap.Saw(t.name()) {
		r.refuse(ctx, t, binlog.ErrAltered)
	} else if err := r.dropIfGone(ctx, t); err != nil {
		return err
	}
	t.revise(func(e *envelope.Table) { e.Copy = 0 })
	return nil
}

func (r *roster) copyTable(ctx context.Context, snap *snapshotReader, t *tracker, marks *snapshot.Marker, first bool) (err error) {
	refused, rows, former := snap.brief(t), 0, t.shown
	if refused != nil && !isRefusal(refused) { // The stored definition is not that of the snapshot's position.
		t.define(nil)
	}
	t.shown, t.wanted = t.lineage(t.shown.Version+1, envelope.Following), false
	if refused == nil {
		w := t.newWire(t.shown)
		if first {
			marks.First = w.change.Table
		}
		if err := marks.Deliver(&envelope.Change{Table: t.shown, Op: envelope.Truncate, Origin: snap.Origin}); err != nil {
			return err
		}
		rows, refused, err = snap.read(ctx, w, func(row envelope.Row) error {
			if row == nil {
				return marks.Flush()
			}
			return marks.Take(w.change.Table, row)
		})
	}
	if refused != nil {
		t.revise(func(e *envelope.Table) { e.ID, e.Copy, e.Columns, e.Key = former.ID, 0, former.Columns, former.Key })
		r.refuse(ctx, t, refused)
	} else if err == nil {
		r.promote(t, former, t.shown)
		r.log.InfoContext(ctx, "copied", "table", t.shown.String(), "rows", rows)
	}
	return err
}
