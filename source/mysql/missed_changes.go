package mysql

import (
	"cmp"
	"context"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source"
)

// missedChanges receives the binlog between two transaction snapshots of a fullSnapshot, and brings the rows that have
// been delivered up to the later one.
//
// Only the server knows whether a key lies before the cursor. So every change of a table that has rows is passed on, as a
// delete of its old key and an update that needs no old row. A row that is read afterwards has the outcome of those
// already, and applying them again does no harm. A table for which that does not work starts over.
type missedChanges struct {
	source.Receiver // nil, since no snapshot is delivered to it
	snapshot        *fullSnapshot
	// origin places the changes after every commit that the later transaction snapshot sees, and before the next.
	origin envelope.Origin
	// kept has the tables whose rows still count, by ID.
	kept map[string]*keptTable
}

type keptTable struct {
	*tableState
	// read is the entry under which the rows were delivered.
	read *envelope.Table
	// lost says why they no longer count, or is empty.
	lost string
}

func newMissedChanges(c *fullSnapshot) *missedChanges {
	m := &missedChanges{snapshot: c, origin: c.snap.Origin, kept: map[string]*keptTable{}}
	m.origin.LSN--
	m.origin.CommitLSN--
	for _, t := range c.ByKey {
		if t.Current.Status == envelope.Following {
			m.kept[t.Current.ID] = &keptTable{tableState: t, read: t.Current}
		}
	}
	return m
}

func (m *missedChanges) Change(ctx context.Context, c *envelope.Change) error {
	t, out := m.kept[c.Table.ID], m.snapshot.out
	switch {
	case t == nil || t.lost != "" || c.Table.Status != envelope.Following:
		return nil
	case c.Op == envelope.Truncate:
		t.lost = "it was truncated"
	case len(c.Table.Key) == 0:
		t.lost = "it was written to, and has no key"
	case t.isFiltered(): // Without an old row, the filter would pass on the key of a row that it keeps out.
		t.lost = "it was written to, and has a row filter"
	case c.Table.Version != t.read.Version || !haveSameColumns(c.Table, t.read):
		t.lost = reasonAltered
	}
	if t.lost != "" {
		return nil
	}
	if c.Op == envelope.Delete || c.KeyChanged() {
		if err := out.Change(ctx, &envelope.Change{Table: c.Table, Op: envelope.Delete, Before: c.Before, Origin: m.origin}); err != nil || c.After == nil {
			return err
		}
	}
	return out.Change(ctx, &envelope.Change{Table: c.Table, Op: envelope.Update, After: c.After, Origin: m.origin})
}

// Due is always false. It still asks the real receiver, which so learns that the source is alive.
func (m *missedChanges) Due() bool {
	m.snapshot.out.Due()
	return false
}

// Commit stores nothing. It follows each change of a table's entry, and the last transaction.
func (m *missedChanges) Commit(ctx context.Context, _ envelope.Checkpoint) error {
	for id, t := range m.kept {
		if now := t.Current; t.lost != "" || now.Status != envelope.Following || now.Version != t.read.Version || !haveSameColumns(now, t.read) {
			m.snapshot.startOver(ctx, t.tableState, cmp.Or(t.lost, now.Reason, reasonAltered))
			delete(m.kept, id)
		}
	}
	return nil
}
