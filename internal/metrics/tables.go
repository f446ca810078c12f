package metrics

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
)

// operations name a table's counters. The last is for a sink, which reads records of any kind.
var operations = [...]string{"read", "create", "update", "delete", "truncate", "record"}

const reads, records = 0, len(operations) - 1

var counterOf = [256]uint8{envelope.Read: reads, envelope.Create: 1, envelope.Update: 2, envelope.Delete: 3, envelope.Truncate: 4}

// table holds the status of a table. Its counters are written without the Meter's lock, which guards the rest.
type table struct {
	counts     [len(operations)]atomic.Uint64
	lastMicros atomic.Int64

	state, reason string
	snapshot      *snapshotStart // nil unless a snapshot of the table is in progress
}

type snapshotStart struct {
	began                 time.Time
	readsBefore, estimate uint64
}

func (t *table) count(counter int, micros int64) {
	t.counts[counter].Add(1)
	if counter != reads && t.lastMicros.Load() != micros {
		t.lastMicros.Store(micros)
	}
}

func (t *table) total() (changes uint64) {
	for i := range t.counts {
		changes += t.counts[i].Load()
	}
	return changes
}

func (t *table) progress() *SnapshotProgress {
	if t.snapshot == nil {
		return nil
	}
	return &SnapshotProgress{Rows: t.counts[reads].Load() - t.snapshot.readsBefore, Estimate: t.snapshot.estimate}
}

func (m *Meter) table(name string) *table {
	if m.tables[name] == nil {
		m.tables[name] = &table{state: TableFollowing}
	}
	return m.tables[name]
}

// SnapshotStarted records that snapshots of the given tables are about to start, each with an estimate of its rows.
func (m *Meter) SnapshotStarted(estimates map[string]uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, estimate := range estimates {
		t := m.table(name)
		t.state, t.snapshot = TableCopying, &snapshotStart{time.Now(), t.counts[reads].Load(), estimate}
	}
}

// SnapshotsEnded records that every snapshot has ended, for a pipeline that does not List its tables.
func (m *Meter) SnapshotsEnded() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, t := range m.tables {
		t.state, t.snapshot = TableFollowing, nil
	}
}

// List records the tables of a checkpoint, and forgets all other tables.
func (m *Meter) List(tables []*envelope.Table) {
	m.mu.Lock()
	defer m.mu.Unlock()
	listed, incoming := map[string]*table{}, map[string]bool{}
	for _, entry := range tables {
		incoming[entry.ID] = incoming[entry.ID] || entry.Status == envelope.Incoming
	}
	for _, entry := range tables {
		if entry.Status == envelope.Dropped || (entry.Status == envelope.Incoming && listed[entry.String()] != nil) {
			continue
		}
		t := m.table(entry.String())
		t.reason, listed[entry.String()] = entry.Reason, t
		if incoming[entry.ID] || entry.Status == envelope.Copying {
			t.state = TableCopying
		} else {
			t.state, t.snapshot = cmp.Or(string(entry.Status), TableFollowing), nil
		}
	}
	for name, t := range m.tables {
		if listed[name] == nil {
			m.unlistedChanges += t.total()
		}
	}
	m.tables = listed
}

// totals returns the number of changes, and the combined progress of the snapshots, which is nil if none is in
// progress.
func (m *Meter) totals(now time.Time) (changes uint64, all *SnapshotProgress) {
	changes, began := m.unlistedChanges, now
	for _, t := range m.tables {
		changes += t.total()
		if one := t.progress(); one != nil {
			all = cmp.Or(all, new(SnapshotProgress))
			all.Rows, all.Estimate = all.Rows+one.Rows, all.Estimate+one.Estimate
			if t.snapshot.began.Before(began) {
				began = t.snapshot.began
			}
		}
	}
	if all != nil && all.Rows > 0 && all.Rows < all.Estimate {
		all.SecondsLeft = now.Sub(began).Seconds() * float64(all.Estimate-all.Rows) / float64(all.Rows)
	}
	return changes, all
}

func (m *Meter) readTables() (all []Table) {
	for _, name := range slices.Sorted(maps.Keys(m.tables)) {
		t := m.tables[name]
		read := Table{Name: name, State: t.state, Reason: t.reason, Changes: map[string]uint64{}, Snapshot: t.progress()}
		for i, operation := range operations {
			if n := t.counts[i].Load(); n > 0 {
				read.Changes[operation] = n
			}
		}
		if micros := t.lastMicros.Load(); micros != 0 {
			read.LastChange = time.UnixMicro(micros).UTC()
		}
		all = append(all, read)
	}
	return all
}
