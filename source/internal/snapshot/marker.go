// Package snapshot holds what the snapshots of all sources share: Debezium's marks on the first and last rows, and the
// limit on the rate of rows. Its Go API is not promised.
package snapshot

import (
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// Marker turns a snapshot's rows into changes. It holds each row back until it
// has seen the next, because Debezium's records mark the last ones.
type Marker struct {
	Origin envelope.Origin
	// First is the table that is read first. If that table is empty, no row is marked as the snapshot's first.
	First   *envelope.Table
	Deliver func(*envelope.Change) error

	held envelope.Change // Its Table is nil while no row is held back.
}

// Take holds a row back, and delivers the one before it. The row must stay valid until the next has been taken.
func (m *Marker) Take(t *envelope.Table, row envelope.Row) error {
	mark, heldMark := envelope.InSnapshot, m.held.Origin.Snapshot
	switch {
	case m.held.Table == t:
	case t == m.First:
		mark = envelope.FirstInSnapshot
	case heldMark == envelope.FirstInSnapshot:
		mark = envelope.FirstInTable
	default:
		mark, heldMark = envelope.FirstInTable, envelope.LastInTable
	}
	if err := m.release(heldMark); err != nil {
		return err
	}
	m.held = envelope.Change{Table: t, Op: envelope.Read, After: row, Origin: m.Origin}
	m.held.Origin.Snapshot = mark
	return nil
}

// CopyHeld copies the row that is held back, for a caller that is about to reuse its memory without taking another.
func (m *Marker) CopyHeld() {
	m.held.After = slices.Clone(m.held.After)
	for i, value := range m.held.After {
		m.held.After[i].Text = slices.Clone(value.Text)
	}
}

// Finish delivers the last row.
func (m *Marker) Finish() error { return m.release(envelope.LastInSnapshot) }

// Flush delivers the row that is held back, without marking it as a last one. It is for a caller that is about to read
// rows that it will not pass to Take.
func (m *Marker) Flush() error {
	defer func() { m.held = envelope.Change{} }()
	return m.release(m.held.Origin.Snapshot)
}

func (m *Marker) release(mark envelope.SnapshotMark) error {
	if m.held.Table == nil {
		return nil
	}
	m.held.Origin.Snapshot = mark
	return m.Deliver(&m.held)
}
