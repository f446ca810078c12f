package postgres

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/tailrace-cdc/tailrace/envelope"
	"github.com/tailrace-cdc/tailrace/source/postgres/pg"
)

// A resnapshotProgress is how far the re-snapshot of one table has come. It implements tablestate.Progress.
//
// The table's next lineage takes every change that its first transaction snapshot does not see, whether or not a
// transaction snapshot is open. So if the first one ends too soon, the lineage lacks only unread rows, and the values
// that their changes have left absent. Later transaction snapshots supply those, in two steps:
//
//  1. The unread pages give the rows that have not been written since. Those have not moved, so none is read twice.
//  2. The rows that step 1 has skipped, or that may lack a value, are sent as updates. See laterChanges.
//
// Step 2 cannot be left to the log, since xmin tells only roughly which rows were written since: it does not say whether
// a subtransaction was seen, and it has only 32 bits. If the table has had no change, no row is skipped.
type resnapshotProgress struct {
	storedProgress
	// resumable is set once the replication stream has passed all that the first transaction snapshot sees. Before
	// that, another run could not tell which changes the lineage takes.
	resumable bool

	// scan is what the open transaction snapshot reads of the table, or nil. later is nil unless that is step 2.
	scan  *tableScan
	later *laterChanges
	// place is that of the row that is being delivered, or nil if the role may not read it.
	place []byte
	// advanced is set if a resumed scan has moved a cursor, and rewound if step 2 has lost any of its work.
	advanced, rewound bool
}

// storedProgress is the part of a resnapshotProgress that checkpoints store.
type storedProgress struct {
	// Origin is that of the first transaction snapshot, and Horizon is the oldest transaction that it did not see. File
	// and Last are the table's file and highest attnum in it.
	Origin  envelope.Origin `json:"origin"`
	Horizon uint64          `json:"horizon"`
	File    uint32          `json:"file"`
	Last    int16           `json:"last"`

	Step resnapshotStep `json:"step"`
	// Rows counts the rows of step 1. Read and Updated are how far the two steps have come.
	Rows    uint64 `json:"rows"`
	Read    cursor `json:"read"`
	Updated cursor `json:"updated"`
	// Unplaced is set if Read does not say which rows have been read.
	Unplaced bool `json:"unplaced,omitempty"`
	// Written is set once the table has had a change, Partial once a change has had an absent value, and Skipped once
	// step 1 may have skipped a row.
	Written bool `json:"written,omitempty"`
	Partial bool `json:"partial,omitempty"`
	Skipped bool `json:"skipped,omitempty"`
}

type resnapshotStep string

const (
	stepRead   resnapshotStep = "read"
	stepUpdate resnapshotStep = "update"
	stepDone   resnapshotStep = "done"
)

func newResnapshotProgress(t *table, origin envelope.Origin, horizon uint64) *resnapshotProgress {
	return &resnapshotProgress{storedProgress: storedProgress{Origin: origin, Horizon: horizon, File: t.File, Last: t.LastAttnum, Step: stepRead}}
}

// progress returns the progress of the table's next lineage, or of the last one that it has had since it was followed.
func (t *tableState) progress() *resnapshotProgress { return t.Progress.(*resnapshotProgress) }

// Stored implements tablestate.Progress.
func (p *resnapshotProgress) Stored() json.RawMessage {
	if !p.resumable {
		return nil
	}
	stored, _ := json.Marshal(p.storedProgress) // Encoding this type cannot fail.
	return stored
}

// Take implements tablestate.Progress.
func (p *resnapshotProgress) Take(row *envelope.Change) (_ *envelope.Change, err error) {
	if p.Step == stepRead {
		p.Rows, p.Unplaced = p.Rows+1, p.place == nil
	} else if row, err = p.later.bringUpToDate(row); err != nil {
		return nil, err
	}
	if c := p.movingCursor(); c != nil && p.place != nil {
		c.passRow(p.place)
	}
	return row, nil
}

// passPage notes that the scan has delivered all its rows before a page.
func (p *resnapshotProgress) passPage(page int64) {
	if c := p.movingCursor(); c != nil {
		c.passPage(page)
	}
}

// movingCursor returns the cursor that the scan moves. Once a row that may lack a value has moved, perhaps to a page that
// step 2 has passed, only the end of the scan counts, and there is none.
func (p *resnapshotProgress) movingCursor() *cursor {
	p.advanced = p.scan.isResumed
	switch {
	case p.Step == stepRead:
		return &p.Read
	case p.later.partial:
		return nil
	default:
		return &p.Updated
	}
}

// noteSkipping notes that step 1 skips rows from now on. Only a row that lacks a value can be on an earlier page.
func (p *resnapshotProgress) noteSkipping() {
	if !p.Skipped && !p.Partial {
		p.Updated.Page = p.Read.Page
	}
	p.Skipped = true
}

// passEnd notes that the scan has delivered all its rows.
func (p *resnapshotProgress) passEnd() {
	if p.Step == stepRead && p.Skipped {
		p.Step = stepUpdate
	} else {
		p.Step, p.later = stepDone, nil
	}
}

// endScan follows the end of a transaction snapshot, and reports whether a resumed scan has come any further in it.
func (p *resnapshotProgress) endScan() (advanced bool) {
	advanced = p.advanced && !p.rewound
	p.scan, p.later, p.advanced, p.rewound = nil, nil, false, false
	return advanced
}

// deliverToNext delivers a change of the open transaction to a table's next lineage.
func (st *streamer) deliverToNext(ctx context.Context, t *tableState, c *envelope.Change) error {
	return st.out.ChangeThrough(ctx, c, func(c *envelope.Change) (*envelope.Change, error) {
		t.progress().noteChange(c, st.open())
		return c, nil
	})
}

// noteChange takes note of a change that the lineage is about to get.
func (p *resnapshotProgress) noteChange(c *envelope.Change, tx pg.Transaction) {
	if lacksValue(c.After) {
		p.Partial, p.Updated, p.rewound = true, cursor{}, p.Step == stepUpdate
	}
	if p.later != nil {
		p.later.note(c, tx)
	}
}

func lacksValue(row envelope.Row) bool {
	return slices.ContainsFunc(row, func(v envelope.Value) bool { return v.State == envelope.Absent })
}
