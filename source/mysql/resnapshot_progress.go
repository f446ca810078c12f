package mysql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/internal/tablestate"
	"github.com/tailrace-cdc/tailrace/source/mysql/binlog"
)

// tableProgress is how far a table's re-snapshot has come. It implements tablestate.Progress.
//
// The next lineage takes every change after its first transaction snapshot. So a later one only has to read the keys
// after the cursor, once the replication stream has reached its position.
type tableProgress struct {
	// File, Pos and TimeMicros place the first transaction snapshot, which is the origin of all the rows.
	File       string `json:"file"`
	Pos        uint64 `json:"pos"`
	TimeMicros int64  `json:"time_micros"`
	// Done is set once the table has been read to its end. Until then, it has been read up to Cursor.
	Done   bool          `json:"done,omitempty"`
	Cursor binlog.Cursor `json:"cursor,omitzero"`

	scan      *binlog.Scan // nil unless the table is being read
	storesKey bool
	began     time.Time
}

func newTableProgress(t *tableState, snap *snapshotReader) *tableProgress {
	return &tableProgress{File: snap.At.File, Pos: snap.At.Pos, TimeMicros: snap.Origin.TimeMicros, storesKey: t.mayStoreKey(), began: time.Now()}
}

// progress returns that of the table's next lineage, which the table must have.
func (t *tableState) progress() *tableProgress { return t.Progress.(*tableProgress) }

func (p *tableProgress) origin() envelope.Origin {
	origin := binlog.SnapshotOrigin(binlog.Position{File: p.File, Pos: p.Pos}, p.TimeMicros)
	origin.Snapshot = envelope.Incremental
	return origin
}

func (p *tableProgress) Take(row *envelope.Change) (*envelope.Change, error) {
	p.scan.Mark(&p.Cursor)
	return row, nil
}

func (p *tableProgress) Stored() json.RawMessage {
	if !p.Done && (p.Cursor.IsZero() || !p.storesKey) {
		return nil
	}
	text, _ := json.Marshal(p) // Encoding this type cannot fail.
	return text
}

// restoreNext is the tablestate.ResumeFunc.
func restoreNext(t *tableState, entry *envelope.Table, stored json.RawMessage) (*envelope.Table, tablestate.Progress, error) {
	t.setDefinition(t.meta.Definition) // The options may have new exclusions.
	if !t.definesColumnsOf(entry) {
		return nil, nil, errors.New("other columns are excluded or hashed")
	}
	p := &tableProgress{storesKey: t.mayStoreKey(), began: time.Now()}
	if err := json.Unmarshal(stored, p); err != nil {
		return nil, nil, fmt.Errorf("read its progress: %w", err)
	}
	return entry, p, nil
}

// readFunc returns the function with which a re-snapshot reads the rest of a table's next lineage.
func (st *streamer) readFunc(snap *snapshotReader, mapper *rowMapper, p *tableProgress) tablestate.ReadFunc {
	return func(ctx context.Context, deliver func(*envelope.Change) error) (tableErr, err error) {
		// Only this goroutine changes the progress, so it needs no lock to read it.
		scan, tableErr, err := snap.openScan(ctx, mapper, &p.Cursor)
		if scan == nil {
			return tableErr, err
		}
		st.out.Locked(func() { p.scan = scan })
		mapper.change.Origin = p.origin()
		rows, tableErr, err := readScan(ctx, scan, mapper, func(row envelope.Row) error {
			if row == nil {
				return nil
			}
			return deliver(&mapper.change)
		})
		if tableErr == nil && err == nil {
			st.out.Locked(func() { p.Done, p.Cursor = true, binlog.Cursor{} })
			st.log.InfoContext(ctx, "copied", "table", mapper.change.Table.String(), "rows", rows)
		}
		return tableErr, err
	}
}
